"""Choose an encoder for a changed video, and set it up to state all that the original states."""

import struct
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ungarble.datasets.containers.video.frames import av, find_field_order, list_user_data
from ungarble.datasets.containers.video.probing import COLOURS, dump_streams, find_chroma_location
from ungarble.datasets.source import CannotKeep


@dataclass(frozen=True)
class Encoder:
    """An encoder of FFmpeg, and its options."""

    name: str
    options: dict[str, str] = field(default_factory=dict)


ALWAYS_LOSSLESS = ("ffv1", "huffyuv", "ffvhuff", "magicyuv", "png", "qtrle", "rawvideo", "utvideo")
LOSSLESS = {
    "h264": Encoder("libx264", {"qp": "0"}),
    "hevc": Encoder("libx265", {"x265-params": "lossless=1"}),
    "vp9": Encoder("libvpx-vp9", {"lossless": "1", "cpu-used": "4", "auto-alt-ref": "0"}),
    **{name: Encoder(name) for name in ALWAYS_LOSSLESS},
}
FINE = {
    "h264": Encoder("libx264", {"crf": "10"}),
    "hevc": Encoder("libx265", {"crf": "10"}),
    "vp9": Encoder("libvpx-vp9", {"crf": "8", "b": "0", "cpu-used": "4", "auto-alt-ref": "0"}),
    "vp8": Encoder("libvpx", {"crf": "4", "qmax": "8", "b": "50M", "auto-alt-ref": "0"}),
    "prores": Encoder("prores_ks"),
    **{name: Encoder(name, {"qmin": "1", "qmax": "2"}) for name in ("mpeg4", "mjpeg")},
}
# These code each frame alone, so the packet of a frame that does not change is copied.
SEPARATE = ("mjpeg", "prores")
PRORES_PROFILES = {"Proxy": "0", "LT": "1", "Standard": "2", "HQ": "3", "4444": "4", "XQ": "5"}
# What an encoder takes in place of the pixel format in which its frames are decoded.
INPUT_FORMATS = {
    ("libx264rgb", "gbrp"): "rgb24",
    ("prores_ks", "yuv444p12le"): "yuv444p10le",
    ("prores_ks", "yuva444p12le"): "yuva444p10le",
}
# Neither reorders frames, and both make key frames where the original has them.
X26X_PARAMETERS = {
    "h264": ("x264-params", ["bframes=0", "keyint=infinite", "scenecut=0"]),
    "hevc": ("x265-params", ["bframes=0", "keyint=-1", "scenecut=0", "log-level=error"]),
}
TOP_FIRST = 2  # among FFmpeg's field orders
LONGEST_GROUP = 600  # frames from one key frame to the next: the most that MPEG-4's encoder takes


def choose_encoder(stream: Any, muxer: str, frame: Any, every: bool) -> Encoder:
    """Choose the same codec if possible. It must be lossless unless `every` frame changes."""
    codec = stream.codec.canonical_name
    known = LOSSLESS | FINE if every or codec in SEPARATE else LOSSLESS
    if codec not in known:
        # PyAV cannot write an aspect ratio into an AVI header, but H.264 states its own.
        square = (stream.sample_aspect_ratio or 1) == 1
        codec = {"webm": "vp9", "avi": "ffv1" if square else "h264"}.get(muxer, "h264")
    if codec == "h264" and frame.format.is_rgb:
        return Encoder("libx264rgb", LOSSLESS[codec].options)
    return known[codec]


def configure(context: Any, encoder: Encoder, stream: Any, frame: Any, global_header: bool) -> None:
    """Set up an encoder's context for frames like `frame`, in place of `stream`."""
    given, codec = stream.codec_context, context.codec.canonical_name
    pixels = INPUT_FORMATS.get((encoder.name, frame.format.name), frame.format.name)
    taken = [each.name for each in context.codec.video_formats or ()]
    if taken and pixels not in taken:
        raise CannotKeep(f"the encoder {encoder.name} does not take its pixel format, {pixels}")
    context.height, context.width, context.pix_fmt = frame.height, frame.width, pixels
    context.time_base, context.gop_size = stream.time_base, LONGEST_GROUP
    context.framerate = stream.guessed_rate or stream.average_rate or Fraction(25)
    for name in (*COLOURS, "color_range", "field_order"):
        setattr(context, name, getattr(given, name))
    if stream.sample_aspect_ratio:
        context.sample_aspect_ratio = stream.sample_aspect_ratio
    flags = av.codec.context.Flags
    if global_header:
        context.flags |= flags.global_header
    if frame.interlaced_frame:
        context.flags |= flags.interlaced_dct | flags.interlaced_me

    options = dict(encoder.options)
    if location := find_chroma_location(dump_streams(stream.container)[stream.index]):
        options["chroma_sample_location"] = location
    if codec == "prores":
        options["profile"] = PRORES_PROFILES.get(given.profile, "auto")
    if codec == "ffv1":
        context.gop_size, options["level"] = 1, "3"  # the version that archives ask for
    if codec in X26X_PARAMETERS:
        key, parameters = X26X_PARAMETERS[codec]
        own = [options[key]] if key in options else []
        # If x264 learns the field order only from a frame, it is no longer lossless, and its first
        # frame states "top first". FFmpeg writes such files, and a lossy copy states the same.
        as_given = given.field_order == TOP_FIRST and "crf" in options
        if codec == "h264" and find_field_order(frame) == "bff" and not as_given:
            own.append("bff=1")
        options[key] = ":".join([*own, *parameters, *_state_hdr(frame, codec)])
        options |= {"forced-idr": "1", "a53cc": "1"}
        if codec == "h264" and list_user_data(frame):  # x265 would put its own UUID in front
            options["udu_sei"] = "1"
    context.options = options


def _state_hdr(frame: Any, codec: str) -> list[str]:
    """Return a frame's HDR10 metadata as parameters of x264 or x265."""
    display, light = (
        ("master-display", "max-cll") if codec == "hevc" else ("mastering-display", "cll")
    )
    parameters = []
    if (data := frame.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        # Ten fractions: x and y of red, green, blue and white, and the least and most luminance.
        *terms, has_primaries, has_luminance = struct.unpack_from("22i", data)
        if has_primaries and has_luminance:
            values = [*map(Fraction, terms[::2], terms[1::2])]
            rx, ry, gx, gy, bx, by, wx, wy = (round(50_000 * each) for each in values[:8])
            least, most = (round(10_000 * each) for each in values[8:])
            parameters.append(
                f"{display}=G({gx},{gy})B({bx},{by})R({rx},{ry})WP({wx},{wy})L({most},{least})"
            )
    if (data := frame.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        parameters.append("{}={},{}".format(light, *struct.unpack_from("2I", data)))
    return parameters
