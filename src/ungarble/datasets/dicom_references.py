"""Keep the references among the DICOM files of a folder or archive true.

A changed file gets a new UID. A DICOMDIR is only an index, and is updated. Any other file that
names the old UID, such as a structure set, is an instance of its own and may mark places in the
old pixels. The image that it names is therefore left as it is.
"""

import io
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ungarble._core import InputError, optional
from ungarble.datasets import codecs
from ungarble.datasets.foreign import is_nameless
from ungarble.datasets.source import CannotKeep

RECORD_OFFSETS = (
    "OffsetOfTheFirstDirectoryRecordOfTheRootDirectoryEntity",
    "OffsetOfTheLastDirectoryRecordOfTheRootDirectoryEntity",
    "OffsetOfTheNextDirectoryRecord",
    "OffsetOfReferencedLowerLevelDirectoryEntity",
    "MRDRDirectoryRecordOffset",
)
DIRECTORY_GROUP = 4  # a record's other elements repeat those of its file
_READING = threading.Lock()


@dataclass
class _Links:
    """The DICOM files of a store, by their positions in it."""

    instances: dict[int, str] = field(default_factory=dict)  # the UID of each
    referrers: dict[str, int] = field(default_factory=dict)  # for a UID, a file that names it
    marked: dict[int, set[str]] = field(default_factory=dict)  # the UIDs in a file that is no image
    directories: list[int] = field(default_factory=list)


class References:
    """The references among a store's files. They are read once a DICOM file is to change."""

    def __init__(self, names: Sequence[str], load: Callable[[int], bytes]) -> None:
        self._names, self._load = names, load
        self._links: _Links | None = None

    def check(self, position: int, data: bytes) -> None:
        """Raise `CannotKeep` if a change to this file would break a link with another."""
        if not codecs.is_dicom(data):
            return
        links = self._read_links()
        if (other := links.referrers.get(links.instances.get(position, ""))) is not None:
            raise CannotKeep(f"{self._names[other]} refers to its UID, which would change")
        if marked := links.marked.get(position):
            for other in (other for other, own in links.instances.items() if own in marked):
                raise CannotKeep(f"it belongs with {self._names[other]}, which is not changed")

    def update_directories(
        self, changed: Iterable[int], rewrite: Callable[[int], bytes | None]
    ) -> dict[str, bytes]:
        """Return new contents for each DICOMDIR that lists a changed file, by its name."""
        changed = [position for position in changed if _may_be_dicom(self._names[position])]
        if not changed or not any(map(_is_directory, self._names)):
            return {}
        links, headers = self._read_links(), {}
        for position in changed:
            if position in links.instances and (data := rewrite(position)):
                headers[links.instances[position]] = _read_header(data)
        updated = {self._names[k]: _update(self._load(k), headers) for k in links.directories}
        return {name: data for name, data in updated.items() if data}

    def _read_links(self) -> _Links:
        with _READING:
            if self._links is None:
                links = _Links()
                for position, name in enumerate(self._names):
                    if _may_be_dicom(name):
                        self._add_file(links, position)
                self._links = links
            return self._links

    def _add_file(self, links: _Links, position: int) -> None:
        try:
            if not codecs.is_dicom(data := self._load(position)):
                return
        except (OSError, InputError):
            return  # the scan lists it as unreadable
        named, own, is_image = set[str](), "", True
        try:
            header = _read_header(data)
            own = header.get("SOPInstanceUID", "")
            is_image = "Image" in getattr(header.get("SOPClassUID"), "name", "Image")
            named.update(_find_named(header))
            if _is_directory(self._names[position]):
                _write_directory(header)  # one that cannot be written counts as any other file
                links.directories.append(position)
                return
        except Exception:  # pydicom raises many kinds. What was read until then still counts.
            pass
        named -= {own, ""}
        if own:
            links.instances[position] = own
        if not is_image:
            links.marked[position] = named
        for each in named:
            links.referrers.setdefault(each, position)


def _may_be_dicom(name: str) -> bool:
    return name.lower().endswith(codecs.DICOM_SUFFIXES) or is_nameless(name)


def _is_directory(name: str) -> bool:
    return name.rpartition("/")[2].upper() == "DICOMDIR"


def _read_header(data: bytes) -> Any:
    pydicom = optional("pydicom", "medical", "DICOM")
    return pydicom.dcmread(io.BytesIO(data), force=True, stop_before_pixels=True)


def _find_named(dataset: Any) -> Iterable[str]:
    """Yield the UIDs of the instances that a data set refers to, at any depth."""
    for element in dataset.iterall():
        if element.keyword in ("ReferencedSOPInstanceUID", "ReferencedSOPInstanceUIDInFile"):
            yield str(element.value or "")


def _update(data: bytes, headers: dict[str, Any]) -> bytes | None:
    """Make a DICOMDIR's records agree with new files, which are given by their old UIDs."""
    directory, found = _read_header(data), False
    for record in directory.DirectoryRecordSequence:
        if (header := headers.get(record.get("ReferencedSOPInstanceUIDInFile"))) is None:
            continue
        found = True
        record.ReferencedSOPInstanceUIDInFile = header.SOPInstanceUID
        record.ReferencedTransferSyntaxUIDInFile = header.file_meta.TransferSyntaxUID
        record.pop("IconImageSequence", None)
        for tag in [*record.keys()]:
            if tag.group != DIRECTORY_GROUP and not tag.is_private and tag in header:
                record[tag] = header[tag]
    return _write_directory(directory) if found else None


def _write_directory(directory: Any) -> bytes:
    """Write a DICOMDIR. Its records point to each other by offsets, which a first pass finds."""
    records = directory.DirectoryRecordSequence
    directory.save_as(draft := io.BytesIO())
    moved = _read_header(draft.getvalue()).DirectoryRecordSequence
    offsets = {
        old.seq_item_tell: new.seq_item_tell for old, new in zip(records, moved, strict=True)
    }
    for dataset in (directory, *records):
        for keyword in RECORD_OFFSETS:
            if offset := dataset.get(keyword):
                setattr(dataset, keyword, offsets[offset])
    directory.save_as(written := io.BytesIO())
    return written.getvalue()
