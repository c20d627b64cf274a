"""The ways in which samples may be unlike those that a format holds. Each counts about 1."""

from collections.abc import Mapping

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.code_length import floats
from ungarble.diagnosis.buffers.mosaics import mosaic_misfit, noisiness
from ungarble.transforms.pixel_formats import PixelFormat, colours

SUITED = 0.5  # is taken off the misfit of several planes
AGREEING = 0.2  # the likeness of the detail in two channels; photographs have 0.8 or more
NOISE = 0.75  # the `noisiness` of a picture, at the most
BAND = 0.3  # the misfit of a fourth band, or a fourth frame, in the place of alpha
IN_PLACE = 0.1  # the likeness that bands lose when one is moved by a pixel, at the least
SHARED_EDGES = 0.12  # photographs have 0.1 to 0.6
FAINTER = 0.6  # the detail of chroma over that of luma, at the most; photographs have 0.1 to 0.3


def picture_misfit(form: PixelFormat, samples: Mapping[str, Array]) -> float:
    """`samples` are (bands, rows, columns) of each component."""
    # Planes that suit their format say more than that they could be grey frames.
    misfit = -SUITED * (len(form.planes) > 1)
    if "X" in samples:
        misfit += 1.0 * _varies(samples["X"]) + 0.02 * bool(samples["X"].any())
    if "A" in samples:
        first = samples[next(iter(form.holders))]
        # Alpha that is a picture, beside samples that are none, is not alpha.
        noise = noisiness(floats(first)) > NOISE > 1.3 * noisiness(floats(samples["A"])) > 0
        no_picture = noise or not _varies(first)
        unusual = _alpha_misfit(samples["A"], form.bits("A"))
        banded = unusual > BAND and form.model == "rgb" and _is_fourth_band(samples)
        misfit += (BAND if banded else unusual) + no_picture
    if form.model == "rgb":
        misfit += _rgb_misfit([floats(samples[name]) for name in "RGB"], len(form.planes) > 1)
    elif form.model == "yuv":
        misfit += _yuv_misfit(form, samples)
    elif form.channels == 1:
        plane = floats(samples["Y"])
        misfit += mosaic_misfit(form, plane) + (0 if form.mosaic else _grey_misfit(form, plane))
    return misfit


def _varies(samples: Array) -> bool:
    return bool((samples != samples.flat[0]).any())


def _detail(plane: Array) -> Array:
    steps = np.diff(plane, axis=-1).ravel()
    return np.sign(steps) * np.sqrt(np.abs(steps))


def type_misfit(form: PixelFormat, samples: Mapping[str, Array]) -> float:
    """That of their type and depth alone. It is infinite if they cannot be such samples."""
    first = samples[next(iter(form.holders))]
    kind, size = first.dtype.kind, first.itemsize
    if kind != "f" and size == 4 and np.abs(floats(first)).max() >= 1 << 28:
        return 1.5  # as floats and colours are, when they are taken for whole numbers
    if kind == "f" and size == 2:  # whole numbers spread over many octaves, if taken for these
        low, middle, high = np.quantile(np.abs(floats(first)), [0.25, 0.5, 0.75]) + 1e-4
        beyond_white = 1.02 < floats(first).max() < 2.01 and first.min() >= 0  # as 14 bits reach
        spread = np.clip(np.log2(high / low) - 2.5, 0, 1)
        return float(spread + (not 0.02 < middle < 2000) + 0.3 * beyond_white)
    if kind == "i":  # they lie on both sides of zero
        return 0.3 * (first.min() >= 0) + 1.0 * (first.max() < 0)
    return _depth_misfit(form, samples) if size == 2 and form.planes[0].is_plain else 0.0


def _depth_misfit(form: PixelFormat, samples: Mapping[str, Array]) -> float:
    """Of the depths that hold words of 16 bits, the least is meant. An idle low byte is unusual."""
    used = int(np.bitwise_or.reduce([np.bitwise_or.reduce(samples[c], None) for c in form.holders]))
    depth = form.depth or 16
    if (used & (1 << 16 - depth) - 1) if form.high else used >> depth:
        return np.inf
    return 0.002 * depth + 0.05 * (not form.high and not used & 0xFF)


def _alpha_misfit(alpha: Array, bits: int = 8) -> float:
    """Most pixels are opaque or clear, and not all are clear. A single bit must not be noise."""
    top = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max >> max(8 - bits, 0)
    if bits == 1 and _varies(alpha):
        return float(np.clip(10 * (alpha[..., 1:] != alpha[..., :-1]).mean(), 0, 2))
    if not _varies(alpha):
        return 0.0 if alpha.flat[0] == top else 0.5 if alpha.flat[0] == 0 else 1.0
    return float(2 * np.clip(1 - 5 * ((alpha == top) | (alpha == 0)).mean(), 0, 1))


def _is_fourth_band(samples: Mapping[str, Array]) -> bool:
    """Whether alpha shows the scene of each colour, and none of those could be alpha itself.

    Samples of neighbouring pixels that were taken for one pixel agree too, but as well a pixel on.
    """
    if samples["A"].shape[-1] < 8 or min(_alpha_misfit(samples[c]) for c in "RGB") <= BAND:
        return False
    alpha, *channels = (_standardised(floats(samples[name])) for name in "ARGB")
    own = _detail(alpha[..., 1:-1])
    for channel in channels:
        parts = (channel[..., :-2], channel[..., 1:-1], channel[..., 2:])
        before, in_place, after = (_likeness(own, _detail(part)) for part in parts)
        if in_place <= max(before + IN_PLACE, after + IN_PLACE, AGREEING):
            return False
    return True


def _standardised(plane: Array) -> Array:
    return plane / (plane.std() or 1)


def _likeness(first: Array, second: Array) -> float:
    """Of the detail of two planes, from -1 to 1."""
    return float(2 * first @ second / (first @ first + second @ second + 1e-20))


def _rgb_misfit(channels: list[Array], planar: bool) -> float:
    """The detail of a picture's colours agrees. Their differences are smooth, unlike frames'."""
    channels = [*map(_standardised, channels)]
    details = [_detail(each) for each in channels]
    likeness = min(_likeness(details[1], each) for each in details[::2])
    misfit = float(np.clip(2 - likeness / AGREEING, 0, 2))
    if planar:
        first, second = channels[1] - channels[0], channels[1] - channels[2]
        rough = min(
            np.diff(each).std() / (np.diff(channels[1]).std() + 1e-20) for each in (first, second)
        )
        tinted = max(each.std() / (np.diff(each).std() + 1e-20) for each in (first, second))
        misfit += float(np.clip(5 * rough - 4, 0, 2) + np.clip(1.6 - tinted, 0, 1) * 2)
    return misfit


def _yuv_misfit(form: PixelFormat, samples: Mapping[str, Array]) -> float:
    """Luma is no noise, chroma is fainter than it, and a screen can show the colours."""
    (down, across), luma = form.steps("U"), floats(samples["Y"])
    noise, luma = (
        noisiness(luma) - max(noisiness(floats(samples["U"])), NOISE),
        luma[:, ::down, ::across],
    )
    width = min(luma.shape[2], samples["U"].shape[2])
    planes = [
        each[:, : luma.shape[1], :width] for each in (luma, *(floats(samples[c]) for c in "UV"))
    ]
    own, *chroma = (np.abs(np.diff(each)).sum() for each in planes)
    offsets, matrix = colours.conversion(form, "bt601 full")
    rgb = (np.stack(planes, -1)[:, ::2, ::3] - offsets) @ matrix / colours.white(form)
    outside = (np.abs(rgb - 0.5) > 0.56).any(axis=-1).mean()
    tint = np.abs([np.median(each) / offsets[1] - 1 for each in planes[1:]]).max()
    detail = max(chroma) / (own + 1e-20)
    return float(
        np.clip(15 * noise, 0, 2.5)
        + np.clip(1 - _shared_edges(*planes) / SHARED_EDGES, 0, 1) / 2
        + np.clip(5 * outside, 0, 1.5)
        + np.clip(4 * (detail - FAINTER), 0, 1.5)
        + tint**2 * 3
    )


def _shared_edges(luma: Array, *chroma: Array) -> float:
    """The correlation of the sizes of the steps in luma and in chroma. 1 if either has none."""
    if luma.shape[-1] < 2:
        return 1.0
    own, other = (sum(np.sqrt(np.abs(np.diff(p))) for p in each) for each in ([luma], chroma))
    own, other = (each - np.mean(each, axis=-1, keepdims=True) for each in (own, other))
    energy = np.sqrt(np.vdot(own, own) * float(np.vdot(other, other)))
    return float(np.vdot(own, other) / energy) if energy else 1.0


def _grey_misfit(form: PixelFormat, plane: Array) -> float:
    """A sample is most like the next one, unless it is one channel or one part of several."""
    if plane.shape[2] < 8:
        return 0.0
    near, *far = (np.sqrt(np.abs(plane[..., k:] - plane[..., :-k])).mean() for k in (1, 2, 3, 4))
    two_tone = form.bits("Y") == 2 and np.isin(plane, (1, 2)).mean() < 0.2
    is_dithered = max(far) < (near + min(far)) / 2  # only the very next sample is unlike
    return float(near > 1.05 * min(far) and not is_dithered) + 2 * two_tone
