"""Video, a frame at a time. It needs the `video` extra."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ungarble._core import Array, InputError, cause_of
from ungarble.datasets.codecs import Picture
from ungarble.datasets.containers.video.frames import av, decoded, samples_of
from ungarble.datasets.containers.video.index import Index
from ungarble.datasets.containers.video.writing import rewrite
from ungarble.datasets.files import in_batches
from ungarble.datasets.form import Form
from ungarble.datasets.local import LocalFile
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import UNTOUCHED, Batch, Block, Edit, Outcome, Skipped

EXIF_TAGS = {90: 8, 180: 3, 270: 6}  # for the degrees by which a player turns frames to the left


class Video:
    """The frames of a file's first video stream, named `file#number` in the order of display."""

    encoded = False  # FFmpeg releases the interpreter's lock, so threads do

    def __init__(self, file: LocalFile, origin: Origin) -> None:
        self._file, self.origin, self._index = file, origin, Index.of(file.path)
        self.forms: Mapping[str, Form] = {}
        self.masks: Mapping[int, Sequence[int]] = {}
        self.names = [f"{origin.name}#{number}" for number in range(len(self._index.times))]
        self.others = [Skipped("", reason, unreadable=True) for reason in self._index.unread]
        self.blocks = [Block(range(len(self.names)), "video", sample=self._index.sample)]
        self.chunks = self._index.runs()

    def _frames(self, indices: Sequence[int]) -> Iterator[tuple[int, Picture | Skipped]]:
        waiting, lossy = dict.fromkeys(indices), not self._index.lossless
        reason = "the frame cannot be decoded"
        try:
            for number, frame in decoded(self._file.path, self._index, indices) if indices else ():
                del waiting[number]
                yield (
                    number,
                    Picture(samples_of(frame), lossy, EXIF_TAGS.get(frame.rotation % 360, 1)),
                )
        except (av.FFmpegError, InputError) as error:
            reason = f"{reason}: {cause_of(error)}"
        yield from ((number, Skipped(self.names[number], reason, True)) for number in waiting)

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        return in_batches(self._frames(indices))

    def edited(self, edit: Edit) -> list[Array | None]:
        copies: list[Array | None] = [None] * len(self.names)
        for number, frame in self._frames(range(len(self.names))):
            if not isinstance(frame, Skipped):
                untouched = edit.labels[number] == UNTOUCHED
                copies[number] = frame.pixels if untouched else edit.of_one(number)(frame.pixels)
        return copies

    def save(self, target: Path, edit: Edit) -> Outcome:
        return Outcome(inexact=rewrite(self._file.path, self._index, target, edit))
