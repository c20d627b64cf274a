"""Write a video again with some frames changed.

The new frames of an MP4 or QuickTime file are spliced into a copy of it. Any other container is
written anew by FFmpeg, with its other streams copied packet by packet.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ungarble._core import cause_of
from ungarble.datasets.containers.video import boxes
from ungarble.datasets.containers.video.comparing import check_copy
from ungarble.datasets.containers.video.encoders import SEPARATE, choose_encoder, configure
from ungarble.datasets.containers.video.frames import (
    av,
    decoded,
    number_of,
    open_decoder,
    samples_of,
    with_samples,
)
from ungarble.datasets.containers.video.index import Index, opened
from ungarble.datasets.containers.video.probing import STATISTICS
from ungarble.datasets.source import UNTOUCHED, CannotKeep, Edit

DOCTYPE_WITHIN = 64  # bytes at the start of a Matroska file, which say whether it is WebM


def rewrite(source: Path, index: Index, target: Path, edit: Edit) -> set[int]:
    """Write the changed video, and return the frames that it may not give back exactly.

    Raises:
        CannotKeep: The new file would differ from the old in anything but its video's encoding.
    """
    if index.unread:
        raise CannotKeep(index.unread[0])
    try:
        with opened(source) as old:
            first = _change_first_frame(source, index, edit)
            if "mov" in old.format.name and not boxes.is_fragmented(source):
                _splice(source, old, index, target, first, edit)
            else:
                _remux(source, old, index, target, first, edit)
        return check_copy(source, index, target, edit)
    except (av.FFmpegError, ValueError, IndexError, OverflowError, struct.error) as error:
        if isinstance(error, OSError | CannotKeep):
            raise
        raise CannotKeep(f"it cannot be encoded again: {cause_of(error)}") from error


def _splice(source: Path, old: Any, index: Index, target: Path, first: Any, edit: Edit) -> None:
    given = old.streams[index.stream]
    options = {
        "movie_timescale": str(boxes.read_timescale(source)),
        "video_track_timescale": str(given.time_base.denominator),
    }
    with TemporaryDirectory(dir=target.parent) as folder:
        video = Path(folder) / "video"
        muxer = "mp4" if given.codec.canonical_name == "vp9" else "mov"  # neither takes all codecs
        with av.open(f"file:{video}", "w", muxer, container_options=options) as new:
            writer = _FrameWriter(given, new, index, first, edit)
            for packet in old.demux(given):
                new.mux([*writer.convert(packet)])
            new.mux([*writer.encode(None)])
        boxes.splice(source, given.id, video, target)


def _remux(source: Path, old: Any, index: Index, target: Path, first: Any, edit: Edit) -> None:
    muxer, options = old.format.name, {}
    if "matroska" in muxer:
        with source.open("rb") as file:
            muxer = "webm" if b"webm" in file.read(DOCTYPE_WITHIN) else "matroska"
        options = {"avoid_negative_ts": "disabled"}
    elif "mov" in muxer:
        brand = old.metadata.get("major_brand", "qt  ")
        muxer = "mov" if brand == "qt  " else "mp4"
        options = {"brand": brand, "movie_timescale": "90000"}
    with av.open(
        f"file:{target}", "w", muxer, container_options=options, metadata_errors="surrogateescape"
    ) as new:
        streams = {}
        for given in old.streams:
            if given.index == index.stream:
                writer = _FrameWriter(given, new, index, first, edit)
                stream = writer.stream
            elif given.type == "video" and muxer == "matroska":
                _attach_cover(source, given, new)
                continue
            else:
                stream = streams[given.index] = new.add_stream_from_template(given, opaque=True)
                if given.codec_context:
                    stream.codec_context.codec_tag = given.codec_context.codec_tag
                if muxer == "avi" and given.type == "audio":
                    _count_by_packets(stream.codec_context)
            stream.metadata.update(given.metadata)
            stream.disposition = given.disposition
        for key in [*filter(STATISTICS.fullmatch, writer.stream.metadata)]:
            del writer.stream.metadata[key]
        new.metadata.update(old.metadata)
        new.set_chapters(old.chapters())
        try:
            new.start_encoding()
        except av.ArgumentError as error:
            raise CannotKeep(f"FFmpeg cannot write all its streams as {muxer}") from error
        for packet in old.demux():
            if packet.stream.index == index.stream:
                new.mux([*writer.convert(packet)])
            elif packet.size and packet.stream.index in streams:
                packet.stream = streams[packet.stream.index]
                new.mux(packet)
        new.mux([*writer.encode(None)])


def _count_by_packets(context: Any) -> None:
    """Stop AVI's muxer from taking the stated block size of MP3 or AC-3 for that of a packet."""
    if context.codec.canonical_name in ("mp3", "ac3"):
        context.options = {"block_align": "0"}
        context.open()


def _attach_cover(source: Path, given: Any, new: Any) -> None:
    """Write a picture as an attachment again. FFmpeg reads it as a stream of one packet."""
    with opened(source) as file:
        data = bytes(next(file.demux(file.streams[given.index])))
    tags = given.metadata
    new.add_attachment(tags["filename"], tags["mimetype"], data).metadata.update(tags)


def _change(frame: Any, number: int, edit: Edit) -> Any:
    if edit.labels[number] == UNTOUCHED:
        return frame
    return with_samples(frame, edit.of_one(number)(samples_of(frame)))


def _change_first_frame(source: Path, index: Index, edit: Edit) -> Any:
    for _, frame in decoded(source, index, [0]):
        return _change(frame, 0, edit)
    raise CannotKeep("its first frame cannot be decoded")


class _FrameWriter:
    """Turns the packets of a video stream into those of a new stream, which it adds to a file."""

    def __init__(self, given: Any, new: Any, index: Index, first: Any, edit: Edit) -> None:
        self._index, self._edit, self._count = index, edit, 0
        self._decoder, self._durations = open_decoder(given), dict[int, int]()
        every = len(edit.touched) == len(edit.labels)
        encoder = choose_encoder(given, new.format.name, first, every)
        header = bool(new.format.flags & av.format.Flags.global_header.value)
        codec = given.codec.canonical_name
        self._separate = codec in SEPARATE
        if av.Codec(encoder.name, "w").canonical_name != codec:
            self.stream = new.add_stream(encoder.name)
            self._encoder = self.stream.codec_context
            configure(self._encoder, encoder, given, first, header)
            if (matrix := first.side_data.get("DISPLAYMATRIX")) is not None:
                self.stream.set_display_matrix(np.frombuffer(matrix, np.int32).tolist())
        else:
            # Only a stream that is made from a template gets the old one's side data.
            self.stream = new.add_stream_from_template(given, opaque=True)
            self._encoder = av.CodecContext.create(encoder.name, "w")
            configure(self._encoder, encoder, given, first, header)
            self._encoder.open()
            stated = self.stream.codec_context
            stated.height, stated.width = first.height, first.width
            stated.codec_tag = given.codec_context.codec_tag
            if not self._separate:
                stated.extradata = self._encoder.extradata
        self.stream.time_base = given.time_base
        self.stream.codec_context.framerate = given.average_rate or self._encoder.framerate
        # MP4 states durations in the order of decoding, so the last frame gets what is left.
        self._end = 0
        if "mov" in given.container.format.name and given.frames == len(index.times):
            length = given.frames / self.stream.codec_context.framerate / given.time_base
            self._end = int(index.times[0]) + round(length)

    def convert(self, packet: Any) -> Iterator[Any]:
        """Decode a packet, and yield the new packets that are ready."""
        index = self._index
        for given in self._decoder.decode(packet):
            number = number_of(given, self._count, index)
            duration, key = given.duration, given.key_frame
            frame = _change(given, number, self._edit)
            if (frame.height, frame.width) != (self._encoder.height, self._encoder.width):
                raise CannotKeep("only some of its frames would change their size")
            time = int(index.times[number] - index.times[0] * (not index.timed))
            if number == len(index.times) - 1 and self._end > time:
                duration = self._end - time
            if self._separate and self._edit.labels[number] == UNTOUCHED:
                packet.stream = self.stream
                yield packet
            else:
                frame.pts, frame.time_base = time, self._encoder.time_base
                frame.pict_type = av.video.frame.PictureType["I" if key else "NONE"]
                self._durations[time] = duration
                yield from self.encode(frame)
            self._count += 1
            self._edit.advance(1)

    def encode(self, frame: Any) -> Iterator[Any]:
        """Encode a frame, or with None, finish. Yield the packets that are ready."""
        for packet in self._encoder.encode(frame):
            packet.stream, packet.duration = self.stream, self._durations.pop(packet.pts, 0)
            yield packet
