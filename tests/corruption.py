"""Encode pictures, damage the bytes of their files, and grade a repair by its blocks."""

import io

import av
import cv2
import numpy as np
from PIL import Image, ImageOps

from ungarble.datasets.codecs.jpeg.coefficients import Coding
from ungarble.datasets.codecs.jpeg.segments import pack_segment, read_header


def save(x, kind="JPEG", **options):
    Image.fromarray(x).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def encode_with_pillow(x, rng):
    quality, subsampling = int(rng.choice([75, 85, 90, 95])), int(rng.choice([0, 1, 2, 2]))
    return save(x, quality=quality, subsampling=subsampling, optimize=bool(rng.random() < 0.3))


def encode_with_opencv(x, rng):
    options = [cv2.IMWRITE_JPEG_RST_INTERVAL, int(rng.choice([0, 0, 8, x.shape[1] // 16]))]
    return cv2.imencode(".jpg", x[..., ::-1], options)[1].tobytes()


def encode_with_ffmpeg(x, rng):
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.height, encoder.width, encoder.pix_fmt = *x.shape[:2], "yuvj420p"
    encoder.qmin = encoder.qmax = int(rng.integers(2, 6))
    encoder.time_base, encoder.thread_count = 1, 1
    convert = av.video.reformatter.VideoReformatter().reformat
    frame = convert(av.VideoFrame.from_ndarray(x), format="yuvj420p", threads=1)
    return b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None)))


ENCODERS = (encode_with_pillow, encode_with_opencv, encode_with_ffmpeg)


def add_thumbnail(data, x):
    """Give a JPEG an EXIF segment with a thumbnail of 160x120, which has bars if need be."""
    thumbnail = save(np.asarray(ImageOps.pad(Image.fromarray(x), (160, 120))))
    return data[:2] + pack_segment(0xE1, Image.Exif().tobytes() + thumbnail) + data[2:]


def flip_bit(data, bit):
    damaged = bytearray(data)
    damaged[bit // 8] ^= 128 >> bit % 8
    return bytes(damaged)


def flip_at_random(data, rng):
    """Return the damaged file, and the spans of the old bytes that are gone."""
    bit = int(rng.integers(8 * read_header(data).scan.stop, 8 * len(data) - 16))
    return flip_bit(data, bit), [(bit // 8, bit // 8 + 1)]


def damage_runs(data, rng):
    """Lose, insert or overwrite up to three runs of up to 4 KB. Short ones are as likely."""
    places = rng.integers(read_header(data).scan.stop, len(data) - 2, rng.integers(1, 4))
    spans = []
    for start in sorted(places.tolist(), reverse=True):
        length, way = int(4096 ** rng.random()), rng.integers(4)
        stop = min(start + length, len(data) - 2) if way else start
        new = (rng.bytes(length), b"", rng.bytes(stop - start), bytes(stop - start))[way]
        data, spans = data[:start] + new + data[stop:], [*spans, (start, stop)]
    return data, spans


def overwrite_start(data, rng):
    length = max(len(data) // 20, read_header(data).scan.stop)
    return rng.bytes(length) + data[length:], [(0, length)]


def decode_units(data):
    coding = Coding.read(header := read_header(data))
    return coding, coding.decode(data, 8 * header.scan.stop, coding.count)


def grade_blocks(original, repaired, spans):
    """Return the shares of the surviving units that are in place, and also within 3 levels."""
    (coding, true), (found, ours) = decode_units(original), decode_units(repaired)
    if found.grid != coding.grid or true.coefficients.shape != ours.coefficients.shape:
        return 0.0, 0.0
    alive = np.ones(coding.count, bool)
    for start, stop in spans:
        alive &= (true.starts[1:] <= 8 * start) | (true.starts[:-1] >= 8 * max(stop, start + 1))
    errors = np.abs(true.coefficients.astype(int) - ours.coefficients)[alive]
    placed = ~errors[..., 1:].any(axis=(1, 2))
    levels = errors[..., 0] * np.array(coding.quantisers)[coding.components, 0] / 8
    return placed.mean(), (placed & (levels <= 3).all(axis=1)).mean()


def measure_psnr(original, other):
    """Compare two files as a lenient decoder shows them. One that it refuses has 0 dB."""
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    one, two = (cv2.imdecode(np.frombuffer(each, "u1"), flags) for each in (original, other))
    return 0.0 if two is None or one.shape != two.shape else min(cv2.PSNR(one, two), 99)
