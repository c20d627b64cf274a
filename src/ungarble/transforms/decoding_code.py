"""The repair of a wrong decoding as a line of NumPy, for images of any size."""

import numpy as np

from ungarble.transforms.pixel_formats import PixelFormat, colours
from ungarble.transforms.pixel_formats.widening import Widening, is_shallow, widening_code


def reordering_code(written: PixelFormat, read: PixelFormat, channels: int) -> str | None:
    """The whole repair, if the two formats differ only in the order of a pixel's bytes."""
    true, taken = written.planes[0], read.planes[0]
    plain = all(each.is_plain and each.word == "u1" for each in (true, taken))
    if not (plain and true.words == taken.words == read.channels > 1):
        return None
    return f"x[..., {[true.components[name][0][0].word for name in written.holders][:channels]}]"


def bytes_code(read: PixelFormat, widening: Widening) -> str:
    """The bytes that `x` was decoded from, a row for each of its rows."""
    packing = read.planes[0]
    if not is_shallow(read):
        return "x.ravel().view('u1').reshape(len(x), -1)"
    fields = [
        (name, sample[0])
        for samples in zip(*(packing.components[name] for name in read.holders), strict=True)
        for name, sample in zip(read.holders, samples, strict=True)
    ]
    shifts = [8 - piece.bits for _, piece in fields][: read.channels]
    samples = "x" if widening == "bare" else f"(x >> {shifts if len(shifts) > 1 else shifts[0]})"
    places = [1 << piece.shift for _, piece in fields]
    words = f"({samples}.reshape(len(x), -1, {len(fields)}) @ {places}).astype('{packing.word}')"
    return words + ".view('u1')" * (packing.word != "u1")


def rows_code(written: PixelFormat, kept: str, given: str) -> str:
    """The true rows of bytes, from the expression for those of `x`."""
    block, pixels = written.planes[0].block, written.planes[0].pixels
    if kept == "rows":
        whole_blocks = f"(lambda rows: rows[:, : rows.shape[1] // {block} * {block}])({given})"
        return whole_blocks if block > 1 else given
    row = "x.shape[1]" if pixels == 1 else f"-(-x.shape[1] // {pixels})"
    row += f" * {block}" * (block > 1)
    given = given.removesuffix(".reshape(len(x), -1)")
    rows = "np.resize(data, (data.size // stride, stride))"
    if kept == "size":
        rows = "np.resize(np.pad(data.ravel(), (0, len(x) * stride)), (len(x), stride))"
    return f"(lambda data, stride: {rows})({given}, {row})"


def picture_code(written: PixelFormat, rows: str, channels: int, widening: Widening) -> str:
    """The picture in those rows, for a format of one plane that is not YUV."""
    packing, names = written.planes[0], [*written.holders][:channels]
    words = rows if packing.word == "u1" else f"{rows}.copy().view('{packing.word}')"
    if packing.is_plain:
        order = [packing.components[name][0][0].word for name in names]
        if packing.words > 1:
            words = f"(lambda rows: rows.reshape(len(rows), -1, {packing.words}))({words})"
            words += f"[..., {order}]" * (order != list(range(packing.words)))
        return words + f".astype('{written.dtype.name}')" * (not np.dtype(packing.word).isnative)
    planes = []
    for name in names:
        code, bits = packing.code(name, "words"), packing.bits(name)
        if bits < 8:
            code = widening_code(f"np.uint32({code})", bits, widening)
        elif (factor := colours.stretch(written, name)) != 1:
            code = f"np.rint({code} * {factor!r})"
        planes.append(code)
    picture = planes[0] if len(planes) == 1 else f"np.stack([{', '.join(planes)}], -1)"
    return f"(lambda words: ({picture}).astype('{written.dtype.name}'))({words})"
