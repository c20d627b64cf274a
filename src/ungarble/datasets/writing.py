"""An edited copy of a source on disk, with the files that go beside it."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ungarble._core import InputError, Progress
from ungarble.datasets.buffers import BufferSource
from ungarble.datasets.origin import format_of
from ungarble.datasets.output import Output, claim
from ungarble.datasets.receipts import receipt_of, untouched_files, write_receipt
from ungarble.datasets.source import Edit, Outcome, Source, save_copy


class SideFiles(NamedTuple):
    manifest: Path
    set_aside: Path
    receipt: Path

    @classmethod
    def of(cls, out: Path) -> "SideFiles":
        return cls(Path(f"{out}.manifest.csv"), Path(f"{out}.reshaped.npz"), receipt_of(out))


@dataclass(frozen=True)
class Destination:
    output: Output
    beside: SideFiles

    @classmethod
    def checked(
        cls, out: Path, source: Source, others: Iterable[Path], overwrite: bool
    ) -> "Destination":
        """Refuse an output that could harm the source or the `others`, or is of another kind."""
        inputs, beside = [*source.origin.paths, *others], SideFiles.of(out)
        folder = untouched_files if source.origin.folder else None
        output = claim(out, inputs, overwrite=overwrite, folder=folder, beside=beside)
        if not folder and not isinstance(source, BufferSource):
            wanted = source.origin.suffix or ".npy"
            if format_of(out.name) not in ("", format_of(wanted)):
                raise InputError(f"the output is of the same kind as the source: name it *{wanted}")
        return cls(output, beside)

    @contextmanager
    def writing(
        self, source: Source, edit: Edit, progress: Progress
    ) -> Iterator[tuple[Outcome, Path]]:
        """Write the copy, and yield a place for its manifest before anything appears."""
        done, total = 0, len(source.names)

        def advance(count: int) -> None:
            nonlocal done
            progress("Writing", done := min(done + count, total), total)

        advance(0)
        with self.output.staged() as target:
            outcome = save_copy(source, target, replace(edit, advance=advance))
            whole = source.origin.name  # which a container has left without a name
            outcome.skipped = [replace(each, name=each.name or whole) for each in outcome.skipped]
            beside = SideFiles.of(target)
            if outcome.set_aside:
                with zipfile.ZipFile(beside.set_aside, "w") as archive:
                    for index, image in outcome.set_aside.items():
                        with archive.open(f"{source.names[index]}.npy", "w") as member:
                            np.save(member, image)
                beside.set_aside.chmod(target.stat().st_mode & 0o666)  # as private as the copy
            if source.origin.folder:
                write_receipt(target)
            yield outcome, beside.manifest
