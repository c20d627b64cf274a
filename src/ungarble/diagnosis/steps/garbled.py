"""Propose the images that look garbled though nothing explains them, and say where and how."""

from collections.abc import Iterator, Sequence

import numpy as np

from ungarble._core import Array
from ungarble.datasets import Batch, Source, chunked, readable
from ungarble.diagnosis import thresholds
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.evidence.damage_map import APPEARANCES, locate_damage, map_damage
from ungarble.diagnosis.evidence.detector import detect
from ungarble.diagnosis.findings.damage import DAMAGE
from ungarble.diagnosis.registry import registered
from ungarble.diagnosis.steps.score import Scores
from ungarble.diagnosis.steps.shots import extend_over_shots
from ungarble.diagnosis.suspicion import present_evident_views
from ungarble.execution.workers import Chunk, Workers

MANY = 4  # images like noise, above which they are judged together
UNSOLVED = (
    "these seem to share one pixel order, but no picture emerges from them: they are too few, or "
    "they never were pictures"
)
ONE_NOISY = "this is noise or a scrambled picture, and one image cannot reveal a permutation"
NOISY = "these are noise, or are scrambled with too few images for each permutation"
UNKNOWN = "the picture looks garbled, but no known fault explains it"

MAPPED = np.dtype([("index", "i8"), ("log_odds", "f4"), ("damage", DAMAGE)])


def find_garbled(
    scores: Scores, unexplained: Array, related: Sequence[Array], workers: Workers
) -> Iterator[Candidate]:
    """Propose those marked `unexplained` that the map calls damaged, split by their structure."""

    def propose(members: Array, oddity: str, remark: str) -> Candidate:
        typical = float(np.median(log_odds[members])) if len(members) else 0
        damage = _list_damage(scores, members, mapped, workers) if oddity == "unknown" else None
        return Candidate(members, "garbling", typical, oddity=oddity, remark=remark, damage=damage)

    log_odds = np.where(unexplained, scores.log_odds, -np.inf)
    noise = unexplained & (scores.rows["disorder"] > thresholds.NOISE)
    # The map may clear a suspect that has structure. Noise has none to tell a texture by.
    mapped = _map_images(scores, np.flatnonzero((log_odds > thresholds.GARBLED) & ~noise), workers)
    log_odds[mapped["index"]] = mapped["log_odds"]
    garbled = log_odds >= _find_least_reported(log_odds, int(scores.examined.sum()))
    garbled = unexplained & extend_over_shots(scores, garbled)
    # One small image of noise passes for a texture. Many, which are mostly suspect, do not.
    noise &= garbled | (
        noise.sum() > MANY and np.median(scores.log_odds[noise]) > thresholds.NOISY_SET
    )
    yield propose(np.flatnonzero(garbled & ~noise), "unknown", UNKNOWN)
    for kin in related:
        if len(members := np.sort(kin[noise[kin]])) > 2:
            noise[members] = False
            yield propose(members, "unsolved", UNSOLVED)
    yield propose(np.flatnonzero(noise), "noise", ONE_NOISY if noise.sum() == 1 else NOISY)


def _find_least_reported(log_odds: Array, examined: int) -> float:
    """Return the lowest log-odds that are enough, given how many images have as much or more.

    Every image had its chance to look garbled, so a share may count for less than in a search.
    """
    log_odds = -np.sort(-log_odds[log_odds > thresholds.GARBLED])
    shares = (np.arange(len(log_odds)) + 1) / max(examined, 1)
    needed = thresholds.GARBLED - thresholds.RARITY * np.log(shares.clip(thresholds.RAREST / 10))
    return float(log_odds[log_odds > needed].min(initial=np.inf))


def _list_damage(scores: Scores, members: Array, mapped: Array, workers: Workers) -> Array:
    """Return each member's record. Only frames that joined with their shot need mapping."""
    rest = _map_images(scores, np.setdiff1d(members, mapped["index"]), workers)
    rows = np.concatenate([mapped[np.isin(mapped["index"], members)], rest])
    return rows["damage"][np.argsort(rows["index"])]


def _map_images(scores: Scores, indices: Array, workers: Workers) -> Array:
    """Read some images again, and return a row of MAPPED for each."""
    chunks = chunked(scores.source, indices)
    parts = workers.map(_map_chunk, scores.source, chunks, "Locating damage") if chunks else ()
    return np.concatenate([np.zeros(0, MAPPED), *parts])


def _map_chunk(source: Source, chunk: Chunk) -> Array:
    """Map each image. One that a family knows for a clean look-alike gets no odds of damage."""
    found = []
    for batch in readable(source, chunk):
        excused = np.any([fault.excuses(batch.images) for fault in registered()], axis=0)
        wholes = (each[:2] for each in present_evident_views(_hide_clear(batch)) if each[2])
        for rows, shown in wholes:
            seen, size = map_damage(shown, detection := detect(shown)), shown.shape[1:3]
            # Where the detector is the surer, its odds count for half. That found 2% more of the
            # damaged calibration pictures, for 0.2% more of the clean ones.
            log_odds = np.maximum(seen.log_odds, (seen.log_odds + detection.log_odds) / 2)
            log_odds[excused[rows]] = -np.inf
            for k, index in enumerate(batch.indices[rows].tolist()):
                top, left, bottom, right = box = locate_damage(seen.cells[k], size)
                share = (bottom - top) * (right - left) / (size[0] * size[1])
                damage = (APPEARANCES[seen.appearances[k].argmax()], box, share)
                found.append((index, log_odds[k], damage))
    return np.array(found, MAPPED)


def _hide_clear(batch: Batch) -> Array:
    """Multiply colours by their alpha, since editors leave junk under transparent pixels.

    An image that is nowhere half opaque may hold something else in that channel, and is kept.
    """
    images = batch.images
    if images.dtype != np.uint8 or images.shape[3] not in (2, 4) or batch.cmyk:
        return images
    alpha = images[..., -1:]
    weights = np.where(alpha.max(axis=(1, 2), keepdims=True) > 127, alpha, 255).astype(np.uint16)
    return np.concatenate([(images[..., :-1] * weights // 255).astype(np.uint8), alpha], axis=3)
