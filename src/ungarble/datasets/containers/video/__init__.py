"""Video, a frame at a time. It needs the `video` extra."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError, cause_of
from ungarble.datasets.containers.video.frames import av, decoded, samples_of
from ungarble.datasets.containers.video.index import Index
from ungarble.datasets.containers.video.writing import rewrite
from ungarble.datasets.form import Form
from ungarble.datasets.local import LocalFile
from ungarble.datasets.origin import Origin, kind_of
from ungarble.datasets.source import BATCH_SAMPLES, UNTOUCHED, Batch, Block, Edit, Outcome, Skipped


class Video:
    """The frames of a file's first video stream, named `file#number` in the order of display."""

    encoded = False  # FFmpeg releases the interpreter's lock, so threads do

    def __init__(self, file: LocalFile, origin: Origin) -> None:
        self._file, self.origin, self._index = file, origin, Index.of(file.path)
        self.forms: Mapping[str, Form] = {}
        self.names = [f"{origin.name}#{number}" for number in range(len(self._index.times))]
        self.others = [Skipped("", reason, unreadable=True) for reason in self._index.unread]
        self.blocks = [Block(range(len(self.names)), "video", sample=self._index.sample)]
        self.chunks = self._index.runs()

    def _frames(self, indices: Sequence[int]) -> Iterator[tuple[int, Array | Skipped]]:
        waiting = dict.fromkeys(indices)
        reason = "the frame cannot be decoded"
        try:
            for number, frame in decoded(self._file.path, self._index, indices) if indices else ():
                del waiting[number]
                yield number, samples_of(frame)
        except (av.FFmpegError, InputError) as error:
            reason = f"{reason}: {cause_of(error)}"
        yield from ((number, Skipped(self.names[number], reason, True)) for number in waiting)

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        frames = self._frames(indices)
        for shape, alike in itertools.groupby(frames, lambda each: getattr(each[1], "shape", ())):
            if not shape:
                yield from (each for _, each in alike if isinstance(each, Skipped))
            while some := dict(itertools.islice(alike, BATCH_SAMPLES // int(np.prod(shape)) + 1)):
                stored = np.array([*some.values()])
                form = Form.plain(stored[0])
                yield Batch(np.array([*some]), form.to_images(stored), form, lossy=True)

    def edited(self, edit: Edit) -> list[Array | None]:
        copies: list[Array | None] = [None] * len(self.names)
        for number, frame in self._frames(range(len(self.names))):
            if not isinstance(frame, Skipped):
                untouched = edit.labels[number] == UNTOUCHED
                copies[number] = frame if untouched else edit.of_one(number)(frame)
        return copies

    def save(self, target: Path, edit: Edit) -> Outcome:
        rewrite(self._file.path, self._index, kind_of(self.origin.name), target, edit)
        return Outcome(inexact=set(edit.touched))
