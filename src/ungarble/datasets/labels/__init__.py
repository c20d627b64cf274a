"""Find the masks and labels of images, and move labels with their images.

`search` decides which files and columns annotate which images, by the rules of `pairing`,
`mentions` and `coordinates`. `formats` moves the kinds that are understood, by way of `geometry`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ungarble._core import Array, InputError
from ungarble.datasets.labels.columns import find_columns
from ungarble.datasets.labels.documents import Document, rewrite_archives
from ungarble.datasets.labels.geometry import Movement
from ungarble.datasets.labels.pairing import Directory, excludes_namesake, stem_of
from ungarble.datasets.labels.search import Attachment, Search
from ungarble.datasets.source import CannotKeep, Source

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError)


@dataclass
class MovedLabels:
    """The labels of a source after some images have moved."""

    files: dict[str, bytes] = field(default_factory=dict)  # for `Edit.files`
    cells: dict[int, dict[str, Any]] = field(default_factory=dict)  # for `Edit.cells`
    names: list[str] = field(default_factory=list)  # of the documents that changed
    declined: dict[int, str] = field(default_factory=dict)  # why these images must stay


class Annotations:
    """The masks and labels of some images of a source, by their indices.

    Other images with the same stems may be listed too.

    Attributes:
        masks: For each of those images that has masks, their indices.
        labels: For each that has labels, the name of one file that holds some.
        described: Those images, and the ones of which a file states only the size.
    """

    def __init__(
        self, source: Source, wanted: Collection[int], is_mask: Callable[[Array], bool] | None
    ) -> None:
        """Find them.

        `is_mask` tests the pixels of an image that is named as a mask and matches no image. Pass
        None if every image is to move, since such a mask then stays in line anyway.
        """
        wanted, directory = set(wanted), Directory(source.names)
        self.masks: dict[int, Collection[int]] = dict(source.masks)
        self._entries: dict[int, dict[Attachment, list[int]]] = defaultdict(dict)
        search = Search(source, directory)
        attachments = [*map(search.attach_columns, find_columns(source, wanted))]
        namesakes: dict[str, list[int]] = {}
        if not all(map(str.isdigit, source.names)):  # as those of one array are, perhaps millions
            stems = directory.list_stems(wanted)
            namesakes = {stem: directory.sample_namesakes(stem) for stem in stems}
            self.masks = {**directory.pair_masks(stems), **self.masks}
            attachments += search.find_unpaired_masks(is_mask) if is_mask else ()
        attachments += search.find_attachments(searched := wanted.union(*namesakes.values()))
        self._mask_indices = {mask for own in self.masks.values() for mask in own}
        self.labels: dict[int, str] = {}
        self._paired: dict[int, str] = {}  # for an image, a file that was paired with it by name
        self.described = self._entries.keys()
        for attachment in sorted(attachments, key=lambda each: each.only_unlabelled):
            self._attach(attachment, searched)
        for index in wanted - self.labels.keys() - self.masks.keys() if namesakes else ():
            others = namesakes.get(stem_of(source.names[index]), ())
            if name := self._find_doubt(source.names, index, others, with_masks=bool(is_mask)):
                self._attach(Attachment(name, [[index]]), wanted)

    def _find_doubt(
        self, names: Sequence[str], index: int, namesakes: Collection[int], with_masks: bool
    ) -> str | None:
        """Return an annotation that an image without any may have lost to a namesake."""
        claims = []
        for other in namesakes:
            masks = self.masks.get(other, ()) if with_masks else ()
            claims += [(names[mask], names[other]) for mask in masks]
            if other in self._paired:
                claims.append((self._paired[other], names[other]))
        if claims and not any(excludes_namesake(*claim, names[index]) for claim in claims):
            return claims[0][0]
        return None

    def _attach(self, attachment: Attachment, wanted: Collection[int]) -> None:
        for entry, images in enumerate(attachment.images):
            for index in images:
                if index not in wanted or index in self._mask_indices:
                    continue
                if attachment.only_unlabelled and (index in self.labels or index in self.masks):
                    continue
                self._entries[index].setdefault(attachment, []).append(entry)
                if attachment.has_shapes:
                    self.labels.setdefault(index, attachment.name)
                    if attachment.is_paired:
                        self._paired.setdefault(index, attachment.name)

    def move_labels(self, movements: Mapping[int, Movement]) -> MovedLabels:
        """Move the labels of some images. An image whose labels cannot all move has none moved."""
        declined: dict[int, str] = {}
        while True:
            moving = {index: each for index, each in movements.items() if index not in declined}
            result = self._try_moving(moving)
            if not result.declined:
                result.declined = declined
                return result
            declined |= result.declined

    def _try_moving(self, movements: Mapping[int, Movement]) -> MovedLabels:
        entries: dict[Attachment, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index in movements:
            for attachment, own in self._entries.get(index, {}).items():
                for entry in own:
                    entries[attachment][entry].append(index)
        result, contents = MovedLabels(), dict[Document, bytes]()
        for attachment, images in entries.items():
            problems = self._move_attachment(attachment, images, movements, result, contents)
            for entry, problem in problems.items():
                reason = f"the labels in {attachment.name} {problem}"
                for index in images[entry]:
                    result.declined.setdefault(index, reason)
        if not result.declined:
            result.files = rewrite_archives(contents)
            result.names = [document.name for document in contents]
        return result

    def _move_attachment(
        self,
        attachment: Attachment,
        images: Mapping[int, list[int]],
        movements: Mapping[int, Movement],
        result: MovedLabels,
        contents: dict[Document, bytes],
    ) -> dict[int, str]:
        """Move some entries, add what changes to the results, and return why any cannot move."""
        content, labels = attachment.reopen() if attachment.reopen else (None, None)
        if labels is None:
            return dict.fromkeys(images, "are of a kind that is not moved")
        problems = {}
        for entry, own in images.items():
            served = (k for k in attachment.images[entry] if k not in self._mask_indices)
            try:
                if any(movements.get(index) is not movements[own[0]] for index in served):
                    raise CannotKeep("serve another image too")
                labels.move(entry, movements[own[0]])
            except (InputError, *_MALFORMED) as error:
                problems[entry] = str(error) if isinstance(error, InputError) else "are malformed"
        if problems:
            return problems
        if content is None:
            cells = labels.dump()
            assert isinstance(cells, dict)
            result.cells |= {own[0]: cells[entry] for entry, own in images.items()}
            return {}
        try:
            contents[content.document] = content.encode(labels)
        except (InputError, UnicodeError) as error:
            return dict.fromkeys(images, f"cannot be written again: {error}")
        return {}
