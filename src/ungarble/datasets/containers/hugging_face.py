"""What Hugging Face's `datasets` library keeps beside its rows.

It stores the result of each `map`, `filter` or `sort` in a `cache-*.arrow` file beside a data set's
tables, under a name that it derives from the data set's fingerprint and not from its rows. A copy
with other rows must have neither the old results nor the old fingerprint.
"""

import filecmp
import hashlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ungarble._core import InputError
from ungarble.datasets.containers.folders import Tree
from ungarble.datasets.files import Contents
from ungarble.datasets.foreign import passed_over
from ungarble.datasets.items import Keys, member_at
from ungarble.datasets.local import LocalFile
from ungarble.datasets.source import Skipped

STATE, INFO = "state.json", "dataset_info.json"
CACHED = "a result that Hugging Face cached, which is left out of a copy whose rows have changed"
_GENERATED = re.compile(r"cache-[0-9a-f]{16}(_\d+_of_\d+)?\.arrow")


@dataclass(frozen=True)
class _DataSet:
    """The files of one folder, by their paths in the source."""

    tables: dict[str, LocalFile]
    caches: list[str]
    state: str | None  # only `save_to_disk` writes one; otherwise the path is the fingerprint


class Caches:
    """The cached results and fingerprints in a folder, as a `FileStore` that has no images.

    It must be written after the tables, since it looks at which of them have changed.
    """

    names: Sequence[str] = ()
    sizes: Sequence[int] = ()

    def __init__(self, tree: Tree) -> None:
        folders = defaultdict(list)
        for name in tree.names:
            if name.endswith((".arrow", STATE, INFO)):
                folders[posixpath.dirname(name)].append(name)
        found = (_find_data_set(tree, folder, names) for folder, names in folders.items())
        self._sets = [each for each in found if each.tables]
        self.others = [Skipped(name, CACHED) for each in self._sets for name in each.caches]
        self.others += [passed_over(each.state) for each in self._sets if each.state]
        self.files = {each.name: tree.file(each.name) for each in self.others}

    def load(self, position: int) -> bytes:
        raise IndexError(position)

    def write(self, target: Path, contents: Contents) -> list[Skipped]:
        """Copy the files of each data set that is as it was, and renew the state of the others."""
        missing = []
        for each in self._sets:
            changed = [target / n for n, file in each.tables.items() if _differs(file, target / n)]
            for name in [] if changed else each.caches:
                try:
                    self.files[name].path.open("rb").close()
                except (OSError, InputError) as error:
                    missing.append(Skipped.because(name, error))
                else:
                    self._copy(name, target)
            if each.state and changed:
                state = _renew_fingerprint(self.files[each.state].path.read_bytes(), changed)
                (target / each.state).write_bytes(state)
                self.files[each.state].lend_mode(target / each.state)
            elif each.state:
                self._copy(each.state, target)
        return missing

    def _copy(self, name: str, target: Path) -> None:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        self.files[name].copy_to(target / name)


def _find_data_set(tree: Tree, folder: str, names: Sequence[str]) -> _DataSet:
    """Sort the Arrow files of one folder into a data set's own tables and cached results."""
    state, listed = None, set[str]()
    if (path := posixpath.join(folder, STATE)) in names:
        with suppress(OSError, InputError, ValueError, LookupError, TypeError):  # it is another's
            record = json.loads(tree.file(path).path.read_bytes())
            listed = {each["filename"] for each in record["_data_files"]}
            state = path
    described = posixpath.join(folder, INFO) in names
    tables, caches = {}, []
    for name in (name for name in names if name.endswith(".arrow")):
        own = posixpath.basename(name)
        cached = own.startswith("cache-") if described else _GENERATED.fullmatch(own)
        if cached and own not in listed:
            caches.append(name)
        else:
            tables[name] = tree.file(name)
    return _DataSet(tables, caches, state)


def _differs(file: LocalFile, copy: Path) -> bool:
    """Tell whether a table has been written anew. One that holds no images is copied later."""
    return copy.exists() and not filecmp.cmp(file.path, copy)


def _renew_fingerprint(state: bytes, tables: Sequence[Path]) -> bytes:
    """Derive a new fingerprint from the old state and the contents of the changed tables."""
    digest = hashlib.sha256(state)
    for table in tables:
        with table.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    record = json.loads(state) | {"_fingerprint": digest.hexdigest()[:16]}
    return json.dumps(record, indent=2).encode()


def view_undecoded(data_set: Any) -> Any:
    """Return a view of a Hugging Face `Dataset` that gives rows as stored. Otherwise None."""
    kinds = {(kind.__module__, kind.__name__) for kind in type(data_set).__mro__}
    is_theirs = ("datasets.arrow_dataset", "Dataset") in kinds
    return data_set.with_format("arrow") if is_theirs else None


def read_stored_file(view: Any, row: int, keys: Keys) -> bytes | None:
    """Return the image file in a cell of such a view, or None if the cell holds no file."""
    (stored,) = view[row].to_pylist()
    with suppress(LookupError, TypeError):
        return member_at(stored, keys)["bytes"]
    return None
