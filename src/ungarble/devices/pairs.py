"""Before and after images, matched up."""

from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.collections import Collection


@dataclass(frozen=True)
class Pairs:
    names: list[str]
    before: Array
    after: Array

    def only(self, mask: Array) -> "Pairs":
        return Pairs(np.array(self.names)[mask].tolist(), self.before[mask], self.after[mask])


def matched(before: Collection, after: Collection) -> Pairs:
    """Files are matched by name, whatever their suffixes, and the images of arrays by place."""
    one, other = (each.origin.address or "images" for each in (before, after))
    keys = [[str(PurePosixPath(name).with_suffix("")) for name in c.names] for c in (before, after)]
    if any(len(set(each)) < len(each) for each in keys):
        keys = [before.names, after.names]
    numbered = any(all(name.isdigit() for name in each.names) for each in (before, after))
    if len(before.names) == len(after.names) and (numbered or len(before.names) == 1):
        keys[1] = keys[0]
    if set(keys[0]) != set(keys[1]):
        lone = [
            name
            for side, mine, theirs in (
                (before, keys[0], set(keys[1])),
                (after, keys[1], set(keys[0])),
            )
            for name, key in zip(side.names, mine, strict=True)
            if key not in theirs
        ]
        listed = ", ".join(lone[:4]) + ", ..." * (len(lone) > 4)
        counts = f"{len(before.names)} images against {len(after.names)}"
        raise InputError(f"cannot pair {one} with {other}: {counts} (no partner: {listed})")
    places = {key: row for row, key in enumerate(keys[1])}
    return Pairs(before.names, before.stacked(), after.stacked([places[key] for key in keys[0]]))


def side_by_side(images: Collection) -> dict[str, Pairs]:
    """The pairs of each subfolder, with the before image on the left of the after image."""
    pairs = {}
    for device, rows in images.by_label().items():
        stack = images.stacked(rows)
        if stack.shape[2] % 2:
            raise InputError(
                f"{images.names[rows[0]]} is {stack.shape[2]} wide, which has no halves"
            )
        before, after = (half.copy() for half in np.split(stack, 2, axis=2))
        pairs[device] = Pairs([images.names[row] for row in rows], before, after)
    return pairs


def look_misordered(pairs: Pairs) -> bool:
    """Whether the two sides are spread alike in brightness, and yet not pair by pair."""
    old, new = (each.mean(axis=(1, 2, 3), dtype=np.float64) for each in (pairs.before, pairs.after))
    if len(old) < 8 or not (old.std() and new.std()):
        return False
    paired, ranked = np.corrcoef(old, new)[0, 1], np.corrcoef(np.sort(old), np.sort(new))[0, 1]
    spreads = new.std() / abs(new.mean() + 1e-12) / (old.std() / abs(old.mean() + 1e-12))
    return bool(ranked > 0.98 and abs(paired) < 0.6 and 0.7 < spreads < 1.4)
