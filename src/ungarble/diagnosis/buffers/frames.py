"""Given a first plane's rows: the height of a frame, its other planes, and how many there are."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ungarble.diagnosis.buffers.code_length import spare_bits
from ungarble.diagnosis.buffers.seams import Profile, Rows
from ungarble.diagnosis.buffers.strides import measure_flatness
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import PixelFormat

LOWEST = 8  # rows of a frame, where there are several planes or frames
WIDEST = 5  # times its height, likewise
STRONG_SEAM, LONE_SEAM, FAINT_SEAM = np.log(
    [1.8, 1.5, 1.1]
)  # within a picture it is 1 give or take 0.1
WIDE = 0.45  # the height of a frame over its width, under which that is unusual
NEARLY = -4  # the odds of frames, from which one picture is in doubt
RESEMBLING = 0.25
MOST_SEAMS = 12  # that are tried as the start of the second frame
PLAIN_SEAM = 1.2  # a stronger one says no more
ROW_ALIGNMENTS, BYTE_ALIGNMENTS = (2, 4, 8, 16, 32, 64, 128), (64, 256, 1024, 4096)
STRIDE_ALIGNMENTS = (2, 4, 8, 16, 32, 64, 128, 256)
NAMED = 0.5  # the support of a height in the file's name
MOST_HEARD, CLOSE = 3, 1.0  # framings of one format, and how far behind the best they may be
NO_SEAM, TRAILER, GAPS = 0.3, 0.7, 0.4  # what each takes off the seams' support
FITTED_ON = {"frame_seams": 1}  # the features of `_odds_of_frames`, see docs/models.md


@dataclass(frozen=True)
class Framing:
    raw: Raw
    support: float = 0.0  # of the seams: under 0 where there should be some and there are none
    doubt: str = ""
    coded: Raw | None = None  # what its bits are counted on, if that takes in a cut-off frame


def framings(
    form: PixelFormat, profile: Profile, width: int, height: int | None, named: int | None
) -> list[Framing]:
    """The best few for a format. `height` is what the user says, and `named` what a name does."""
    padding = profile.rows.stride - form.planes[0].row_bytes(width)
    first = replace(Raw.of(form, 1, width), header=profile.start, padding=padding)
    if len(form.planes) == 1:
        found = list(filter(None, [_single_plane(first, profile, height, named)]))
        for raw in [each.raw for each in found if each.raw.frames > 1 and not height]:
            if raw.shape[0] < WIDE * width:  # such frames may be the panels of one picture
                whole = replace(raw, shape=(raw.frames * raw.shape[0], *raw.shape[1:]), frames=1)
                found.append(Framing(whole, doubt="it may be several frames"))
        return found
    found = [
        _several_planes(option, profile, named)
        for option in _options(first, profile, height, named)
    ]
    found.sort(key=lambda each: (-round(each.support, 1), each.raw.shape[0]))
    least = max(found[0].support - CLOSE, -np.inf if height else -NO_SEAM) if found else 0
    return [each for each in found[:MOST_HEARD] if each.support > least]


def _several_planes(raw: Raw, profile: Profile, named: int | None) -> Framing:
    """Weigh a framing. A last frame that is cut off counts as samples, and not as a trailer."""
    support = _support(raw, profile) + NAMED * (raw.shape[0] == named)
    if not _is_cut_off(raw, profile):
        return Framing(raw, support)
    return Framing(raw, support + TRAILER, coded=replace(raw, frames=raw.frames + 1))


def _is_cut_off(raw: Raw, profile: Profile) -> bool:
    """Tell whether rows are left after the last frame, in a buffer that repeats with its frames."""
    rest = len(profile.rows.data) - raw.header - raw.frames * raw.frame_bytes
    rows, beside = divmod(raw.frame_bytes, profile.rows.stride)
    long = rest >= LOWEST * profile.rows.stride
    return long and not beside and profile.resemblance(rows) > RESEMBLING


def _sized(raw: Raw, height: int, size: int) -> Raw | None:
    """With this height, and as many frames as the buffer holds."""
    one = replace(raw, shape=(height, *raw.shape[1:]), frames=1)
    frames = (size - one.end) // one.frame_bytes + 1
    return replace(one, frames=frames) if frames > 0 else None


def _single_plane(
    raw: Raw, profile: Profile, height: int | None, named: int | None
) -> Framing | None:
    size, tall = len(profile.rows.data), raw.planes[0].packing.stride_rows
    if height:
        return Framing(sized) if (sized := _sized(raw, height, size)) else None
    junk, sure = profile.junk(last=True)
    count = profile.count - junk * sure
    if count * tall < 4:
        return None
    lowest = max(LOWEST, raw.shape[1] // WIDEST) // tall
    even = [count // n for n in range(2, count // max(lowest, 1) + 1) if count % n == 0]
    marked = np.argsort(-profile.seams)[:3].tolist()
    uneven = [rows for rows in marked if lowest <= rows <= count // 2]
    whole = replace(raw, shape=(count * tall, *raw.shape[1:]))
    odds = {
        rows: _odds_of_frames(profile, rows, count, tall / raw.shape[1])
        + 20 * (rows * tall == named)
        for rows in sorted({*even, *uneven})
    }
    if odds and odds[rows := max(odds, key=odds.__getitem__)] > 0:
        stacked = replace(raw, shape=(rows * tall, *raw.shape[1:]), frames=count // rows)
        if count % rows >= rows / 4:
            return Framing(stacked, doubt="the frames may be one picture", coded=whole)
        sure = profile.seams[rows : count - rows + 1 : rows].min(initial=np.inf) > LONE_SEAM
        return Framing(stacked, doubt="" if sure else "the frames may be one picture")
    if named and named <= count * tall < 1.1 * named:
        whole = replace(raw, shape=(-(-named // tall) * tall, *raw.shape[1:]))
    stacked_look = whole.shape[0] >= 1.8 * raw.shape[1] or profile.seams.max() > STRONG_SEAM
    stacked_look |= max(odds.values(), default=-np.inf) > NEARLY
    return Framing(whole, doubt="it may be several frames, or end sooner" * bool(stacked_look))


def _odds_of_frames(profile: Profile, rows: int, count: int, aspect: float) -> float:
    """The log odds of frames of so many rows against one picture. `aspect` is that of one row.

    The weights are those of a logistic fit to buffers planted from the training photographs.
    """
    cut_off = count % rows >= rows / 4
    seams = profile.seams[rows : count - rows * (not cut_off) + 1 : rows].clip(-0.1, 0.9)
    resemblance = min(profile.resemblance(rows), 0.5)
    if not len(seams) or (cut_off and resemblance < RESEMBLING):
        return -np.inf
    # Slices that are dark all round have no seams, however many they are.
    marked = max((seams - 0.2).sum() / np.sqrt(len(seams)), -0.25)
    marked = min(marked, marked * (1 - measure_flatness(profile.rows.data)))  # graphics have seams
    one, each = (2 * (not 0.45 < n * aspect < 1.85) + (n * aspect > 1.05) for n in (count, rows))
    return float(9 * marked + 13 * resemblance + one - each - 2 - 5 * bool(count % rows))


def _options(raw: Raw, profile: Profile, height: int | None, named: int | None) -> Iterator[Raw]:
    """Frames that fill the buffer, and those whose first plane ends at a seam."""
    size, width = len(profile.rows.data), raw.shape[1]
    lowest = max(LOWEST, width // WIDEST)
    marked = [lowest + k for k in np.argsort(-profile.exits[lowest:])[:4].tolist()]
    marked += (lowest + np.flatnonzero(profile.exits[lowest:] > 0.7)[:2]).tolist()
    marked += _repeating_heights(raw, profile, lowest)
    marked = [height] if height else list(dict.fromkeys([*marked, *filter(None, [named])]))
    for later in _later_paddings(raw):
        strided = replace(raw, later_padding=later)
        heights = np.arange(lowest, min(profile.count, 16_384))
        sizes = sum(-(-heights // p.packing.down) * p.stride for p in strided.planes)
        filling = [] if height else heights[(size - raw.header) % sizes == 0].tolist()
        for rows in dict.fromkeys([*filling, *marked]):
            plain = replace(strided, shape=(rows, *raw.shape[1:]))
            # Most buffers end with a frame. That tells the start, where the rows' edges do not.
            spare = size % plain.frame_bytes
            if rows in marked and 0 < abs(spare - raw.header) < raw.planes[0].stride:
                yield from filter(None, [_sized(replace(plain, header=spare), rows, size)])
            for gaps in _gaps(plain) if rows in marked else [()]:
                sized = _sized(replace(plain, gaps=gaps), rows, size)
                # What follows the last frame is short, or else it is a frame that was cut off.
                if not sized:
                    continue
                short = size - sized.end < sized.frame_bytes / 4
                if height or short or sized.frames > 1 or _is_cut_off(sized, profile):
                    yield sized


def _repeating_heights(raw: Raw, profile: Profile, lowest: int) -> list[int]:
    """Return heights at which a frame would end at a seam, beyond which the buffer repeats."""
    tall = replace(raw, shape=(8, *raw.shape[1:]), padding=0)
    ratio = tall.frame_bytes / tall.planes[0].stop  # of a frame's bytes to its first plane's
    seams = np.argsort(-profile.seams)[:MOST_SEAMS].tolist()
    periods = [rows for rows in seams if rows >= lowest * ratio and (rows / ratio).is_integer()]
    return [int(rows / ratio) for rows in periods if profile.resemblance(rows) > RESEMBLING][:1]


def _later_paddings(raw: Raw) -> list[int]:
    first, second = raw.planes[:2]
    if not raw.padding:
        return [0]
    across = second.packing.across * first.packing.block / second.packing.block
    strides = [int(np.ceil(first.stride / across)), first.stride]
    strides += [
        _up(second.used, n) for n in STRIDE_ALIGNMENTS if _up(first.used, n) == first.stride
    ]
    return [stride - second.used for stride in dict.fromkeys(strides) if stride >= second.used]


def _gaps(raw: Raw) -> list[tuple[int, ...]]:
    """None, or what is left after each plane if heights or offsets are rounded up."""
    found: list[tuple[int, ...]] = [()]
    for rows in (_up(raw.shape[0], n) for n in ROW_ALIGNMENTS):
        found.append(tuple((p.packing.rows(rows) - p.rows) * p.stride for p in raw.planes))
    found += [tuple(-p.rows * p.stride % n for p in raw.planes) for n in BYTE_ALIGNMENTS]
    found += [(*gaps[:-1], 0) for gaps in found[1:]]
    return list(dict.fromkeys(gaps if any(gaps) else () for gaps in found))


def _up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _support(raw: Raw, profile: Profile) -> float:
    """How plainly each plane starts where it should, less the cost of what is left unused."""
    data, support = profile.rows.data, 0.0
    left = len(data) - raw.header - raw.frames * raw.frame_bytes
    support -= TRAILER * (left > 0 or (len(data) > raw.end and left < 0)) + GAPS * any(raw.gaps)
    gaps = [*(raw.gaps or [0] * len(raw.planes))]
    frames = sorted({0, raw.frames - 1})
    for (k, plane), frame in itertools.product(enumerate(raw.planes), frames):
        rows = Rows(data, plane.packing, plane.stride, plane.used)
        origin = raw.header + frame * raw.frame_bytes
        if k or frame:
            entry = rows.seam(origin + plane.start, profile.floor)[1]
            row, beside = divmod(origin + plane.start - profile.start, profile.rows.stride)
            if not beside and row < len(profile.seams) and plane.stride == profile.rows.stride:
                entry = max(entry, profile.seams[row])
            support += (min(entry, PLAIN_SEAM) - NO_SEAM) / (len(frames) if k else 2)
            if k == 1 and entry < FAINT_SEAM and not frame:
                return support - 1
        if not k and not frame and gaps[0] >= plane.stride:
            gap = data[origin + plane.stop :][: min(gaps[0], 1 << 14)]
            if 0.5 < spare_bits(gap) < 7.5:  # neither blank nor noise, so more of the picture
                return -np.inf
            support += min(rows.seam(origin + plane.stop, profile.floor)[0], PLAIN_SEAM) - NO_SEAM
    return support
