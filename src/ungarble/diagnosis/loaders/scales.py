"""The scales on which loaders give their samples, and those that common mistakes produce."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.scaling import STANDARDS

Numbers = tuple[float, ...]
"""One number for all channels, or one for each."""

TWICE, UNSCALED, SCALED_TWICE = "normalised-twice", "unscaled", "scaled-twice"
NAMES = ("ImageNet", "CLIP", "CIFAR-10", "CIFAR-10", "", "MNIST")  # of `STANDARDS`
DEVIATIONS, MEANS = (0.1, 0.6), (0.1, 0.9)  # that data sets have, on the scale 0..1


@dataclass(frozen=True)
class Scale:
    """The values that black and white have in a tensor.

    Attributes:
        name: Such as "ImageNet mean and deviation".
        steps: From black to white, if the samples were seen to be evenly spaced, and otherwise 0.
        mistake: The name of the fault that leads to this scale, if one does.
        intended: The scale that the loader would have without that fault.
    """

    name: str
    black: Numbers
    white: Numbers
    steps: int = 255
    mistake: str = ""
    intended: "Scale | None" = None

    @property
    def span(self) -> Array:
        return np.subtract(self.white, self.black)

    def to_unit(self, values: Array) -> Array:
        """Map values whose last axis is the channels so that black is 0 and white is 1."""
        return (values - self.black) / np.where(self.span, self.span, 1)

    def normalise(self, name: str, mean: Numbers | Array, deviation: Numbers | Array) -> "Scale":
        """Return the scale after `(x - mean) / deviation`."""
        black, white = (np.subtract(end, mean) / deviation for end in (self.black, self.white))
        return Scale(name, tuple(black.tolist()), tuple(white.tolist()), self.steps)

    def blame(self, mistake: str, intended: "Scale") -> "Scale":
        return replace(self, mistake=mistake, intended=intended)


UNIT, BYTES = Scale("0..1", (0.0,), (1.0,)), Scale("0..255", (0.0,), (255.0,))
FAINT = UNIT.normalise("divided by 255 twice", (0,), (255,)).blame(SCALED_TWICE, UNIT)
IN_BGR = UNIT.normalise(
    "ImageNet mean and deviation in BGR order",
    STANDARDS[0].mean[::-1],
    STANDARDS[0].deviation[::-1],
)
PER_IMAGE = Scale("each image standardised by itself", (-2.0,), (2.0,), 0)


@cache
def list_scales(channels: int) -> list[Scale]:
    """List the usual scales, and what each mistake makes of them."""
    scales = [UNIT, BYTES, FAINT, UNIT.normalise("0..1, by a division by 256", (0,), (256 / 255,))]
    for name, standard in zip(NAMES, STANDARDS, strict=True):
        mean, deviation = standard.mean, standard.deviation
        if len({*mean}) == 1:
            mean, deviation = mean[:1], deviation[:1]
        if len(mean) in (1, channels):
            title = f"{name} mean and deviation" if name else "-1..1"
            scales += _list_mistakes(title, np.array(mean), np.array(deviation))
    return scales + [IN_BGR] * (channels == 3)


def _list_mistakes(name: str, mean: Array, deviation: Array) -> list[Scale]:
    """List a normalisation, and the scales that result if a step of it is repeated or left out."""
    right = UNIT.normalise(name, mean, deviation)
    return [
        right,
        right.normalise(f"normalised twice ({name})", mean, deviation).blame(TWICE, right),
        BYTES.normalise(f"normalised ({name}) with no division by 255", mean, deviation).blame(
            UNSCALED, right
        ),
        FAINT.normalise(f"divided by 255 twice, and normalised ({name})", mean, deviation).blame(
            SCALED_TWICE, right
        ),
        right.normalise(f"normalised ({name}), and then divided by 255", (0,), (255,)).blame(
            SCALED_TWICE, right
        ),
    ]


def make_deep_scale(highest: float) -> Scale:
    """Return the scale of samples of more than 8 bits that were divided by 255 all the same."""
    bits = int(np.clip(2 * np.ceil(np.log2(max(highest * 255, 1)) / 2), 10, 16))
    name = f"{bits} bits, divided by 255 and not by {2**bits - 1:,}"
    return Scale(name, (0.0,), ((2**bits - 1) / 255,), 2**bits - 1).blame(UNSCALED, UNIT)


def explain_range(black: Array, white: Array, steps: int, spread: float) -> Scale:
    """Name a scale that is not among the usual ones, and the mistake that would give it, if any.

    Args:
        black, white: Its ends in each channel.
        steps: As in `Scale`. Without them, one channel may as well hold a physical quantity.
        spread: The standard deviation of all samples, which a right normalisation brings near 1.
    """
    span = np.maximum(white - black, 1e-30)
    name = f"from {black.min():.3g} to {white.max():.3g}"
    scale = Scale(name, tuple(black.tolist()), tuple((black + span).tolist()), steps)
    mean, deviation = -black / span, 1 / span
    if not steps and len(black) != 3:
        return scale
    # The mean and deviation with which each of `_list_mistakes` would give these ends.
    once = np.sqrt(deviation)
    intended = [(mean, deviation), (mean / (1 + once), once)]
    intended += [(mean * 255, deviation * 255), (mean / 255, deviation / 255)]
    for number, (own_mean, own_deviation) in enumerate(intended):
        is_usual = _lie_in(own_mean, MEANS) and _lie_in(own_deviation, DEVIATIONS)
        if is_usual and (number != 1 or spread > 2.5):
            words = f"a mean near {_spell(own_mean)} and a deviation near {_spell(own_deviation)}"
            return replace(_list_mistakes(words, own_mean, own_deviation)[number], steps=steps)
    return scale


def _lie_in(values: Array, bounds: tuple[float, float]) -> bool:
    return bool(((values >= bounds[0]) & (values <= bounds[1])).all())


def _spell(values: Array) -> str:
    return "/".join(f"{each:.2g}" for each in values)
