"""The bits that a reading of a buffer needs for its bytes.

Each plane is coded in its own samples, before any conversion. A sample is predicted from its
neighbours, and the error is coded by how often it occurs among errors of like surroundings. So the
cost is fair between samples of one bit and of 64. Flat graphics and indices have a second code, in
which a pixel repeats one of its neighbours. The shorter counts.
"""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble.transforms.pixel_formats import Packing

_kernels = load_kernels("ungarble.diagnosis.buffers._entropy_kernels")

CONTEXT_ROWS = 2  # above a row that is coded
MOST_COLOURS = 1500  # that are coded by how often they occur
SHARE_OF_PREDICTED = 0.25
"""The code of repeats is the same for all formats with one size of pixel. So that it still tells
them apart, it is mixed with this share of the other code."""
USUAL_FLOATS = (1e-12, 1e12)  # bytes that are no floats mostly fall outside
FLOAT_OCTAVES = 12  # between the quartiles of a picture's floats, at the most


def rows_at(data: Array, offsets: Array, length: int) -> Array:
    """(offsets, length). A row that would leave the buffer is moved inside it."""
    return sliding_window_view(data, length)[np.clip(offsets, 0, len(data) - length)]


def floats(samples: Array) -> Array:
    """Samples that can be added and squared, whatever bytes they were read from."""
    if samples.dtype.kind != "f":
        return samples.astype(np.float32)
    with np.errstate(all="ignore"):
        return np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0).clip(-1e15, 1e15)


def plane_bits(packing: Packing, rows: Array, weights: Array, mosaic: bool = False) -> float:
    """The bits of some rows of bytes, each times its weight.

    Rows that only serve as the context of others have none. Those of a mosaic come in pairs. The
    bits are infinite if the bytes can be no such samples.
    """
    if not weights.any():
        return 0.0
    predicted = _code_samples(packing, rows, weights, mosaic)
    if (
        mosaic
        or predicted == np.inf
        or packing.bits(next(iter(packing.components))) < 2 < packing.pixels
    ):
        return predicted
    repeated = _code_repeats(np.ascontiguousarray(rows), weights.astype(np.float32), packing.block)
    return min(predicted, repeated + SHARE_OF_PREDICTED * (predicted - repeated))


def _code_repeats(rows: Array, weights: Array, size: int) -> float:
    """Count the bits of flat graphics, whose pixels repeat a neighbour or an earlier colour."""
    bits, novel = _kernels.code_repeats(rows, weights, size)
    novel = novel[novel > 0]
    if len(novel) > MOST_COLOURS:
        return bits + 8 * size * novel.sum()
    listing = 8 * size * len(novel) * weights[weights > 0].mean()
    return float(bits + listing + novel @ np.log2(novel.sum() / novel))


def _code_samples(packing: Packing, rows: Array, weights: Array, mosaic: bool) -> float:
    weights = weights.repeat(packing.stride_rows if packing.upright else 1).astype(np.float32)
    planes = packing.unpack(rows)
    names = sorted(planes, key=lambda name: packing.components[name][0][0][:2])
    parts = [(packing.bits(name), planes[name], weights) for name in names]
    if not mosaic:
        return _components_bits(parts)
    # Each colour is a plane. If the picture is nearly grey, it is better to part only the columns.
    bits, plane = packing.bits("Y"), planes["Y"]
    even, pairs = plane.shape[1] // 2 * 2, (weights[::2] + weights[1::2]) / 2
    two = [(bits, plane[:, x:even:2], weights) for x in (0, 1)]
    four = [(bits, plane[y::2, x:even:2], pairs) for y in (0, 1) for x in (0, 1)]
    spare = [part for name, part in zip(names, parts, strict=True) if name == "X"]
    return min(map(_components_bits, (two, four))) * plane.shape[1] / even + _components_bits(spare)


def _components_bits(parts: Sequence[tuple[int, Array, Array]]) -> float:
    """Each part is a component's depth, its samples, and the weights of its rows."""
    total, earlier = 0.0, list[Array]()
    for bits, plane, weights in parts:
        if (levels := _levels(plane)) is None:
            return np.inf
        if bits <= 2:
            cost = _kernels.code_patterns(np.ascontiguousarray(plane, np.uint8), weights, bits)
        else:
            errors = _kernels.predict_errors(np.ascontiguousarray(levels[0], np.float32))
            cost = _kernels.code_errors(errors, _most_alike(errors, earlier, weights), weights)
            earlier.append(errors)
        total += min(cost + levels[1] * weights.mean(), bits * plane.shape[1] * weights.sum())
    return total


def _most_alike(errors: Array, earlier: Sequence[Array], weights: Array) -> Array:
    """Those errors of an earlier component that foretell these best."""
    alike = [each for each in earlier if each.shape == errors.shape]
    if len(alike) < 2:
        return alike[0] if alike else np.zeros_like(errors)
    some = np.flatnonzero(weights)[::3]
    signs = np.sign(errors[some])
    return max(alike, key=lambda each: abs(np.vdot(signs, np.sign(each[some]))))


def spare_bits(spare: Array) -> float:
    """For each byte that a reading calls header, padding or trailer."""
    return min(8 * max(len(zlib.compress(spare.tobytes(), 1)) - 24, 0) / max(spare.size, 1), 8)


def _levels(plane: Array) -> tuple[Array, float] | None:
    """Samples as whole numbers with no steps to spare, and the bits that list their values."""
    if plane.dtype.kind != "f":
        values = plane.astype(np.int64) - int(plane.min())
        if plane.itemsize == 2 and (ranks := _unstretched(values)) is not None:
            return ranks[values], 0.0
        step = max(np.gcd.reduce(values, axis=None), 1) if plane.itemsize > 1 else 1
        low_bits = max(int(values.max() // step).bit_length() - 24, 0)  # which a float32 would drop
        return (values // step >> low_bits).astype(np.float32), float(low_bits * values.size)
    with np.errstate(all="ignore"):
        sizes = np.abs(plane.ravel()[::7].astype(np.float64)).clip(max=1e300)
    usual = sizes[
        (sizes > max(USUAL_FLOATS[0], np.finfo(plane.dtype).tiny)) & (sizes < USUAL_FLOATS[1])
    ]
    if len(usual) < 0.9 * np.count_nonzero(sizes[~np.isnan(sizes)]) or np.isnan(sizes).mean() > 0.5:
        return None
    if len(usual) and np.ptp(np.log2(np.quantile(usual, [0.25, 0.75]))) > FLOAT_OCTAVES:
        return None
    words = plane.view(f"i{plane.itemsize}").astype(np.int64)
    ordered = np.where(words < 0, ~(words & np.iinfo(f"i{plane.itemsize}").max), words)
    values, places, ranks = np.unique(ordered, return_index=True, return_inverse=True)
    levels = ranks.reshape(plane.shape).astype(np.float32)
    if _evenly_apart(floats(plane.ravel()[places])):  # whole numbers that were scaled
        return levels, 0.0
    if plane.itemsize == 2:  # as dense as whole numbers of their size, and so coded alike
        return _levels(plane.view(np.int16))
    return levels, _listing(values)


def _unstretched(values: Array) -> Array | None:
    """If whole numbers were stretched to give these, a table from each of these to its own."""
    if len(gaps := np.diff(used := np.flatnonzero(np.bincount(values.ravel())))) < 8:
        return None
    low, high = np.sort(gaps)[[len(gaps) // 10, len(gaps) * 7 // 10]]
    unit = gaps[np.abs(gaps - low) <= 1].mean()
    counts = np.rint(gaps / unit).clip(1)
    dense = low > 1 and high <= 1.02 * low + 1
    if not dense and (low < 4 or (np.abs(gaps - counts * unit) > 1).mean() > 0.05):
        return None
    table = np.zeros(used[-1] + 1, np.float32)
    table[used[1:]] = np.cumsum(counts) if not dense else np.arange(1, len(used))
    return table


def _evenly_apart(values: Array) -> bool:
    """But for rounding, and for some that are missing. They are in order."""
    low, high = np.quantile(np.diff(values), [0.1, 0.7]) if len(values) > 8 else (0, 0)
    return bool(high < 1.3 * low)


def _listing(values: Array) -> float:
    """The bits that say which values occur. They are in order."""
    gaps = np.diff(values.astype(np.float64)).clip(1)
    return float((np.log2(gaps) + 1.5 * (gaps > 1)).sum())
