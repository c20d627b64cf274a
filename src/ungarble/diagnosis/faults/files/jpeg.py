"""Work out what happened to the bytes of a JPEG file, and how much of it can be undone."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ungarble._core import InputError
from ungarble.datasets.codecs.jpeg.coefficients import INVALID, Coding
from ungarble.datasets.codecs.jpeg.segments import PROGRESSIVE, START, find_end, read_header
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.faults.files.breaks import crosses_detail, weigh_step
from ungarble.diagnosis.faults.files.canvas import GOOD, WEAK, Run
from ungarble.diagnosis.faults.files.headers import correct_size, estimate_offsets, guess_header
from ungarble.diagnosis.faults.files.patches import (
    RETURNS_ADDED,
    RETURNS_LOST,
    Patch,
    Splice,
    apply_splices,
    list_places,
)
from ungarble.diagnosis.faults.files.placing import is_out_of_line
from ungarble.diagnosis.faults.files.progressive import drop_damaged_scans
from ungarble.diagnosis.faults.files.rebuilding import mark_lost
from ungarble.diagnosis.faults.files.scans import Scan, correct_scan
from ungarble.diagnosis.faults.files.structure import add_end, has_exif, is_valid, repair_structure
from ungarble.diagnosis.faults.files.thumbnails import follow_thumbnail, read_thumbnail

Siblings = Callable[[], Sequence[bytes]]
"""Fetches intact files that may have the same header."""

FEWEST_LINES = 6  # line feeds that all follow a CR. By chance, one in 256 does
LEAST_USED = 0.5  # of the decoded units must be placed, or the header is taken to be wrong
TRIES_IF_VALID = 10  # at placing a run. A sound picture with more breaks is a drawing
PLAIN_IN_DRAWING = 0.06  # of the units. Nine in ten calibration photographs have fewer
SURPLUS = 2.5  # times the usual bytes of the missing units, from which bytes were inserted

NO_CHECKSUM = "a JPEG has no checksum, so another bit may have been the wrong one"
ALIGNED = "the places and the colours of the blocks after each gap are estimated from their seams"
UNCHECKED = "a JPEG has no checksum, so other damage may remain"
NO_START = "its brightness and its colour cast are guessed"
NO_CONTRAST = "its contrast and its colour cast are guessed"
NO_TABLES = "its height, its contrast and its colour cast are guessed"


def diagnose_jpeg(data: bytes, siblings: Siblings) -> Patch | None:
    """Return the patch for a damaged JPEG, or None if it is sound or past repair."""
    if data.count(b"\n") == data.count(b"\r\n") >= FEWEST_LINES and not is_valid(data):
        plain = data.replace(b"\r\n", b"\n")
        if patch := Patch("", "") if is_valid(plain) else _diagnose(plain, siblings):
            return patch._replace(fault="file-text-mode", story=RETURNS_ADDED, has_returns=True)
    return _diagnose(data, siblings)


def _diagnose(data: bytes, siblings: Siblings) -> Patch | None:
    if is_valid(data):
        return _diagnose_valid(data) if find_end(data) else add_end(data)
    if patch := repair_structure(data):
        return patch
    try:
        if (header := read_header(data)).frame.marker == PROGRESSIVE and data.startswith(START):
            return drop_damaged_scans(data, header)
        scan = Scan.read(data)
    except InputError:
        return _replace_header(data, siblings)
    if (splice := correct_size(data, scan.canvas)) and is_valid(apply_splices(data, [splice])):
        return _describe_corrections([splice])._replace(fault="header")
    used = sum(run.stop - run.start for run in scan.runs)
    fits = used >= LEAST_USED * min(scan.canvas.count, scan.canvas.coding.count)
    if not (fits and data.startswith(START)):
        return _replace_header(data, siblings) or (
            _realign(scan) if data.startswith(START) else None
        )
    scan, splices = correct_scan(scan)
    if scan.is_whole and is_valid(scan.data):
        return _describe_corrections(splices)
    return _find_lost_start(scan, splices) or _realign(_consult_thumbnail(scan) or scan, splices)


def _diagnose_valid(data: bytes) -> Patch | None:
    """Look for errors after which the decoder fell back into step without losing count."""
    try:
        scan = Scan.read(data, tries=TRIES_IF_VALID)
    except InputError:  # it is of a kind whose coefficients are not read
        return None
    if len(scan.runs) < 2 or scan.runs[-1].stop < scan.canvas.count - scan.canvas.width:
        return None
    step = max(weigh_step(scan.canvas, run) for run in scan.joined[1:])
    # A caption's band or a collage has steps too, but those begin at a side of the picture.
    at_side = any(map(scan.canvas.ends_at_side, scan.runs[:-1]))
    breaks_rule = bool((scan.canvas.units.flags & INVALID).any())  # one that libjpeg lets pass
    log_odds = _estimate_step_odds(step, at_side, breaks_rule)
    if log_odds < thresholds.SUSPECTED or (at_side and len(scan.runs) > 2):
        return None
    # A drawing has steps of its own, but no detail that continues across them.
    has_detail = all(crosses_detail(scan.canvas, run) for run in scan.joined[1:])
    if not (has_detail or breaks_rule) and scan.canvas.plain.mean() > PLAIN_IN_DRAWING:
        return None
    corrected, splices = correct_scan(scan)
    if corrected.is_whole:
        return _describe_corrections(splices)._replace(evidence=log_odds)
    if at_side or not has_detail or min(run.fit for run in scan.runs) <= GOOD:
        return None
    patch = _realign(corrected, splices)
    return patch and patch._replace(evidence=min(log_odds, thresholds.SUSPECTED))


def _estimate_step_odds(step: float, at_side: bool, breaks_rule: bool) -> float:
    """Return the log-odds of damage for a file that decodes, from its most marked step."""
    if at_side and not breaks_rule:
        return min(step - thresholds.STEP_AT_SIDE, thresholds.SUSPECTED)
    return step - thresholds.STEP_IN_ROW + thresholds.BROKEN_RULE * breaks_rule


def _describe_corrections(splices: Sequence[Splice]) -> Patch:
    if all(start == stop for start, stop, _ in splices):
        return Patch("file-text-mode", RETURNS_LOST, tuple(splices), doubt=NO_CHECKSUM)
    places = list_places(f"{start:,}" for start, _, _ in sorted(splices))
    story = "a bit is flipped in byte" if len(splices) == 1 else "bits are flipped in bytes"
    return Patch("bit-error", f"{story} {places}", tuple(splices), doubt=NO_CHECKSUM)


def _realign(scan: Scan, splices: Sequence[Splice] = ()) -> Patch | None:
    """Describe a rebuilding from the intact runs, and name it after the longest gap."""
    if not (runs := scan.tabulate_runs()):
        return None
    breaks = sorted(scan.list_breaks(), key=lambda each: -_count_missing(scan, *each))
    gaps = sorted((scan.locate(*each), *_name_gap(scan, *each)) for each in breaks)
    fault = _name_gap(scan, *breaks[0])[0] if breaks else "lost-bytes"
    story = list_places(words for _, _, words in gaps) if gaps else "its markers are out of order"
    lost = float(mark_lost(scan.canvas.coding, np.array(runs)).mean())
    doubt = ALIGNED if len(runs) > 1 else "" if lost else UNCHECKED
    patch = Patch(fault, story, tuple(splices), lost=lost, doubt=doubt)
    return patch._replace(
        rebuilds=True, runs=runs, end=scan.find_trailer(), is_shaky=_is_shaky(scan)
    )


def _is_shaky(scan: Scan) -> bool:
    """Test whether the runs join too badly to be believed. One gap of a row or more may."""
    canvas, pairs = scan.canvas, itertools.pairwise(scan.runs)
    gaps = [after.place - before.end for before, after in pairs if after.fit < WEAK]
    overflows = canvas.ended and canvas.count - scan.runs[-1].stop > canvas.width / 2
    is_shredded = len(scan.runs) > 4 + canvas.coding.grid[0] / 3  # as under a wrong width
    return is_shredded or len(gaps) > 1 or any(overflows or gap < canvas.width / 2 for gap in gaps)


def _count_missing(scan: Scan, before: Run, after: Run | None) -> int:
    return (after.place if after else scan.canvas.coding.count) - before.end


def _name_gap(scan: Scan, before: Run, after: Run | None) -> tuple[str, str]:
    """Return the fault that a gap suggests, and a clause on it."""
    (start, stop), missing = scan.locate(before, after), _count_missing(scan, before, after)
    usual = np.median(np.diff(scan.canvas.units.starts)) / 8 * max(missing, 3)
    if not after and stop - start < usual / SURPLUS:
        return "truncated", f"the data end early, at byte {stop:,}"
    if stop - start > SURPLUS * usual:
        return "inserted-bytes", f"bytes {start:,} to {stop:,} do not belong to the picture"
    if stop - start < usual / SURPLUS:
        return "lost-bytes", f"bytes are missing near byte {start:,}"
    return "lost-bytes", f"bytes {start:,} to {stop:,} are wrong"


def _find_lost_start(scan: Scan, splices: Sequence[Splice]) -> Patch | None:
    """Test whether data that end too early have rather lost their start, as after a graft."""
    if not (scan.canvas.ended and scan.runs and is_out_of_line(scan.canvas, scan.runs[0])):
        return None
    story = "the start of the picture's data is missing, so the header may be another file's"
    headless = Scan.read(scan.data, has_start=False)
    patch = _realign(_consult_thumbnail(headless, has_start=False) or _level(headless), splices)
    return patch and patch._replace(fault="header", story=story, doubt=NO_START)


def _replace_header(data: bytes, siblings: Siblings) -> Patch | None:
    """Put a guessed header in place of all that precedes the intact data."""
    if not (guess := guess_header(data, siblings())):
        return None
    splices = [(0, guess.start, guess.coding.write_header().hex())]
    grafted = apply_splices(data, splices)
    story = (
        f"bytes 0 to {guess.start:,} are overwritten" if guess.start else "the header is missing"
    )
    try:
        scan = Scan.read(grafted, has_start=False)
    except InputError:  # the picture would be past the limits
        return None
    if guess.has_size and is_valid(grafted) and Scan.read(grafted).is_whole:
        return Patch("header", story, tuple(splices), doubt="the header is that of another file")
    shown = _consult_thumbnail(scan, False, data[: guess.start]) if guess.has_size else None
    patch = _realign(shown or _level(scan), splices)
    doubt = NO_START if guess.has_tables else NO_CONTRAST if guess.has_size else NO_TABLES
    # The old header may be better than the guess, and has metadata that would be lost.
    is_shaky = bool(patch and patch.is_shaky) or data.startswith(START) or has_exif(data)
    return patch and patch._replace(fault="header", story=story, doubt=doubt, is_shaky=is_shaky)


def _consult_thumbnail(scan: Scan, has_start: bool = True, header: bytes = b"") -> Scan | None:
    """Place and level the runs by the thumbnail in the file's header, or in another one."""
    header = header or scan.data[: scan.canvas.units.starts[0] // 8]
    if (shown := read_thumbnail(header, scan.canvas.coding)) is None or not scan.joined:
        return None
    runs = follow_thumbnail(scan.canvas, scan.joined, shown, has_start)
    return replace(scan, runs=runs) if runs else None


def _level(scan: Scan) -> Scan:
    """Give plausible DC values to a scan whose first unit is lost, unless restarts settle them."""
    coding: Coding = scan.canvas.coding
    if coding.interval or not scan.runs:
        return scan
    places = np.linspace(0, coding.count - 1, 4000).astype(int)
    known, units = scan.canvas.get_units(scan.runs, places)
    offsets = estimate_offsets(coding, units[known]) if known.any() else 0
    runs = [replace(run, offsets=tuple(np.add(run.offsets, offsets).tolist())) for run in scan.runs]
    return replace(scan, runs=runs)
