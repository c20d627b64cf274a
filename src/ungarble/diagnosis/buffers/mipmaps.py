"""Cut a texture down to its picture: without its smaller mipmap levels or its padding."""

from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.code_length import floats
from ungarble.transforms import Raw

SHARES = (
    0.66,
    0.83,
)  # of the bytes that are not zero, which the largest level takes. In plain rows it is 0.75 to 0.8
SAME = 0.4  # of a level's contrast, by which it may differ from the halved picture
MOST_PIXELS = 1 << 25
PAGE = 4096  # bytes


def drop_mipmaps(data: Array, raw: Raw) -> Raw:
    """Return the reading of the largest level, if the picture at half its size follows that."""
    first, (height, width, _) = raw.planes[0], raw.shape
    if len(raw.planes) > 1 or min(width, height) < 16 or raw.frames * height * width > MOST_PIXELS:
        return raw
    rows = (len(data) - raw.header) // first.stride
    whole = _with_rows(
        replace(raw, frames=1), min(rows, raw.frames * raw.frame_bytes // first.stride)
    )
    if whole.end > len(data):
        return raw
    picture = _read_grey(data, whole)
    levels = _list_levels(data, whole, picture)
    misfits = [_compare_levels(data, each, picture) for each in levels]
    return (
        replace(levels[np.argmin(misfits)], mipmaps=True) if min(misfits, default=1) < SAME else raw
    )


def drop_padding(data: Array, raw: Raw) -> Raw:
    """Leave out the zeros that fill the last tiles, unless the first row or column has them."""
    plain, (rows,) = raw.untile(data[None])
    first, packing = plain.planes[0], plain.planes[0].packing
    stored = rows[plain.header :][: first.rows * first.stride].reshape(
        first.rows, -1, packing.block
    )
    sizes, used = [], stored.any(axis=2)
    for lines, tile in zip((used.any(axis=1), used.any(axis=0)), _get_tile(raw), strict=True):
        blank = int(lines[::-1].argmax())
        sizes.append(len(lines) - blank * (lines[0] and blank < tile))
    height, width = sizes[0] * packing.stride_rows, sizes[1] * packing.across * packing.pixels
    cut = replace(raw, shape=(int(height), int(width), raw.shape[2]), padding=0, gaps=())
    gap = raw.frame_bytes - cut.planes[0].rows * first.stride
    return replace(cut, padding=first.stride - cut.planes[0].used, gaps=(gap,) if gap else ())


def _get_tile(raw: Raw) -> tuple[int, int]:
    """Return the rows and columns of which a texture has a multiple. Plain rows may be aligned."""
    return raw.tiles.shape if raw.tiling else (1, 256 // raw.planes[0].packing.block)


def _with_rows(raw: Raw, rows: int) -> Raw:
    return replace(raw, shape=(rows * raw.planes[0].packing.stride_rows, *raw.shape[1:]), gaps=())


def _read_grey(data: Array, raw: Raw) -> Array:
    picture = raw.undo(data[None, None, :, None])[0]
    return np.asarray(sum(floats(picture[..., k]) for k in range(picture.shape[2])))


def _list_levels(data: Array, raw: Raw, picture: Array) -> list[Raw]:
    """List the sizes that the largest level may have. One row of tiles is cut short instead."""
    first, (tall, wide) = raw.planes[0], _get_tile(raw)
    is_one_row = raw.tiling and first.rows == tall
    step = tall * (wide * first.packing.block if is_one_row else first.stride)
    rest = data[raw.header :]
    used = np.add.reduceat(rest != 0, np.arange(0, len(rest), step), dtype=int).cumsum()
    counts = np.arange(1, raw.frame_bytes // step + 1)
    shares = used[counts - 1] / max(used[-1], 1)
    counts, shares = (x[(shares > SHARES[0]) & (shares < SHARES[1])] for x in (counts, shares))
    if is_one_row:
        widths = counts * wide * first.packing.across * first.packing.pixels
        return [replace(raw, shape=(raw.shape[0], n, raw.shape[2])) for n in widths.tolist()]
    heights = counts * tall
    if len(heights) > 8:
        heights = _select_heights(heights, raw, picture, len(rest))
    return [_with_rows(raw, each) for each in heights.tolist()]


def _select_heights(heights: Array, raw: Raw, picture: Array, size: int) -> Array:
    """Keep the heights that a whole chain would give, those with a seam, and powers of two."""
    first = raw.planes[0]
    lines = heights * first.packing.stride_rows
    seams = np.abs(picture[lines - 1] - picture[lines.clip(max=len(picture) - 1)]).mean(axis=1)
    usual = np.argsort(np.abs(heights * first.stride / size - 0.75))[:3]  # of a whole chain
    round_ones = heights[heights & heights - 1 == 0]
    return np.unique([*heights[usual], *heights[np.argsort(-seams)[:2]], *round_ones])


def _compare_levels(data: Array, raw: Raw, picture: Array) -> float:
    """Return how far the next level differs from the halved picture, over that one's contrast."""
    height, width, channels = raw.shape
    half = replace(
        raw, shape=(height // 2, width // 2, channels), header=raw.header + raw.frame_bytes
    )
    half = replace(half, padding=0, tiling="")
    grid = half.planes[0].rows, half.planes[0].stride // half.planes[0].packing.block
    smaller = raw.tiling and raw.tiles.shrink(*grid)
    options = [half.tiled(each or "linear") for each in {raw.tiling, smaller and smaller.pattern}]
    halved = (
        picture[: height // 2 * 2, : width // 2 * 2].reshape(height // 2, 2, -1, 2).mean((1, 3))
    )
    if raw.tiling:  # its first tile lies there however its rows are padded
        packing, (tall, wide) = raw.planes[0].packing, raw.tiles.shape
        size = min(tall * packing.down, height // 2), min(wide * packing.across, width // 2)
        options.append(replace(half, shape=(*size, channels)).tiled(raw.tiling))
    misfits = [1.0]
    for level in (each for each in options if each.end <= len(data)):
        wanted = halved[: level.shape[0], : level.shape[1]]
        if contrast := np.abs(wanted - np.roll(wanted, wanted.shape[1] // 4, axis=1)).mean():
            misfits.append(float(np.abs(_read_grey(data, level) - wanted).mean() / contrast))
    return min(misfits)


def drop_page_padding(data: Array, raw: Raw) -> Raw:
    """Leave out the rows of zeros with which a framebuffer fills its last page of memory."""
    if len(raw.planes) > 1 or raw.frames > 1 or raw.end == len(data) or raw.shape[0] < 16:
        return raw
    cut = replace(raw, shape=(raw.shape[0] // 8 * 8, *raw.shape[1:]))
    return cut if is_page_padding(data, cut.end) else raw


def is_page_padding(data: Array, end: int) -> bool:
    """Test whether the bytes from `end` on are zeros that make up a whole page."""
    return len(data) == -(-end // PAGE) * PAGE and not data[end:].any()
