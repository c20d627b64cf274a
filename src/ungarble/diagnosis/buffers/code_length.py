"""The bits that a reading of a buffer needs for its bytes.

Each plane is coded in its own samples, before any conversion. A sample is predicted from its
neighbours, and the error is coded by how often it occurs among errors of like surroundings. So the
cost is fair between samples of one bit and of 64.
"""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ungarble._compiled import compiled, inner
from ungarble._core import Array
from ungarble.transforms.pixel_formats import Packing

CONTEXT_ROWS = 2  # above a row that is coded
CLASSES = 72  # of an error's size, at two for each octave
CELL_BITS = 3.0  # to learn that a class occurs in a context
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
    weights = weights.repeat(packing.stride_rows if packing.upright else 1).astype(np.float32)
    if not weights.any():
        return 0.0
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
            cost = _pattern_bits(plane.astype(np.uint8), weights, bits)
        else:
            errors = _errors(levels[0])
            cost = _error_bits(errors, _most_alike(errors, earlier, weights), weights)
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


@compiled("f4[hw]")
def _errors(plane: Array) -> Array:
    """Of the median of the left sample, the upper one and their slope, as in JPEG-LS."""
    errors = np.zeros(plane.shape, np.float32)
    for y in range(1, plane.shape[0]):
        row, above, error = plane[y], plane[y - 1], errors[y]
        error[0] = row[0] - above[0]
        for x in range(len(row) - 1):
            left, up = row[x], above[x + 1]
            guess = min(max(left + up - above[x], min(left, up)), max(left, up))
            error[x + 1] = row[x + 1] - guess
    return errors


@compiled("f4[hw], f4[hw], f4[h]")
def _error_bits(errors: Array, related: Array, weights: Array) -> float:
    """The errors are first lessened by a multiple of `related` ones, if that helps."""
    height, width = errors.shape
    product = square = own = lessened = 0.0
    for y in range(height):
        for x in range(width if weights[y] else 0):
            product += errors[y, x] * np.sign(related[y, x])
            square += abs(related[y, x])
    factor = np.float32(product / (square + 1e-9))
    for y in range(height):
        for x in range(width if weights[y] else 0):
            own += abs(errors[y, x])
            lessened += abs(errors[y, x] - np.rint(factor * related[y, x]))
    factor = factor if lessened < own else np.float32(0)
    counts, sizes = np.zeros((256, CLASSES)), np.zeros((2, width + 2), np.float32)
    extra = 0.0
    for y in range(height):
        now, above, weight = sizes[y % 2], sizes[1 - y % 2], weights[y]
        for x in range(width):
            now[x + 1] = abs(errors[y, x] - np.rint(factor * related[y, x]))
        for x in range(width if weight else 0):
            around = now[x] + above[x + 1] + np.float32(0.5) * (above[x] + above[x + 2])
            size = _class(now[x + 1])
            counts[_class(around), size] += weight
            extra += weight * (max(size // 2 - 1, 0) + (size > 0))
    return extra + _entropy(counts, weights)


@inner
def _class(size: np.float32) -> int:
    """0, 1, 2 and 3 have a class each. Then the bits of a float give the octave and its half."""
    if size < 4:
        return int(size)
    return min(int(np.float32(size).view(np.int32) >> 22) - 254, CLASSES - 1)


@compiled("u1[hw], f4[h], i8")
def _pattern_bits(plane: Array, weights: Array, bits: int) -> float:
    """For samples of one or two bits, whose neighbours themselves are the context."""
    counts = np.zeros((256, CLASSES))
    for y in range(1, plane.shape[0]):
        row, above, higher, last = plane[y], plane[y - 1], plane[max(y - 2, 0)], plane.shape[1] - 1
        for x in range(last + 1 if weights[y] else 0):
            left, right = max(x - 1, 0), min(x + 1, last)
            context = int(row[left]) * (x > 0)
            for near in (above[left], above[x], above[right]):
                context = context << bits | near
            if bits == 1:
                context = (context << 1 | row[max(x - 2, 0)] * (x > 1)) << 1 | higher[x]
                context = (context << 1 | above[max(x - 2, 0)]) << 1 | above[min(x + 2, last)]
            counts[context, row[x]] += weights[y]
    return _entropy(counts, weights)


@inner
def _entropy(counts: Array, weights: Array) -> float:
    total, cell = 0.0, CELL_BITS * weights.sum() / np.count_nonzero(weights)
    for context in counts:
        seen = context.sum()
        for count in context[: CLASSES if seen else 0]:
            if count:
                total += count * np.log2(seen / count) + cell * (count < seen)
    return total
