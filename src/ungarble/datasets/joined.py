"""Several sources as one: a folder's loose image files, and the containers that lie in it."""

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ungarble.datasets.files import load_file
from ungarble.datasets.names import names_of
from ungarble.datasets.origin import Origin, inside
from ungarble.datasets.source import Batch, Edit, Outcome, Skipped, Source, save_copy


class JoinedSource:
    """An image's name is its container's path, and then its name in there."""

    def __init__(
        self, origin: Origin, parts: Sequence[tuple[str, Source]], opened: Sequence[Skipped] = ()
    ) -> None:
        """`opened` says better than the parts do why some of their files hold no images."""
        self.origin, self._parts = origin, parts
        self._starts = np.cumsum([0, *(len(part.names) for _, part in self._parts)]).tolist()
        self.names = names_of(range(self._starts[-1]), self._name)
        self.blocks = [
            block.moved(start)
            for start, (_, part) in zip(self._starts, self._parts, strict=False)
            for block in part.blocks
        ]
        self.masks: Mapping[int, Sequence[int]] = {}
        self.encoded = any(part.encoded and part.names for _, part in self._parts)
        reasons = {each.name: each for each in opened}
        others = (_within(path, each) for path, part in parts for each in part.others)
        self.others = [reasons.get(each.name, each) for each in others]
        self.forms = {
            inside(path, key): form
            for path, part in self._parts
            for key, form in part.forms.items()
        }
        self.chunks = [
            range(start + chunk.start, start + chunk.stop)
            for start, (_, part) in zip(self._starts, self._parts, strict=False)
            for chunk in part.chunks
        ]

    def list_parts(self) -> Iterator[tuple[str, int, Source]]:
        """Yield the path of each part, the index of its first image, and the part."""
        for start, (path, part) in zip(self._starts, self._parts, strict=False):
            yield path, start, part

    def _name(self, index: int) -> str:
        path, part = self._parts[number := bisect.bisect(self._starts, index) - 1]
        return _named(path, part, part.names[index - self._starts[number]])

    def load_file(self, index: int) -> bytes | None:
        _, part = self._parts[number := bisect.bisect(self._starts, index) - 1]
        return load_file(part, index - self._starts[number])

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        numbers = np.searchsorted(self._starts, indices, "right") - 1
        for number in np.unique(numbers).tolist():
            (path, part), start = self._parts[number], self._starts[number]
            for item in part.read((np.asarray(indices)[numbers == number] - start).tolist()):
                if isinstance(item, Skipped):
                    yield replace(item, name=_named(path, part, item.name))
                else:
                    yield replace(item, indices=item.indices + start)

    def _edits(self, edit: Edit) -> Iterator[tuple[str, Source, int, Edit]]:
        names = sorted(edit.files)
        for path, start, part in self.list_parts():
            own = edit.part(start, len(part.names))
            if path:  # "0" is the character after "/"
                inner = names[bisect.bisect(names, f"{path}/") : bisect.bisect(names, f"{path}0")]
                own = replace(own, files={n[len(path) + 1 :]: edit.files[n] for n in inner})
            yield path, part, start, own

    def edited(self, edit: Edit) -> list[Any]:
        copies = (_as_list(part, part.edited(own)) for _, part, _, own in self._edits(edit))
        return list(itertools.chain.from_iterable(copies))

    def save(self, target: Path, edit: Edit) -> Outcome:
        outcome = Outcome()
        # The loose files go last, since their folders may end up read-only.
        for path, part, start, own in reversed([*self._edits(edit)]):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            mishaps = save_copy(part, target / path, own)
            skipped = [_within(path, each) for each in mishaps.skipped]
            outcome.include(replace(mishaps, skipped=skipped), start)
        return outcome


def walk_parts(source: Source) -> Iterator[tuple[str, int, Source]]:
    """Yield the innermost parts of any source, as `JoinedSource.list_parts` does."""
    if not isinstance(source, JoinedSource):
        yield "", 0, source
        return
    for path, start, part in source.list_parts():
        for inner_path, offset, inner in walk_parts(part):
            yield inside(path, inner_path), start + offset, inner


def _named(path: str, part: Source, name: str) -> str:
    """A video or a volume names its frames after its file, as pages are named."""
    if name.startswith(f"{path}#") and path:
        return name
    return path if path and _is_one_image(part) else inside(path, name)


def _within(path: str, skipped: Skipped) -> Skipped:
    return replace(skipped, name=inside(path, skipped.name))


def _is_one_image(part: Source) -> bool:
    return [form.batch_axis for form in part.forms.values()] == [None]


def _as_list(part: Source, images: Any) -> list[Any]:
    if isinstance(images, list):
        return images
    (form,) = part.forms.values()
    return list(form.to_rows(images))
