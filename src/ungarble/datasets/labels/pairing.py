"""Pair images with their masks and labels, by their names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ungarble.datasets.annotations import MASK_WORDS, names_mask
from ungarble.datasets.origin import suffix_of

_PICTURE = r"images?|imgs?|rgb|x|pixel_values|leftimg8bit|(?<=_)0000"
_ROLE = re.compile(
    rf"^(({MASK_WORDS}|{_PICTURE})([-_. ]|$))+|[-_. ](({MASK_WORDS})\d*([-_. ]\D*)?|{_PICTURE})$",
    re.IGNORECASE,
)


def stem_of(name: str) -> str:
    """What an image's name shares with those of its annotations: its last step that says more
    than a role, and any number of a page."""
    path, mark, page = name.rpartition("#") if re.search(r"#\d+$", name) else (name, "", "")
    steps = re.split(r"[/\\]", path.removesuffix(suffix_of(path)))
    stems = (_ROLE.sub("", step) or step * step.isdigit() for step in reversed(steps))
    return next(filter(None, stems), "") + mark + page


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", name.lower().removesuffix(suffix_of(name))))


def nearest(name: str, candidates: Sequence[int], names: Sequence[str]) -> list[int]:
    """Of images with one stem, those whose paths have most in common with a name. So a label in
    `val` is not taken for that of an image in `train`."""
    if len(candidates) < 2:
        return list(candidates)
    shared = [len(_words(name) & _words(names[index])) for index in candidates]
    return [index for index, count in zip(candidates, shared, strict=True) if count == max(shared)]


def masks_among(names: Sequence[str]) -> dict[int, list[int]]:
    """The masks of each image that has some.

    Of the images with one stem, those whose paths say so more often than the others' are masks.
    So is a PNG file beside a JPEG file.
    """
    alike, masks = defaultdict(list), defaultdict(list)
    if all(map(str.isdigit, names)):  # as those of one array are, which may be millions
        return {}
    for index, name in enumerate(names):
        alike[stem_of(name)].append(index)
    for indices in (each for each in alike.values() if len(each) > 1):
        marks = {index: names_mask(names[index]) for index in indices}
        images = [index for index in indices if marks[index] == min(marks.values())]
        for index in (index for index in indices if index not in images):
            for image in nearest(names[index], images, names):
                masks[image].append(index)
    places = {name: index for index, name in enumerate(names)}
    for name, index in places.items():
        mask = places.get(re.sub(r"\.jpe?g$", ".png", name, flags=re.IGNORECASE), index)
        if mask != index:
            masks[index].append(mask)
    return dict(masks)
