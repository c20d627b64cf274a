"""One colour plane lies beside the others. Phase correlation finds by how much."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import levels
from ungarble.diagnosis.evidence.seams import channel_agreement
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms.protocol import Mismatch, Transform, require

ALIGNED = 0.8  # the correlation of the planes' detail, from which none can be displaced
SIDE = 1024  # pixels of the part that is correlated
PEAK = 12.0  # standard deviations by which the best shift must stand out
FRINGE = 2  # pixels by which a lens or a scanner may displace a plane
LIKE_OFFSETS = ((0, 0, 1), (2, 0, -1))
"""The channels and shifts that an offset of one sample gives too. That is far more common."""
ON_PURPOSE = "a plane is also displaced on purpose, in an anaglyph or as an effect"


@dataclass(frozen=True)
class DisplacedPlane(Transform):
    """One channel was moved against the others.

    Attributes:
        channel: Its index.
        down, right: The pixels by which it moved.
        edges: What happened at its edges. "roll": each row and column wrapped round. "offset": the
            plane was read from a wrong address, so each row ran on into the next. "cut": what left
            the picture is gone.
    """

    kind: ClassVar[str] = "displaced-plane"
    channel: int
    down: int
    right: int
    edges: str = "roll"

    def _shift(self, images: Array, sign: int) -> Array:
        require(images.shape[3] > max(self.channel, 2), self, "three channels or more", images)
        moved, down, right = images.copy(), sign * self.down, sign * self.right
        plane = moved[..., self.channel]
        if self.edges == "offset":
            flat = plane.reshape(len(plane), -1)
            plane[:] = np.roll(flat, down * plane.shape[2] + right, axis=1).reshape(plane.shape)
        else:
            plane[:] = np.roll(plane, (down, right), axis=(1, 2))
        if self.edges == "cut":
            plane[:, _select_strip(down)] = plane[:, :, _select_strip(right)] = 0
        return moved

    def apply(self, images: Array) -> Array:
        return self._shift(images, 1)

    def undo(self, images: Array) -> Array:
        return self._shift(images, -1)

    def describe(self) -> str:
        place = f"{self.down} pixels down and {self.right} to the right"
        return f"channel {self.channel} lies {place} of the other channels"

    def code(self) -> str:
        shift = f"{(-self.down, -self.right)}, (0, 1)"
        if self.edges == "offset":
            shift = f"{-self.down} * x.shape[1] + {-self.right}"
        plane = f"np.roll(x[..., {self.channel}], {shift})"
        if self.edges == "cut":
            rows, columns = (f"{n}:" if n > 0 else f":{n or ''}" for n in (self.down, self.right))
            widths = [(max(-n, 0), max(n, 0)) for n in (self.down, self.right)]
            plane = f"np.pad(x[{rows}, {columns}, {self.channel}], {widths})"
        return f"np.dstack([x[..., :{self.channel}], {plane}, x[..., {self.channel + 1}:]])"

    @property
    def bits(self) -> float:
        return 14.0 + (self.edges == "offset")

    @property
    def loss(self) -> str:
        return "the edge of that channel left the picture" if self.edges == "cut" else ""

    def lost(self, images: Array) -> Array:
        return ~self.undo(np.ones(images.shape, bool))


def _select_strip(shift: int) -> slice:
    """Select the lines that a shift brings in at an edge."""
    return slice(shift, None) if shift < 0 else slice(shift)


class DisplacedPlanes(Fault):
    name = "displaced_planes"
    commonness = 0.5
    work = 0.2

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image = suspects.images[0]
        if image.shape[2] not in (3, 4) or not channel_agreement(image[None])[0] < ALIGNED:
            return
        if not (rolled := _find_displacement(image)):
            return
        if (rolled.channel, rolled.down, rolled.right) in LIKE_OFFSETS:
            return
        wrapping = [rolled, replace(rolled, edges="offset")]
        if any(_wraps(image, each) for each in wrapping):
            yield from (Hypothesis(each, proof=1.0) for each in wrapping)
        elif max(abs(rolled.down), abs(rolled.right)) > FRINGE:
            yield Hypothesis(replace(rolled, edges="cut"), proof=1.0)

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        reach = np.array(images.shape[1:3]) // rng.choice([4, 16]) + 3
        down, right = (rng.integers(-reach, reach + 1) * (rng.random(2) < [0.6, 0.9])).tolist()
        if max(abs(down), abs(right)) <= FRINGE:
            raise Mismatch("a lens displaces a plane by as much")
        edges = rng.choice(["roll", "roll", "offset", "cut"]).item()
        return Planted.by(DisplacedPlane(int(rng.integers(3)), down, right, edges), images)

    def caveat(self, transform: Transform) -> str:
        return ON_PURPOSE if transform.loss else ""


FAULT = DisplacedPlanes()


def _find_displacement(image: Array) -> DisplacedPlane | None:
    """Find the plane that has the same clear shift against both of the others."""
    top, left = (max(side - SIDE, 0) // 2 for side in image.shape[:2])
    planes = levels(image[None, top : top + SIDE, left : left + SIDE, :3])[0]
    detail = planes[:, 1:, 1:] - (planes[:, :-1, 1:] + planes[:, 1:, :-1]) / 2
    detail = np.pad(np.copysign(np.sqrt(np.abs(detail)), detail), ((0, 0), (1, 0), (1, 0)))
    spectra, size = np.fft.rfft2(detail), np.array(detail.shape[1:])
    # Row k correlates the planes other than k, so only the displaced plane's row peaks at zero.
    products = spectra[[1, 2, 0]] * spectra[[2, 0, 1]].conj()
    matches = np.fft.irfft2(products / np.sqrt(np.abs(products) + 1), detail.shape[1:])
    peaks = matches.reshape(3, -1).argmax(axis=1)
    if np.count_nonzero(peaks) != 2:
        return None
    channel = int(peaks.argmin())
    match = matches[channel - 1]  # of that plane with the next
    if match.max() < PEAK * match.std():
        return None
    shift = (np.unravel_index(match.argmax(), match.shape) + size // 2) % size - size // 2
    return DisplacedPlane(channel, *shift.tolist())


def _wraps(image: Array, fault: DisplacedPlane) -> bool:
    """Test whether the strips that a repair brings round fit the other planes as the rest does."""
    repaired = fault.undo(image[None])[0].astype(np.float32)
    own, other = repaired[..., fault.channel], repaired[..., (fault.channel + 1) % 3]
    strips = replace(fault, edges="cut").lost(image[None])[0, ..., fault.channel]
    misfit = np.abs(np.diff(own - other, axis=1))[strips[:, 1:] | strips[:, :-1]].sum()
    misfit += np.abs(np.diff(own - other, axis=0))[strips[1:] | strips[:-1]].sum()
    detail = np.abs(np.diff(other, axis=1))[strips[:, 1:] | strips[:, :-1]].sum()
    detail += np.abs(np.diff(other, axis=0))[strips[1:] | strips[:-1]].sum()
    return bool(misfit < 0.9 * detail + 0.5 * strips.sum())
