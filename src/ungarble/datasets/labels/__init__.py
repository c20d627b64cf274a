"""Find the masks and labels of images, and move labels with their images.

`search` decides which files and columns annotate which images, by the rules of `pairing`,
`mentions` and `coordinates`. `formats` moves the kinds that are understood, by way of `geometry`.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ungarble._core import InputError
from ungarble.datasets.labels.columns import find_columns
from ungarble.datasets.labels.documents import Document, rewrite_archives
from ungarble.datasets.labels.geometry import Movement
from ungarble.datasets.labels.pairing import Directory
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

    Attributes:
        masks: For each of those images, and each that shares a stem with one, its masks.
        labels: For each of those images that has labels, the name of one file that holds some.
        described: Those images, and the ones of which a file states only the size.
    """

    def __init__(self, source: Source, wanted: Collection[int], all_move: bool = False) -> None:
        """Find them. If `all_move`, a mask that matches no image moves too, so it is ignored."""
        wanted, directory = set(wanted), Directory(source.names)
        self.masks: dict[int, Collection[int]] = dict(source.masks)
        self._entries: dict[int, dict[Attachment, list[int]]] = defaultdict(dict)
        search = Search(source, directory)
        attachments = [*map(search.attach_columns, find_columns(source, wanted))]
        if not all(map(str.isdigit, source.names)):  # as those of one array are, perhaps millions
            self.masks = {**directory.pair_masks(directory.list_stems(wanted)), **self.masks}
            attachments += () if all_move else search.find_unpaired_masks()
        attachments += search.find_attachments(wanted)
        self._mask_indices = {mask for own in self.masks.values() for mask in own}
        self.labels: dict[int, str] = {}
        self.described = self._entries.keys()
        for attachment in sorted(attachments, key=lambda each: each.only_unlabelled):
            self._attach(attachment, wanted)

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
