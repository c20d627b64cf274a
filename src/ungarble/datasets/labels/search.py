"""Decide which images each document of a source annotates.

A document is an annotation if it could hold coordinates and refers to an image: by its own name, by
a name in its text, or by numbers. Only a few formats can be moved, but every other one is found.
"""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from ungarble._core import Array, InputError
from ungarble._text import decode
from ungarble.datasets.annotations import names_mask, split_words
from ungarble.datasets.labels.columns import Columns
from ungarble.datasets.labels.contents import Content, Unreadable, read_content
from ungarble.datasets.labels.coordinates import Evidence
from ungarble.datasets.labels.documents import Document, list_documents
from ungarble.datasets.labels.formats.base import Labels
from ungarble.datasets.labels.formats.rows import BoxColumns, Rows
from ungarble.datasets.labels.geometry import Size
from ungarble.datasets.labels.mentions import Mentions
from ungarble.datasets.labels.pairing import Directory, count_mask_words, folder_of
from ungarble.datasets.source import Source, batches

SERIES = 256  # files of one suffix; in a longer series, each concerns only the image of its name
TESTED_MASKS = 16  # images in folders of masks that match no image
NEIGHBOURS = 200  # files that are consulted about the meaning of one
_LEGEND = re.compile(r"colou?r|palette|labelmap", re.IGNORECASE)  # it has a colour for each class
_ANNOTATION_WORD = re.compile(
    r"(?:ann|anno|annot|truth|b?box|rect|polygon|(?:key)?point|landmark|joint|coord\w*)(?:e?s)?"
)


@dataclass(eq=False)
class Attachment:
    """Something in a source that annotates images. It has entries, each with its own images."""

    name: str
    images: Sequence[Collection[int]]  # for each entry
    reopen: Callable[[], tuple[Content | None, Labels | None]] | None = (
        None  # None if it cannot move
    )
    has_shapes: bool = True
    is_paired: bool = False  # its images were chosen among their namesakes
    only_unlabelled: bool = False  # it may belong to any of these images that has no other labels


@dataclass
class _Surroundings:
    """The rest of the source, as one document sees it."""

    search: "Search"
    document: Document | None
    images: Sequence[Collection[int]] = field(default_factory=list)

    def names_image(self, reference: str) -> bool:
        return self.search.directory.has_stem(reference)

    def measure(self, entry: int) -> Size | None:
        for batch in batches(self.search.source, [*self.images[entry]][:1]):
            if batch.orientation == 1:
                return batch.images.shape[1], batch.images.shape[2]
        return None

    def read_neighbours(self) -> Sequence[str]:
        return self.search.read_series(_series_of(self.document.name)) if self.document else []

    def read_settings(self) -> Sequence[str]:
        return self.search.settings


def _series_of(name: str) -> tuple[str, str]:
    """Return the folder and the suffix, which the files of one series share."""
    folder, _, last = name.rpartition("/")
    return folder, last.rpartition(".")[2]


class Search:
    """Finds the attachments of some wanted images, and reads few files that concern others."""

    def __init__(self, source: Source, directory: Directory) -> None:
        self.source, self.directory = source, directory
        self._series: dict[tuple[str, str], list[Document]] = defaultdict(list)
        for document in list_documents(source):
            self._series[_series_of(document.name)].append(document)
        self._texts: dict[tuple[str, str], list[str]] = {}
        self._claimed: set[tuple[str, bool]] = set()  # folders whose images are all held back

    def read_series(self, series: tuple[str, str]) -> list[str]:
        """Return the texts of the first files of a series."""
        if series not in self._texts:
            texts = self._texts[series] = []
            for document in self._series[series][:NEIGHBOURS]:
                with suppress(OSError, InputError):
                    texts.append(decode(document.read(), document.name).text)
        return self._texts[series]

    @cached_property
    def settings(self) -> list[str]:
        yaml = [series for series in self._series if series[1].lower() in ("yaml", "yml")]
        return [text for series in yaml for text in self.read_series(series)]

    @cached_property
    def _mentions(self) -> Mentions:
        return Mentions(self.directory.names)

    def find_attachments(self, wanted: Collection[int]) -> Iterator[Attachment]:
        """Yield the documents that annotate the wanted images, and perhaps others."""
        if not self._series:
            return
        stems, counts = self.directory.list_stems(wanted), Counter[str]()
        for (_, suffix), documents in self._series.items():
            counts[suffix] += len(documents)
        for (_, suffix), documents in self._series.items():
            for document in documents:
                stem = self.directory.match_file(document.name)
                if stem is None or counts[suffix] <= SERIES:
                    yield from self._examine(document, len(documents) > 1, search_text=True)
                elif stem in stems:
                    owners = self.directory.find_owners(document.name)
                    if len(owners) > 1 or any(index in wanted for index in owners):
                        yield from self._examine(document, True, search_text=False)

    def _open(
        self, document: Document, images: Sequence[Collection[int]] = ()
    ) -> tuple[Content, Labels | None]:
        content = read_content(document, _Surroundings(self, document, images))
        return content, content.read_labels()

    def _examine(
        self, document: Document, in_series: bool, search_text: bool
    ) -> Iterator[Attachment]:
        owners = self.directory.find_owners(document.name)
        if self.directory.is_vague(owners):
            owners = ()
        content, labels = self._open(document)
        if labels:
            images = self._resolve(labels, document, owners)
            if any(images):
                reopen = partial(self._open, document, images)
                yield Attachment(document.name, images, reopen, labels.has_shapes, is_paired=True)
                yield from self._hold_unresolved(document, labels, images)
                return
        if not (evidence := content.judge(is_sidecar=bool(owners))):
            return
        mentioned, names_files = set[int](), False
        if search_text and content.text:
            mentioned, names_files = self._mentions.find([content.text])
        if owners or mentioned:
            yield Attachment(document.name, [mentioned.union(owners)], is_paired=bool(owners))
        if owners or names_files or _LEGEND.search(document.name.rpartition("/")[2]):
            return
        # It has no file names, so it may go by numbers or by order.
        last = document.name.rpartition("/")[2].partition(".")[0]
        covers_all = not in_series or _names_annotation(last) or isinstance(content, Unreadable)
        if content.lists_images or (
            not mentioned and (evidence == Evidence.TITLES or _names_annotation(document.name))
        ):
            yield from self._hold_folder(document.name, only_unlabelled=not covers_all)

    def _resolve(
        self, labels: Labels, document: Document, owners: Collection[int]
    ) -> list[Collection[int]]:
        if labels.sidecar and owners:
            return [owners]
        found = (
            self.directory.resolve(name, document.name) if name else ()
            for name in labels.references
        )
        return [() if self.directory.is_vague(images) else images for images in found]

    def _hold_unresolved(
        self, document: Document, labels: Labels, images: Sequence[Collection[int]]
    ) -> Iterator[Attachment]:
        """Hold back the images that an entry may mean, though its name fits no image exactly."""
        names = {name for name, own in zip(labels.references, images, strict=True) if not own}
        if names and labels.has_shapes:
            mentioned = self._mentions.find(names)[0].difference(*images)
            yield Attachment(document.name, [mentioned])

    @cached_property
    def _sorted(self) -> list[tuple[str, int]]:
        return sorted((name, index) for index, name in enumerate(self.directory.names))

    def _hold_folder(self, name: str, only_unlabelled: bool) -> Iterator[Attachment]:
        """Hold back the images below the nearest folder of a file that has any."""
        folder = name
        while True:
            folder = folder_of(folder)
            prefix = f"{folder}/" if folder else ""
            start, stop = (
                bisect.bisect(self._sorted, (x,)) for x in (prefix, prefix + "\U0010ffff")
            )
            if (folder, only_unlabelled) in self._claimed:
                return
            below = self._sorted[start:stop]
            if not folder or any(count_mask_words(x) <= self._fewest_mask_words for x, _ in below):
                break
        self._claimed.add((folder, only_unlabelled))
        yield Attachment(name, [[index for _, index in below]], only_unlabelled=only_unlabelled)

    @cached_property
    def _folder_marks(self) -> dict[str, int]:
        return {folder: names_mask(folder) for folder in set(map(folder_of, self.directory.names))}

    @cached_property
    def _fewest_mask_words(self) -> int:
        return min(map(count_mask_words, self.directory.names))

    def find_unpaired_masks(self, is_mask: Callable[[Array], bool]) -> Iterator[Attachment]:
        """Yield a mask that lies in a folder of masks and matches no image, if there is one."""
        names, marks = self.directory.names, self._folder_marks
        if max(marks.values()) == (least := min(marks.values())):
            return
        unpaired = (k for k in self.directory.list_unpaired() if marks[folder_of(names[k])] > least)
        for batch in batches(self.source, list(itertools.islice(unpaired, TESTED_MASKS))):
            for index in batch.indices[[*map(is_mask, batch.images)]]:
                pictures = [k for k, name in enumerate(names) if marks[folder_of(name)] == least]
                yield Attachment(names[index], [pictures], only_unlabelled=True)
                return

    def attach_columns(self, columns: Columns) -> Attachment:
        """Describe the cells beside some images as an attachment."""
        boxes = BoxColumns.find(dict.fromkeys(title for row in columns.rows for title in row))
        if not boxes:
            return Attachment(columns.name, columns.images)

        def reopen() -> tuple[None, Labels]:
            return None, Rows(columns.rows, boxes, "", _Surroundings(self, None, columns.images))

        return Attachment(columns.name, columns.images, reopen)


def _names_annotation(name: str) -> bool:
    words = split_words(name.replace("/", " "))
    return bool(names_mask(name)) or any(map(_ANNOTATION_WORD.fullmatch, words))
