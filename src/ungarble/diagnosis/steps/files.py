"""Propose repairs for the files that cannot be decoded, and for JPEG files that look damaged."""

import itertools
import posixpath
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Source, chunked, codecs
from ungarble.datasets.codecs import BMP_SUFFIXES, JPEG_SUFFIXES
from ungarble.datasets.files import load_file
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import MOSTLY_LOST, Candidate
from ungarble.diagnosis.decision import MAY_BE_WRONG
from ungarble.diagnosis.evidence.damage_map import estimate_garbling
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.faults.files.damage import FileDamage, run_patch
from ungarble.diagnosis.faults.files.patches import Patch, digest_file
from ungarble.diagnosis.hypothesis import Hypothesis
from ungarble.diagnosis.steps.score import Scores
from ungarble.execution.workers import Chunk, Workers
from ungarble.transforms.protocol import KINDS

SIBLINGS = 8  # intact files of a folder, whose headers are tried
NEARBY = 200  # files on each side of a damaged one, among which those are sought
FEW = 8  # images of a set, up to which each JPEG is checked
EFFORT = 4_000_000  # samples of those, after the first
LARGEST = 1 << 27  # bytes of a file that is searched


def find_damaged_files(
    scores: Scores, like: Sequence[bytes], workers: Workers
) -> Iterator[Candidate]:
    """Propose a group for each kind of damage. `like` are intact files that the user has named."""
    source = scores.source
    if not hasattr(source, "load_file"):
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
        alike.setdefault((*key, patch.evidence >= thresholds.APPLIED), {})[index] = patch
    yield from map(_propose, alike.values())


def _choose_suspects(scores: Scores) -> Array:
    """Choose the images that look damaged or have a step, and the lossy ones of a small set."""
    rows, few = scores.rows, scores.examined.sum() <= FEW
    least = np.where(rows["lossy"], thresholds.SEARCHED_FILE, thresholds.GARBLED)
    marked = (scores.log_odds > least) | (rows["block_step"] > thresholds.BLOCK_STEP)
    if few:
        costs = scores.shapes(np.arange(len(rows))).prod(axis=1) * rows["lossy"]
        marked |= rows["lossy"] & (costs.cumsum() - costs < EFFORT)
    indices, names = np.flatnonzero(marked & scores.examined), scores.source.names
    # A lossless file that decodes can only have a wrong header, and only if it is a BMP.
    kept = [rows["lossy"][k] or names[k].lower().endswith(BMP_SUFFIXES) for k in indices.tolist()]
    return indices[np.array(kept, bool)]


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
        min(patch.evidence for patch in patches),
        Hypothesis(kind(patches), doubt=first.doubt),
        caveat=_find_caveat(first),
    )


def _diagnose_chunk(
    like: Sequence[bytes], intact: Array, source: Source, chunk: Chunk
) -> list[tuple[int, Patch]]:
    """Return the patches that make a file decode. `intact` has a bit for each image."""
    found = []
    for index in np.asarray(chunk).tolist():
        try:
            if not (data := load_file(source, index)) or len(data) > LARGEST:
                continue
            siblings = partial(_load_siblings, like, intact, source, index)
            patch = _diagnose_file(source.names[index], data, siblings)
            if patch and _is_helpful(patch, data):
                found.append((index, patch._replace(digest=digest_file(data))))
        except (OSError, InputError, struct.error):  # the last from a broken index of pictures
            continue  # the file stays among those that could not be examined
    return found


def _is_helpful(patch: Patch, data: bytes) -> bool:
    """Test whether a patch makes a file decode, and if it did so before, leaves a sound picture.

    A garbled picture has steps of its own, which some flipped bit may happen to level.
    """
    if not (pictures := list(codecs.decode(run_patch(patch, data)))) or patch.evidence == np.inf:
        return bool(pictures)
    images = np.atleast_3d(pictures[0].pixels)[None]
    return bool(estimate_garbling(images, detect(images))[0] < thresholds.GARBLED)


def _diagnose_file(name: str, data: bytes, siblings: Callable[[], list[bytes]]) -> Patch | None:
    """Ask the format that a file begins like, or else the one that its name claims."""
    from ungarble.diagnosis.faults.files import bmp, jpeg, png  # sound files need none of them

    name = "" if codecs.has_signature(data) else name.lower()
    if png.is_png(data):
        return png.diagnose_png(data)
    if data.startswith(b"\xff\xd8") or name.endswith(JPEG_SUFFIXES):
        return jpeg.diagnose_jpeg(data, siblings)
    return bmp.diagnose_bmp(data) if data.startswith(b"BM") or name.endswith(BMP_SUFFIXES) else None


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
