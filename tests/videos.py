"""Video files, written and read with PyAV alone."""

import itertools
from fractions import Fraction

import av
import numpy as np

CODECS = {".mp4": "libx264", ".mkv": "libx264", ".webm": "libvpx-vp9", ".avi": "mpeg4"}
QUALITY = {
    "libx264": {"crf": "18", "preset": "veryfast"},
    "libvpx-vp9": {"crf": "15", "b": "0", "cpu-used": "8", "deadline": "realtime"},
    "mjpeg": {"qmax": "3"},
    "mpeg4": {"qmax": "3"},
}


def write_video(
    path, frames, codec=None, sound=False, times=None, turned=0, pixels=None, **options
):
    """`times` are in thirtieths of a second."""
    codec, frames = codec or CODECS[path.suffix], iter(frames)
    first, pixels = next(frames), pixels or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        file.metadata["title"] = "a walk"
        video = file.add_stream(codec, 30, QUALITY.get(codec, {}) | options)
        video.height, video.width, video.pix_fmt = *first.shape[:2], pixels
        if turned:
            video.set_display_rotation(turned)
        kind = {".webm": "libopus", ".avi": "pcm_s16le"}.get(path.suffix, "aac")
        audio = file.add_stream(kind, 48000, layout="mono") if sound else None
        for time, samples in zip(
            times or itertools.count(), itertools.chain([first], frames), strict=False
        ):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(samples))
            frame.pts, frame.time_base = time, Fraction(1, 30)
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
        if audio:
            tone = (8000 * np.sin(np.arange(24000) / 9)).astype("i2")[None]
            frame = av.AudioFrame.from_ndarray(tone, "s16", "mono")
            frame.sample_rate, frame.pts = 48000, 0
            file.mux([*audio.encode(frame), *audio.encode(None)])
    return path


def read_video(path):
    """Its frames, their times, the packets of its sound, and its title."""
    with av.open(path) as file:
        frames = list(file.decode(video=0))
    with av.open(path) as file:
        packets = file.demux(audio=0) if file.streams.audio else ()
        sound = [bytes(packet) for packet in packets]
        pictures = np.array([frame.to_ndarray(format="rgb24") for frame in frames])
        return pictures, [round(frame.time, 3) for frame in frames], sound, file.metadata["title"]


def repeated(path, target, times):
    with av.open(target, "w") as new:
        for turn in range(times):
            with av.open(path) as old:
                given = old.streams.video[0]
                stream = new.streams[0] if turn else new.add_stream_from_template(given)
                for packet in filter(lambda packet: packet.size, old.demux(given)):
                    packet.pts += turn * given.duration
                    packet.dts += turn * given.duration
                    packet.stream = stream
                    new.mux(packet)
    return target
