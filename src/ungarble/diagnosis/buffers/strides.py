"""The stride of a buffer's rows, from its bytes alone: it resembles itself most one row on."""

import numpy as np

from ungarble._core import Array
from ungarble._scipy import fft
from ungarble.diagnosis.buffers.code_length import rows_at

WINDOW = 1 << 18  # bytes that are enough to find a stride
LONGEST_BLOCK = 32  # bytes of the widest pixel
DIP = 0.9  # of the steps at the distances on both sides, for one to be that of a block
SHORTEST = 6
FEWEST_ROWS = 6
MANY_ROWS, INNER = 7, 0.15  # in a frame; and their likeness as a share of the frames'
HEADER = 2048  # bytes at the start that may be noise, and so would pass for the busiest
BANDS = 5  # stretches on which strides and packings are compared
WIDEST = 12  # times as wide as high
SECOND = 0.4  # of the strongest period's likeness, for another to be tried
# Of the likeness two rows on, that of the next row. A mosaic has 0.5 to 2, and half a row about 0.
UNLIKE, ALIKE = 0.2, 0.45
MOST_STRIDES = 3
NOISY = 60  # the steps on both sides of a byte; random bytes have 170
BLANK = 0.25  # the share of bytes that are all ink or none, from which a buffer may be of bits
FLAT = 0.15  # the share of bytes that repeat the last pixel's, from which they may be graphics
CYCLE = 1680  # a multiple of every block. What repeats at it is the packing, and not the picture
NARROWEST = 20  # pixels of a frame; JPEG's blocks echo at 8 and 16
SHARPER = 1.35  # the break of a neighbouring stride, for it to replace the period


def windows(data: Array) -> list[Array]:
    if len(data) <= 2 * WINDOW:
        return [np.asarray(data)]
    return [np.asarray(data[start : start + WINDOW]) for start in (len(data) // 6, len(data) // 2)]


def steps(samples: Array, lag: int) -> Array:
    """How far each byte is from the one `lag` before it, with large steps played down."""
    return np.sqrt(np.abs(samples[lag:].astype(np.float32) - samples[:-lag]))


def measure_flatness(data: Array) -> float:
    """Rate from 0 to 1 how much of a buffer lies in runs of one colour. Photographs have 0."""
    runs = rows_at(data, np.linspace(0, len(data), 300).astype(int), 36)
    return float(np.clip(3 * (runs[:, 12:] == runs[:, :-12]).all(axis=1).mean() - 0.3, 0, 1))


def block_lengths(data: Array) -> list[int]:
    """The distances at which bytes are most alike. One is a pixel's size, or a multiple."""
    some = [each[len(each) // 4 :][: WINDOW // 4] for each in windows(data)]
    lags = range(1, min(LONGEST_BLOCK, len(some[0]) // 4) + 1)
    step = {lag: sum(steps(each, lag).mean() for each in some) for lag in lags}
    best = sorted(lags, key=step.__getitem__)
    # The bytes of one sample may be alike too, as when 8 bits were stretched to 16 or made floats.
    longer = [lag for lag in best if lag > 2]
    dips = [n for n in longer if step[n] < DIP * min(step[n - 1], step.get(n + 1, np.inf))]
    return list(dict.fromkeys([*dips[: best[0] == 1], *best[:2], (dips or longer)[0]]))


def likely_strides(data: Array) -> list[int]:
    """The strongest periods, each brought to the length of one row of the first plane."""
    lags = block_lengths(data)
    periods = dict.fromkeys(period for lag in lags for period in _periods(data, lag, max(lags)))
    rows = dict.fromkeys(row for period in periods for row in _one_row(data, period, lags))
    found = [_sharpened(data, row, lags[0]) for row in rows if row >= SHORTEST]
    found = list(dict.fromkeys(found))[:MOST_STRIDES]
    if found and len(data) % found[0]:  # most buffers are whole rows
        near = [next(iter(rows)), *(found[0] + k * lags[0] for k in (1, -1, 2, -2))]
        near += [each + k for each in found[1:] for k in (1, -1)]
        found += [n for n in near if n > 0 and len(data) % n == 0][:2]
    found += [n // 2 for n in found[:1] if n % 2 == 0]
    found += _list_screen_strides(data, lags[0]) if measure_flatness(data) else []
    whole = [n for n in found if n and len(data) % n == 0]
    # The greens of a mosaic recur along a diagonal, so a period may lie a pixel beside its stride.
    found += [n for n in _repeat_period(data, lags) if all(abs(n - k) > lags[0] for k in whole)]
    found += [*_ink_period(data), _busy_period(data, lags[0]), *(n for n in lags if n > 12)]
    usable = (n for n in found if SHORTEST <= n <= len(data) // FEWEST_ROWS)
    return list(dict.fromkeys(usable))


def busiest(data: Array, stride: int, span: int) -> Array:
    """Offsets of the stretches that change most from row to row, which are luma and no border."""
    span = min(span, len(data) // 2)
    last = max(len(data) - span - 2 * stride, 0)
    first_top = max(len(data) // 50, min(len(data) // 4, HEADER))
    tops = np.linspace(min(first_top, last), last, 6 * BANDS).astype(int)
    first, second = (
        rows_at(data, tops + k * stride, span)[:, :: span // 4096 * 16 + 1] for k in (0, 2)
    )
    change = np.sqrt(np.abs(first.astype(np.int16) - second)).mean(axis=1)
    return np.sort(tops[np.argsort(-change)[:BANDS]])


def _signs(samples: Array, lag: int) -> Array:
    """Which way each byte steps. Those among large steps, as low bytes are, count for little."""
    steps = samples[..., lag:].astype(np.float32) - samples[..., :-lag]
    around = np.abs(np.roll(steps, lag, -1)) + np.abs(np.roll(steps, -lag, -1))
    signs = np.sign(steps) / (1 + (around / NOISY) ** 2)
    if (whole := signs.shape[-1] // CYCLE * CYCLE) < 6 * CYCLE:
        return signs - signs.mean()
    cycles = signs[..., :whole].reshape(len(signs), -1, CYCLE)
    return (cycles - cycles.mean(axis=1, keepdims=True)).reshape(len(signs), -1)


def _busy_period(data: Array, lag: int) -> int:
    """The period of how busy the bytes are. Padding shows in it, and JPEG's blocks hardly do."""
    busy = np.stack([steps(each, lag) for each in windows(data)])
    longest = min(busy.shape[1] // 4, int(np.sqrt(WIDEST * lag * len(data))))
    likeness = _likeness(busy - busy.mean(), lag, longest)
    first = int((likeness > 0.8 * likeness.max()).argmax())
    return first + int(likeness[first : first + 2 * lag + 1].argmax())


def _list_screen_strides(data: Array, lag: int) -> list[int]:
    """List the strides that divide a buffer of graphics, at which the fewest edges break off."""
    options = np.arange(NARROWEST, int(np.sqrt(WIDEST * 4 * len(data))))
    part = windows(data)[0]
    edges = np.flatnonzero(part[lag:] != part[:-lag])
    edges = edges[:: len(edges) // 4000 + 1]
    options = options[(len(data) % options == 0) & (options < len(part) // FEWEST_ROWS)]
    below = (edges + options[:, None]) % (len(part) - lag)
    kept = ((part[below] == part[edges]) & (part[below + lag] == part[edges + lag])).sum(axis=1)
    return options[np.argsort(-kept, kind="stable")[:2]].tolist()


def _repeat_period(data: Array, lags: list[int]) -> list[int]:
    """Find the period of flat graphics or indices, in which the very same edges recur a row on."""
    parts, found = np.stack(windows(data)), []
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), 1 << 16)
    for lag in lags[:2]:
        before, after = parts[:, :-lag], parts[:, lag:]
        if (edges := before != after).mean() < 1 - FLAT:
            marks = signs[before.astype(np.int32) << 8 | after] * edges
            longest = min(marks.shape[1] // 4, int(np.sqrt(WIDEST * max(lags) * len(data))))
            likeness = _likeness(marks - marks.mean(), lag, longest)
            likeness[: NARROWEST * lag] = 0
            found.append(int(likeness.argmax()))
    return found


def _ink_period(data: Array) -> list[int]:
    """The period of a picture of single bits, whose bytes are no numbers but amounts of ink."""
    parts = np.stack(windows(data))
    if np.isin(parts[:, ::7], (0, 255)).mean() < BLANK:
        return []
    ink = np.bitwise_count(parts).astype(np.float32)
    longest = min(parts.shape[1] // 4, int(np.sqrt(WIDEST * len(data))))
    likeness = _likeness(ink - ink.mean(), 1, longest)
    first = int((likeness > 0.75 * likeness.max()).argmax())
    return [first + int(likeness[first : first + 3].argmax())]


def first_plane_stride(data: Array, stride: int, block: int) -> int:
    """The stride that the first rows have, if the one found is that of the chroma planes."""
    options = [stride, 2 * stride, stride // 2, *(n * stride - block for n in (1, 2))]
    start = min(len(data) // 50, 4096) // block * block
    first = np.asarray(data[start : start + min(len(data) // 4, 64 * stride)])
    options = [n for n in options if SHORTEST <= n < len(first) // 3 and n % block == 0]
    lanes = [first[k::block] for k in range(block)]  # the high bytes tell most
    mismatch = {n: min(steps(lane, n // block).mean() for lane in lanes) for n in options}
    return min(mismatch, key=mismatch.__getitem__, default=stride)


def _likeness(signs: Array, lag: int, longest: int) -> Array:
    """Of (stretches, bytes) to themselves, at each distance."""
    size = fft.next_fast_len(signs.shape[1] + longest + 4 * lag + 1, real=True)
    echoes = fft.irfft((np.abs(fft.rfft(signs, size)) ** 2).sum(axis=0), size)[
        : longest + 4 * lag + 1
    ]
    echoes /= np.maximum(signs.shape[1] - np.arange(len(echoes)), 1)
    # Samples that lie at fixed places in a block echo at every multiple of it, and not only once.
    padded = np.pad(echoes, 4 * lag, "edge")
    beside = [(np.roll(padded, k) + np.roll(padded, -k)) / 2 for k in (3 * lag, 4 * lag)]
    likeness = (padded - np.maximum(*beside))[4 * lag :][: longest + 1]
    likeness[: max(SHORTEST, min(4 * lag + 1, len(likeness) // 4))] = 0
    return likeness


def _periods(data: Array, lag: int, block: int) -> list[int]:
    signs = _signs(np.stack(windows(data)), lag)
    longest = min(signs.shape[1] // 4, int(np.sqrt(WIDEST * block * len(data))))
    likeness = _likeness(signs, lag, longest)
    # Frames of a video resemble each other more than rows do, but only rows lie inside a frame.
    peak, narrowest = int(likeness.argmax()), NARROWEST * block
    inner = likeness[narrowest : peak // MANY_ROWS]
    if len(inner) and inner.max() > INNER * likeness[peak]:
        row = narrowest + int(inner.argmax())
        likeness = likeness if 2 * peak % row else likeness[: peak // MANY_ROWS]
    best = int(likeness.argmax())
    top, likeness[max(best - 3 * lag, 0) : best + 3 * lag + 1] = likeness[best], 0
    return [best, *[int(likeness.argmax())] * bool(likeness.max() > SECOND * top)]


def _one_row(data: Array, period: int, lags: list[int]) -> list[int]:
    """A mosaic repeats best after two rows, and the rows of a chroma plane are half as long.

    But the detail of a row resembles that of the next, and not that of its own other half.
    """
    if period < SHORTEST:
        return []
    span = min(max(10 * period, 8192), len(data))
    stretches = rows_at(data, busiest(data, period, span), span)
    longest = min(2 * period + 2, span // 2)
    likeness = np.sum([_likeness(_signs(stretches, lag), lag, longest) for lag in lags], axis=0)

    def near(distance: float) -> tuple[float, int]:
        places = [k for k in (int(distance) + d for d in (-1, 0, 1, 2)) if abs(k - distance) <= 1]
        return max(((likeness[k], k) for k in places if k <= longest), default=(0, 0))

    own, (double, longer) = likeness[min(period, longest)], near(2 * period)
    if own < UNLIKE * double:
        return [longer]
    found = [period, *[longer] * bool(own < ALIKE * double)]
    for parts in range(8, 1, -1):
        part, shorter = near(period / parts)
        if part > ALIKE * max(own, double) and (parts == 2 or shorter >= NARROWEST * max(lags)):
            return [shorter]
        found += [shorter] * bool(part > UNLIKE * own and parts == 2)
    return found


def _sharpened(data: Array, period: int, lag: int) -> int:
    """Slanted texture puts the period a pixel or two off. Only the true rows end in one column."""
    near = [period + k for k in range(-3 * lag - 1, 3 * lag + 2) if period + k >= SHORTEST]
    each = [steps(window[: 256 * period], lag) for window in windows(data)]
    sharp = {n: sum(_sharpness(own, n, lag) for own in each) for n in near}
    best = max(near, key=sharp.__getitem__)
    return best if sharp[best] > SHARPER * sharp[period] else period


def _sharpness(steps: Array, stride: int, lag: int) -> float:
    if len(steps) < 2 * stride:
        return 0.0
    columns = steps[: len(steps) // stride * stride].reshape(-1, stride).mean(axis=0)
    return float(np.abs(columns - np.roll(columns, 2 * lag)).max())
