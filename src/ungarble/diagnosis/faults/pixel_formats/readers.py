"""The formats that a picture may have been decoded in. Each leaves its marks on the samples."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.transforms import Decoding
from ungarble.transforms.pixel_formats import FORMATS, PixelFormat, colours
from ungarble.transforms.pixel_formats.widening import is_shallow, widenings_of

READERS = (
    *("gray", "ya8", "rgb24", "rgba", "gray16le", "rgb48le", "rgba64le"),
    *("monob", "gray1_lsb", "gray2", "gray2_lsb", "gray4", "gray4_lsb"),
    *("rgb565le", "rgb565be", "bgr565le", "bgr565be", "rgb555le", "rgb555be", "rgb444le"),
    *("yuyv422", "uyvy422", "yvyu422", "nv12", "nv21", "yuv420p", "YVU420", "YUV24"),
)
"""What decoders commonly assume. Of those whose pictures are their bytes, one stands for all."""
COLOURS = ("bt601 limited", "bt601 full", "bt709 limited", "bt709 full")
FOLDED = (6, 8, 12, 16)  # channels: the bytes of three or four wide samples
SHARED = 1.3  # levels by which chroma may differ between pixels that share it, for rounding
EXCERPT = 48  # pairs of rows


def readers(image: Array) -> Iterator[Decoding]:
    """For each format that could have given this picture, the decoding that changes nothing."""
    if is_tint(image):
        return
    if image.shape[2] in FOLDED and image.dtype == np.uint8:
        yield Decoding("gray", "gray", folded=image.shape[2])
    forms = [FORMATS[name] for name in READERS]
    forms = [f for f in forms if (f.channels, f.dtype) == (image.shape[2], image.dtype)]
    shallow = {form: widenings_of(form, image) for form in forms if is_shallow(form)}
    if depths := {form: form.bits(list(form.holders)[-1]) for form in shallow if shallow[form]}:
        # So few levels are no accident, though they would pass for deeper samples too.
        for form in (form for form, depth in depths.items() if depth == min(depths.values())):
            yield Decoding(form.name, form.name, widening=shallow[form][0])
        return
    conversions = {}
    for form in (form for form in forms if not is_shallow(form)):
        plain = Decoding(form.name, form.name)
        if form.model != "yuv":
            yield plain
            continue
        if (steps := form.steps("U")) not in conversions:
            conversions[steps] = _conversion(form, image) if shares_chroma(form, image) else ""
        if conversions[steps] and (steps != (1, 1) or sum(map(bool, conversions.values())) == 1):
            yield replace(plain, colours=conversions[steps])


def could_give(decoding: Decoding, image: Array) -> bool:
    """Whether a picture has the marks of the format that it is said to have been decoded in."""
    form = decoding.read_form
    if is_tint(image):
        return False
    if is_shallow(form):
        return decoding.widening in widenings_of(form, image)
    return form.model != "yuv" or shares_chroma(form, image)


def is_tint(image: Array) -> bool:
    """Whether it is one colour with a picture in its alpha, as an overlay or a soft mask is."""
    if image.shape[2] != 4 or (image[len(image) // 2, :, :3] != image[0, 0, :3]).any():
        return False
    return bool((image[..., :3] == image[0, 0, :3]).all())


def _some_rows(image: Array) -> Array:
    """(pairs, 2, an even width, 3)."""
    pairs = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]
    return pairs.reshape(len(image) // 2, 2, -1, 3)[:: len(image) // 2 // EXCERPT + 1]


def shares_chroma(form: PixelFormat, image: Array) -> bool:
    """Whether the pixels of each block differ in brightness alone, as far as they did not clip."""
    down, across = form.steps("U")
    rows = _some_rows(image)
    shades = np.where((rows > 0) & (rows < 255), rows, np.nan).astype(np.float32)
    steps = [shades[:, :, 1::2] - shades[:, :, ::2]] * (across > 1)
    steps += [shades[:, 1] - shades[:, 0]] * (down > 1)
    for step in steps:
        apart = np.abs(step - np.roll(step, 1, axis=-1))
        if np.count_nonzero(apart > SHARED) > 0.02 * np.count_nonzero(~np.isnan(apart)):
            return False
    return True


def _conversion(form: PixelFormat, image: Array) -> str:
    """The matrix and range under which whole YUV samples give these very pixels."""
    if form.steps("U") == (1, 1):
        return "bt601 full"  # as in JPEG, whose decoders are the ones that make this mistake
    pixels = _some_rows(image).reshape(-1, 3)[::3]
    pixels = pixels[((pixels > 0) & (pixels < 255)).all(axis=1)]
    errors = []
    for each in COLOURS:
        matrix = colours.conversion(form, each)[1]
        shown = np.rint(np.rint(pixels @ np.linalg.inv(matrix)) @ matrix)
        errors.append(np.count_nonzero(shown != pixels) / (len(pixels) + 1))
    # A decoder that works in whole numbers fits none of them, and mostly follows the first.
    return COLOURS[int(np.argmin(errors))] if min(errors) < 0.1 < errors[0] else COLOURS[0]
