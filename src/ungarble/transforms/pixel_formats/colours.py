"""From a format's components to a picture, and back.

YUV and packed RGB become RGB that fills its type. Grey and mosaics keep their samples, but for
those of under 8 bits.
"""

from collections.abc import Mapping

import numpy as np

from ungarble._core import Array, InputError
from ungarble.transforms.pixel_formats.format import PixelFormat

MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
RANGES = ("limited", "full")
STRIP = 256  # rows that are converted at once


def conversion(form: PixelFormat, colours: str) -> tuple[Array, Array]:
    """The offsets and the matrix that take stored YUV to RGB, for colours such as "bt601 full"."""
    matrix, _, extent = colours.partition(" ")
    if matrix not in MATRICES or extent not in RANGES:
        raise InputError(f"{colours!r} is not one of {', '.join(MATRICES)}, and limited or full")
    red, blue = MATRICES[matrix]
    green, bits = 1 - red - blue, max(form.bits("Y"), 8)
    unit = 2.0 ** ((16 if form.high else bits) - 8)
    spans = (
        np.array([219, 224, 224] if extent == "limited" else [256 - 2.0 ** (8 - bits)] * 3) * unit
    )
    to_rgb = [
        [1, 1, 1],
        [0, -2 * blue * (1 - blue) / green, 2 * (1 - blue)],
        [2 * (1 - red), -2 * red * (1 - red) / green, 0],
    ]
    offsets = np.array([16 * (extent == "limited"), 128, 128]) * unit
    return offsets, (to_rgb * (white(form) / spans)[:, None]).round(5)


def white(form: PixelFormat) -> int:
    return (1 << 8 * form.dtype.itemsize) - 1


def stretch(form: PixelFormat, name: str) -> float:
    """The factor from a component's samples to the picture's."""
    bits = form.holders[name].bits(name)
    if form.model == "yuv" and bits < 8:  # the top bits of a byte, so that grey chroma stays 128
        return 1 << 8 - bits
    fills = bits < 8 or (form.model == "rgb" and bits < 16)
    return white(form) / ((1 << bits) - 1) if fills else 1


def to_picture(
    form: PixelFormat, planes: Mapping[str, Array], size: tuple[int, int], colours: str
) -> Array:
    """(..., height, width, channels). A sample that several pixels share is repeated."""
    channels = []
    for name in form.holders:
        plane, (down, across) = planes[name], form.steps(name)
        if down * across > 1:
            plane = plane.repeat(down, axis=-2).repeat(across, axis=-1)
        plane = plane[..., : size[0], : size[1]]
        factor = stretch(form, name)
        channels.append(np.rint(plane * factor).astype(form.dtype) if factor != 1 else plane)
    picture = np.stack(channels, axis=-1)
    if form.model == "yuv":
        offsets, matrix = conversion(form, colours)
        picture[..., :3] = np.rint((picture[..., :3] - offsets) @ matrix).clip(0, white(form))
    return ~picture if form.inverted else picture


def from_picture(form: PixelFormat, pictures: Array, colours: str) -> dict[str, Array]:
    """The components of (n, height, width, channels). A shared sample is its pixels' mean."""
    pictures = ~pictures if form.inverted else pictures
    planes = dict(zip(form.holders, np.moveaxis(pictures, 3, 0), strict=True))
    if form.model != "yuv":
        factors = {name: stretch(form, name) for name in planes}
        return {n: planes[n] if f == 1 else np.rint(planes[n] / f) for n, f in factors.items()}
    if pictures.shape[1] > STRIP:  # whose floats would take 24 times the memory of its bytes
        strips = np.split(pictures, range(STRIP, pictures.shape[1], STRIP), axis=1)
        parts = [from_picture(form, strip, colours) for strip in strips]
        return {name: np.concatenate([part[name] for part in parts], axis=1) for name in planes}
    offsets, matrix = conversion(form, colours)
    step = 1 << 16 - form.depth if form.high else 1
    for name, plane in zip(
        "YUV", np.moveaxis(pictures[..., :3] @ np.linalg.inv(matrix) + offsets, 3, 0), strict=True
    ):
        (down, across), (count, height, width) = form.steps(name), plane.shape
        whole = np.pad(plane, ((0, 0), (0, -height % down), (0, -width % across)), "edge")
        means = whole.reshape(count, -1, down, whole.shape[2] // across, across).mean(axis=(2, 4))
        levels = np.rint(means / (step * stretch(form, name))).clip(0, (1 << form.bits(name)) - 1)
        planes[name] = (levels * step).astype(np.float32)
    return planes


def picture_code(
    form: PixelFormat, planes: Mapping[str, str], size: tuple[int, int], colours: str
) -> str:
    """`to_picture` as an expression, given one for each component. Grey has no channel axis."""
    channels = []
    for name, plane in form.holders.items():
        code, (down, across) = planes[name], form.steps(name)
        code += f".repeat({down}, -2)" * (down > 1) + f".repeat({across}, -1)" * (across > 1)
        if size[0] % plane.stride_rows or size[1] % (plane.across * plane.pixels):
            code += f"[..., :{size[0]}, :{size[1]}]"
        factor = stretch(form, name)
        ratio = (
            factor if form.model == "yuv" else f"({white(form)} / {round(white(form) / factor)})"
        )
        channels.append(code if factor == 1 else f"np.rint({code} * {ratio})")
    code = channels[0] if len(channels) == 1 else f"np.stack([{', '.join(channels)}], -1)"
    if form.model == "yuv":
        offsets, matrix = conversion(form, colours)
        if form.channels == 4:
            offsets, matrix = np.append(offsets, 0), np.pad(matrix, (0, 1)) + np.diag([0, 0, 0, 1])
        code = f"np.rint(({code} - {offsets.astype(int).tolist()}) @ {matrix.tolist()})"
        code += f".clip(0, {white(form)})"
    code += f".astype('{form.dtype.name}')" * ("np.rint" in code)
    return "~" * form.inverted + code
