"""An edited copy of a source on disk, with the files that go beside it."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ungarble._core import InputError, Progress
from ungarble.datasets.buffers import BufferSource
from ungarble.datasets.origin import format_of
from ungarble.datasets.output import check_output, staged
from ungarble.datasets.source import Edit, Outcome, Source, save_copy


@dataclass(frozen=True)
class Destination:
    out: Path

    @classmethod
    def checked(
        cls, out: Path, source: Source, others: Iterable[Path], overwrite: bool
    ) -> "Destination":
        """Refuse an output that could harm the source or the `others`, or is of another kind."""
        inputs, folder = [*source.origin.paths, *others], source.origin.folder
        check_output(out, inputs, overwrite=overwrite, folder=folder)
        destination = cls(out)
        for path in (destination.manifest, destination.set_aside):
            check_output(path, inputs, overwrite=overwrite)
        if not folder and not isinstance(source, BufferSource):
            wanted = source.origin.suffix or ".npy"
            if format_of(out.name) not in ("", format_of(wanted)):
                raise InputError(f"the output is of the same kind as the source: name it *{wanted}")
        return destination

    @property
    def manifest(self) -> Path:
        return Path(f"{self.out}.manifest.csv")

    @property
    def set_aside(self) -> Path:
        return Path(f"{self.out}.reshaped.npz")

    @contextmanager
    def writing(
        self, source: Source, edit: Edit, progress: Progress
    ) -> Iterator[tuple[Outcome, Path]]:
        """Write the copy, and yield a place for its manifest before anything appears."""
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            progress("Writing", done := done + count, len(source.names))

        advance(0)
        with staged(self.out, [self.manifest, self.set_aside]) as target:
            outcome = save_copy(source, target, replace(edit, advance=advance))
            if outcome.set_aside:
                with zipfile.ZipFile(target.with_name(self.set_aside.name), "w") as archive:
                    for index, image in outcome.set_aside.items():
                        with archive.open(f"{source.names[index]}.npy", "w") as member:
                            np.save(member, image)
            yield outcome, target.with_name(self.manifest.name)
