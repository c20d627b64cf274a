"""Find the images that a file name, or a name inside a file, refers to.

Names are compared by their stems, in any case and Unicode form. Where several images have one stem,
their folders decide. Every step takes time in proportion to the number of names.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from urllib.parse import unquote

from ungarble.datasets import codecs
from ungarble.datasets.annotations import MASK_WORDS, names_mask
from ungarble.datasets.origin import suffix_of

_PICTURE = r"images?|imgs?|rgb|sat|x|pixel_values|leftimg8bit|(?<=_)0000"
_ROLE = re.compile(
    rf"^(({MASK_WORDS}|{_PICTURE})([-_. ]|$))+|[-_. ](({MASK_WORDS})\d*([-_. ]\D*)?|{_PICTURE})$"
)
_PAGE = re.compile(r"#\d+$")
_LAST_WORD = re.compile(r"[-_. ]+[^-_. ]*$")
MOST_DIGITS = 12  # of a number that names an image
MOST_OWNERS = 8  # files that one mask or label file can serve; more means that names say nothing


def fold(name: str) -> str:
    """Reduce a name to one case, one Unicode form and one kind of slash."""
    if not name.isascii():
        with suppress(UnicodeError):  # a zip from macOS does not declare that its names are UTF-8
            name = name.encode("cp437").decode()
        name = unicodedata.normalize("NFKC", name)
    return name.casefold().replace("\\", "/")


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


@lru_cache(maxsize=1 << 12)
def _strip_roles(step: str) -> str:
    """Remove words such as "mask" and "image" from the ends of one step of a path."""
    return step if step.isdigit() else _ROLE.sub("", step)


def _find_stem(path: str) -> str:
    """Return the last step of a folded path that says more than a role."""
    stem = ""
    while path and not stem:
        path, _, step = path.rpartition("/")
        stem = _strip_roles(step)
    return stem


def _split_page(name: str) -> tuple[str, str]:
    page = _PAGE.search(name) if "#" in name else None
    return (name[: page.start()], page[0]) if page else (name, "")


def _remove_suffix(path: str) -> str:
    start, dot, end = path.rpartition(".")
    if dot and end in ("png", "jpg", "txt", "xml", "json"):  # the usual cases, without a search
        return start
    return path.removesuffix(suffix_of(path))


def stem_of(name: str) -> str:
    """Return what the name of an image shares with the names of its annotations."""
    path, page = _split_page(fold(name))
    return _find_stem(_remove_suffix(path)) + page


@lru_cache(maxsize=1 << 14)
def _describe_path(path: str) -> tuple[list[Hashable], ...]:
    """List the features of a path, from the most telling kind to the least."""
    steps = fold(path).split("/")
    return [path], [*enumerate(reversed(steps))], [*steps], re.findall(r"[^\W\d_]+|\d+", fold(path))


class Namesakes:
    """Images with one stem, indexed by the features of their paths."""

    def __init__(self, indices: Collection[int], names: Sequence[str]) -> None:
        self._indices, self._names = indices, names
        self._postings: dict[int, dict[Hashable, set[int]]] = {}

    @cached_property
    def _all(self) -> set[int]:
        return set(self._indices)

    def _index(self, level: int) -> dict[Hashable, set[int]]:
        if level not in self._postings:
            postings = self._postings[level] = defaultdict(set)
            for index in self._indices:
                for feature in _describe_path(folder_of(self._names[index]))[level]:
                    postings[feature].add(index)
        return self._postings[level]

    def find_nearest(self, folder: str) -> Collection[int]:
        """Narrow the images down by each feature that they share with a folder, rarest first.

        So `labels/val/7.txt` goes with `images/val/7.png`, and not with `images/train/7.png`.
        """
        if len(self._indices) < 2:
            return self._indices
        nearest = self._all
        for level, features in enumerate(_describe_path(folder)):
            postings = self._index(level)
            for having in sorted((postings[f] for f in features if f in postings), key=len):
                if len(having) < len(self._all):
                    nearest = having if nearest is self._all else nearest & having or nearest
                if len(nearest) == 1:
                    return nearest
        return nearest


class Directory:
    """The images of a source, looked up by name."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._namesakes: dict[str, Namesakes] = {}

    @cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        """Index every image under its stem, and a page under that of its file as well."""
        by_stem = defaultdict(list)
        for index, name in enumerate(self.names):
            by_stem[stem := stem_of(name)].append(index)
            if "#" in stem and (file := _split_page(stem))[1]:
                by_stem[file[0]].append(index)
        for stem in sorted(by_stem, key=len, reverse=True):
            self._join_longer_masks(stem, by_stem)
        return dict(by_stem)

    def _join_longer_masks(self, stem: str, by_stem: dict[str, list[int]]) -> None:
        """List masks such as `labels/a_L.png` and `a_mask_2.png` under the stem of `a.png`."""
        shorter = stem
        while (cut := _LAST_WORD.sub("", shorter)) not in (shorter, ""):
            if (shorter := _strip_roles(cut)) in by_stem:
                own, other = (self._count_fewest(by_stem[x]) for x in (stem, shorter))
                if own > other and "#" not in stem:
                    by_stem[shorter] += by_stem.pop(stem)
                return

    def _count_fewest(self, indices: Sequence[int]) -> int:
        """Count the mask words of the plainest path, among the first and last of some images."""
        some = (*indices[:MOST_OWNERS], *indices[-MOST_OWNERS:])
        return min(count_mask_words(self.names[index]) for index in some)

    def _split_masks(self, stem: str) -> tuple[list[int], list[int]]:
        """Part the images of one stem into pictures and masks, whose paths say so more often."""
        indices = self._by_stem[stem]
        if len(indices) < 2:
            return indices, []
        marks = [count_mask_words(self.names[index]) for index in indices]
        least = min(marks)
        pictures = [index for index, own in zip(indices, marks, strict=True) if own == least]
        return pictures, [index for index, own in zip(indices, marks, strict=True) if own > least]

    def _find(self, stem: str, folder: str) -> Collection[int]:
        if stem not in self._namesakes:
            self._namesakes[stem] = Namesakes(self._split_masks(stem)[0], self.names)
        return self._namesakes[stem].find_nearest(folder)

    def is_vague(self, indices: Collection[int]) -> bool:
        """Test whether a name fits too many files to mean any of them."""
        files: set[str] = set()
        for index in indices if len(indices) > MOST_OWNERS else ():
            files.add(_split_page(self.names[index])[0])
            if len(files) > MOST_OWNERS:
                return True
        return False

    def list_stems(self, indices: Iterable[int]) -> set[str]:
        """Return the stems under which some images are found."""
        stems = {stem_of(self.names[index]) for index in indices}
        stems |= {_split_page(stem)[0] for stem in stems}
        joined = [self.match_file(f"{stem}.png") for stem in stems if stem not in self._by_stem]
        return stems.union(filter(None, joined))

    def sample_namesakes(self, stem: str) -> list[int]:
        """Return a few of the pictures with one stem, from both ends of the source."""
        pictures = self._split_masks(stem)[0] if stem in self._by_stem else []
        return pictures[: MOST_OWNERS // 2] + pictures[MOST_OWNERS // 2 :][-MOST_OWNERS // 2 :]

    def match_file(self, name: str) -> str | None:
        """Return the stem of the images that a file is named after, if there are any.

        The name may add to theirs, as `a.png.xml` and `a_keypoints.json` do to `a.png`.
        """
        path = _remove_suffix(fold(name))
        while (stem := _find_stem(path)) not in self._by_stem:
            folder, slash, last = path.rpartition("/")
            if (shorter := _LAST_WORD.sub("", last)) in (last, ""):
                return None
            path = folder + slash + shorter
        return stem

    def find_owners(self, name: str) -> Collection[int]:
        """Return the images that a file is named after."""
        return () if (stem := self.match_file(name)) is None else self._find(stem, folder_of(name))

    def has_stem(self, reference: str) -> bool:
        return self._match_reference(reference) is not None

    def _match_reference(self, reference: str) -> str | None:
        spellings = [reference.strip(), unquote(reference.partition("?")[0])]
        if spellings[0].isdigit():  # a table of numbers has lost their leading zeros
            spellings += map(spellings[0].zfill, range(len(spellings[0]) + 1, MOST_DIGITS + 1))
        for spelling in spellings:
            # Without an image's suffix, a dot is part of the stem.
            stem = stem_of(spelling if codecs.is_image(spelling) else f"{spelling}.png")
            if stem in self._by_stem:
                return stem
        return None

    def resolve(self, reference: str, document: str) -> Collection[int]:
        """Return the images that a name inside a document refers to."""
        if (stem := self._match_reference(reference)) is None:
            return ()
        folder = folder_of(reference.replace("\\", "/")).removeprefix("./")
        found = self._find(stem, "/".join(filter(None, (folder_of(document), folder))))
        if len(found) > 1:  # `a.jpg` is not `a.png`, and `instances_val.json` names its split
            last = fold(reference).rpartition("/")[2]
            exact = [k for k in found if fold(self.names[k]).rpartition("/")[2] == last]
            found = Namesakes(exact or found, self.names).find_nearest(document)
        return found

    def list_unpaired(self) -> Iterator[int]:
        """Yield the images that are not the mask of another."""
        for stem in self._by_stem:
            yield from self._split_masks(stem)[0]

    def pair_masks(self, stems: Iterable[str]) -> dict[int, list[int]]:
        """Return the masks of each image with one of these stems.

        A PNG file beside a JPEG file of the same name is a mask too.
        """
        masks = defaultdict(list)
        for stem in filter(self._by_stem.__contains__, stems):
            pictures, named = self._split_masks(stem)
            for mask in named:
                if "#" not in stem and _split_page(self.names[mask])[1]:
                    continue  # a page is paired under its own stem
                owners = self._find(stem, folder_of(self.names[mask]))
                for owner in () if self.is_vague(owners) else owners:
                    masks[owner].append(mask)
            by_name = {self.names[index]: index for index in pictures if len(pictures) > 1}
            for name, index in by_name.items():
                if name.lower().endswith((".jpg", ".jpeg")):
                    beside = by_name.get(f"{name.rpartition('.')[0]}.png")
                    if beside is not None:
                        masks[index].append(beside)
        return dict(masks)


def excludes_namesake(annotation: str, owner: str, namesake: str) -> bool:
    """Test whether paths show that an annotation belongs to one image, and not to its namesake.

    It must lie beside that image, or name each folder in which the two images differ. So
    `labels/val` settles `images/val` against `images/train`, but `v2/labels` does not settle
    `v2/previews` against `images`.
    """
    if folder_of(annotation) == folder_of(owner):
        return True
    words = set(_describe_path(annotation)[-1])
    steps, others = (fold(name).split("/")[:-1] for name in (owner, namesake))
    differing = [step for step, other in zip(steps, others, strict=False) if step != other]
    named = all(words.intersection(_describe_path(step)[-1]) for step in differing)
    return len(steps) == len(others) and named


_count_in_step = lru_cache(maxsize=1 << 14)(names_mask)


def count_mask_words(name: str) -> int:
    """Count the words of a path that mark a mask. Folders and file names recur, and are cached."""
    folder, _, last = name.rpartition("/")
    return _count_in_step(folder) + _count_in_step(last)
