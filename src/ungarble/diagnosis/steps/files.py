"""Propose repairs for the files that cannot be decoded, and for JPEG files that look damaged."""

import itertools
import posixpath
import struct
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Source, chunked, codecs
from ungarble.datasets.files import load_file
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import MOSTLY_LOST, Candidate
from ungarble.diagnosis.decision import MAY_BE_WRONG
from ungarble.diagnosis.faults.files.damage import FileDamage, run_patch
from ungarble.diagnosis.faults.files.patches import Patch, digest_file
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms.protocol import KINDS

SIBLINGS = 8  # intact files of a folder, whose headers are tried
NEARBY = 200  # files on each side of a damaged one, among which those are sought
EFFORT, LEAST_EFFORT = 4_000_000, 500_000  # samples of files that look clean: in all, and of each
LARGEST = 1 << 27  # bytes of a file that is searched
JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo")


def find_damaged_files(
    scores: Scores, like: Sequence[bytes], workers: Workers
) -> Iterator[Candidate]:
    """Propose a group for each kind of damage. `like` are intact files that the user has named."""
    source = scores.source
    if not source.encoded:
        return
    unreadable = {each.name for each in scores.skipped if each.unreadable}
    skipped = np.flatnonzero(~scores.examined).tolist() if unreadable else []
    broken = np.array([k for k in skipped if source.names[k] in unreadable], int)
    if not (chunks := chunked(source, np.union1d(broken, _choose_suspects(scores)))):
        return
    step = partial(_diagnose_chunk, like, np.packbits(scores.examined))
    alike: dict[object, dict[int, Patch]] = {}
    for index, patch in itertools.chain(*workers.map(step, source, chunks, "Repairing files")):
        key = (patch.fault, patch.has_returns, patch.doubt, bool(patch.lost), _find_caveat(patch))
        alike.setdefault((*key, _estimate_odds(patch) > thresholds.APPLIED), {})[index] = patch
    yield from map(_propose, alike.values())


def _choose_suspects(scores: Scores) -> Array:
    """Choose the lossy images that look damaged, and the next in order that are worth the work."""
    lossy = np.flatnonzero(scores.rows["lossy"] & scores.examined)
    lossy = lossy[np.argsort(-scores.log_odds[lossy], kind="stable")]
    costs = scores.shapes(lossy).prod(axis=1).clip(LEAST_EFFORT)
    is_affordable = costs.cumsum() - costs < EFFORT
    return lossy[is_affordable | (scores.log_odds[lossy] > thresholds.SEARCHED_FILE)]


def _estimate_odds(patch: Patch) -> float:
    """Return the log-odds of damage. A file that breaks no rule of its format may be as meant."""
    if np.isinf(patch.evidence):
        return np.inf
    is_proven = not patch.rebuilds and patch.evidence > thresholds.SURELY_BROKEN_SCAN
    return thresholds.APPLIED + 1 if is_proven else thresholds.SUSPECTED


def _find_caveat(patch: Patch) -> str:
    if patch.lost > thresholds.MOST_INVENTED:
        return MOSTLY_LOST
    return MAY_BE_WRONG if patch.is_shaky else ""


def _propose(members: dict[int, Patch]) -> Candidate:
    first, *_ = patches = tuple(members.values())
    kind = KINDS[first.fault]
    assert issubclass(kind, FileDamage)
    return Candidate(
        np.array(list(members)),
        "file",
        min(map(_estimate_odds, patches)),
        Hypothesis(kind(patches), doubt=first.doubt),
        caveat=_find_caveat(first),
    )


def _diagnose_chunk(
    like: Sequence[bytes], intact: Array, source: Source, chunk: Chunk
) -> list[tuple[int, Patch]]:
    """Return the patches that make a file decode. `intact` has a bit for each image."""
    from ungarble.diagnosis.faults.files import jpeg, png  # a scan of sound files needs neither

    found = []
    for index in np.asarray(chunk).tolist():
        try:
            if not (data := load_file(source, index)) or len(data) > LARGEST:
                continue
            patch = None
            if png.is_png(data):
                patch = png.diagnose_png(data)
            elif data.startswith(b"\xff\xd8") or _has_lost_signature(source.names[index], data):
                patch = jpeg.diagnose_jpeg(
                    data, partial(_load_siblings, like, intact, source, index)
                )
            if patch and list(codecs.decode(run_patch(patch, data))):
                found.append((index, patch._replace(digest=digest_file(data))))
        except (OSError, InputError, struct.error):  # the last from a broken index of pictures
            continue  # the file stays among those that could not be examined
    return found


def _has_lost_signature(name: str, data: bytes) -> bool:
    return name.lower().endswith(JPEG_SUFFIXES) and not codecs.has_signature(data)


def _load_siblings(like: Sequence[bytes], intact: Array, source: Source, index: int) -> list[bytes]:
    """Load the user's examples, and the nearest intact JPEG files of the same folder."""
    names, marks = source.names, np.unpackbits(intact)
    near = sorted(
        range(max(index - NEARBY, 0), min(index + NEARBY, len(names))), key=lambda k: abs(k - index)
    )
    folder = posixpath.dirname(names[index])
    own = (k for k in near if marks[k] and posixpath.dirname(names[k]) == folder)
    jpegs = (k for k in own if names[k].lower().endswith(JPEG_SUFFIXES))
    files = (load_file(source, k) for k in itertools.islice(jpegs, SIBLINGS))
    return [*like, *filter(None, files)]
