"""Where damage that has no repair lies, what it looks like, and what to try next."""

from collections import Counter
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.damage_map import Appearance

DAMAGE = np.dtype(
    [
        ("appearance", "U16"),
        ("region", "i4", 4),  # top, left, bottom and right, in the image as it is stored
        ("share", "f4"),  # of the image, that the region covers
    ]
)
"""The record of one garbled image."""

WHOLE = 0.85  # the share from which a region is called the whole picture
NEXT_STEPS: dict[Appearance, str] = {
    "sheared rows": "check the width and the stride with which the buffer was read, or scan the "
    "buffer itself with --raw",
    "misplaced blocks": "check each reshape and any tiling or scrambling, and whether the file was "
    "copied whole",
    "wrong values": "check each cast, scaling and colour conversion before the picture was saved",
    "missing data": "compare the file's size with its source, and copy or download it again",
    "scrambled pixels": "check the pixel format and the type, or scan the buffer itself with --raw",
}


def _count_appearances(damage: Array) -> list[tuple[Appearance, int]]:
    """Count the images of a group that have each appearance, the commonest first."""
    return Counter(damage["appearance"].tolist()).most_common()


def describe_region(record: Any) -> str:
    """Say where one image is garbled."""
    top, left, bottom, right = record["region"].tolist()
    if record["share"] >= WHOLE:
        return "all over"
    return f"in about rows {top} to {bottom - 1} and columns {left} to {right - 1}"


def describe_damage(damage: Array) -> list[str]:
    """Return clauses on a group's appearance and place, and on the next thing to try."""
    if not len(damage):
        return []
    counts = _count_appearances(damage)
    looks = ", ".join(f"{name} in {count:,}" for name, count in counts)
    places = {*map(describe_region, damage[:: len(damage) // 100 + 1])}
    place = places.pop() if len(places) == 1 else "in places that the report shows"
    advice = f"as a next step, {NEXT_STEPS[counts[0][0]]}"
    return [f"it looks like {looks if counts[1:] else counts[0][0]}, {place}", advice]


def summarise_damage(damage: Array) -> dict[str, Any] | None:
    """Return a group's entry under `damage` in JSON, with a row for each image."""
    if not len(damage):
        return None
    return {
        "next_step": NEXT_STEPS[_count_appearances(damage)[0][0]],
        "appearances": damage["appearance"].tolist(),
        "regions": damage["region"].tolist(),
        "shares": damage["share"].astype(float).round(3).tolist(),
    }


def read_damage(entry: dict[str, Any] | None) -> Array:
    """Rebuild the records from such an entry."""
    columns = [entry[key] for key in ("appearances", "regions", "shares")] if entry else []
    return np.array(list(zip(*columns, strict=True)), DAMAGE)
