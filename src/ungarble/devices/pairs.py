"""Before and after images, matched up."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Images
from ungarble.datasets.collections import Collection, collect


@dataclass(frozen=True)
class Pairs:
    """Images are (height, width, channels), and may differ in size."""

    names: list[str]
    before: Sequence[Array]
    after: Sequence[Array]
    axes: str = ""  # in which the after images were stored
    orientations: Sequence[int] = ()  # the EXIF tags of the before images, if any has one

    def only(self, places: Sequence[int] | Array) -> "Pairs":
        before, after = ([side[k] for k in places] for side in (self.before, self.after))
        return Pairs([self.names[k] for k in places], before, after, self.axes)

    @cached_property
    def stacks(self) -> tuple[Array, Array] | None:
        """Both sides as arrays, if each has one shape, and the two the same channels."""
        shapes = {(x.shape, y.shape) for x, y in zip(self.before, self.after, strict=True)}
        if len(shapes) > 1 or self.before[0].shape[2] != self.after[0].shape[2]:
            return None
        return np.stack(self.before), np.stack(self.after)


def gather(before: Images, after: Images) -> tuple[Collection, Collection]:
    """Both sides. An array in a folder is one image, and so is one that answers a single image."""
    old = collect(before, _is_folder(before))
    new = collect(after, _is_folder(after) or len(old.names) == 1)
    listed = isinstance(after, list | tuple) and len(after) == len(new.names)
    if listed and len(getattr(after[0], "shape", ())) == 4:  # type: ignore[index]
        new = replace(new, axes=f"n{new.axes}")  # each is a batch of one
    return old, new


def _is_folder(images: Images) -> bool:
    return isinstance(images, str | os.PathLike) and Path(images).is_dir()


def _stems(images: Collection) -> list[str]:
    """An array of one image may have an axis that counts it, which adds to its name."""
    names = [
        re.sub(r"(?<=\.np[yz])/0$", "", name) if "n" in images.axes else name
        for name in images.names
    ]
    return [str(PurePosixPath(name).with_suffix("")) for name in names]


def matched(before: Collection, after: Collection) -> Pairs:
    """Files are matched by name, whatever their suffixes, and the images of arrays by place."""
    one, other = (each.origin.address or "images" for each in (before, after))
    keys = [_stems(before), _stems(after)]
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
        unread = [
            f"; {each.name}: {each.reason}"
            for each in (*before.skipped, *after.skipped)
            if each.unreadable or "NaN" in each.reason
        ]
        problem = f"{counts} (no partner: {listed}{''.join(unread[:1])})"
        raise InputError(f"cannot pair {one} with {other}: {problem}")
    places = {key: row for row, key in enumerate(keys[1])}
    results = [after.images[places[key]] for key in keys[0]]
    return check_types(Pairs(before.names, before.images, results, after.axes, _tags(before)))


def _tags(images: Collection) -> list[int]:
    return images.orientations if set(images.orientations) - {1} else []


def check_types(pairs: Pairs) -> Pairs:
    """Return the pairs if each side has one type. Bits count as black and white."""
    sides = []
    for side, images in (("before", pairs.before), ("after", pairs.after)):
        if other := next((k for k, x in enumerate(images) if x.dtype != images[0].dtype), None):
            types = " and ".join(f"{images[k].dtype} in {pairs.names[k]}" for k in (0, other))
            raise InputError(f"the {side} images must have one type, but it is {types}")
        sides.append([x * np.uint8(255) if x.dtype == bool else x for x in images])
    return replace(pairs, before=sides[0], after=sides[1])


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
        pairs[device] = check_types(
            Pairs([images.names[row] for row in rows], list(before), list(after))
        )
    return pairs


def look_misordered(pairs: Pairs) -> bool:
    """Whether the two sides are spread alike in brightness, and yet not pair by pair."""
    old, new = (
        np.array([x.mean(dtype=float) for x in side]) for side in (pairs.before, pairs.after)
    )
    if len(old) < 8 or not (old.std() and new.std()):
        return False
    paired, ranked = np.corrcoef(old, new)[0, 1], np.corrcoef(np.sort(old), np.sort(new))[0, 1]
    spreads = new.std() / abs(new.mean() + 1e-12) / (old.std() / abs(old.mean() + 1e-12))
    return bool(ranked > 1 - 0.2 / len(old) and abs(paired) < 0.6 and 0.7 < spreads < 1.4)
