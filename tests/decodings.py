"""Pictures that were written in one pixel format and decoded in another, as people do it.

They are made with NumPy, Pillow, OpenCV and FFmpeg, and owe nothing to the product's table. Each
function takes one RGB photograph, and gives the best that can come back and what the person got.
The best has NaN wherever the samples did not survive.
"""

import av
import cv2
import numpy as np
from PIL import Image

from tests.planted import cropped, sixteen_bits
from tests.real import grey


def with_alpha(x):
    return np.dstack([x, np.full_like(x[..., 0], 255)])


def first_rows(x, share):
    best = x.astype(float)
    best[int(len(x) * share) - 1 :] = np.nan
    return best


def converted(x, name):
    """The bytes of each plane, as FFmpeg writes them."""
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(x), "rgb24").reformat(format=name)
    return [np.frombuffer(p, "u1").reshape(p.height, -1) for p in frame.planes]


def buffer_of(x, name, *row_bytes):
    """`row_bytes` are those of each plane for a pixel of the picture."""
    planes = zip(converted(x, name), row_bytes, strict=True)
    return np.concatenate([p[:, : int(x.shape[1] * n)].ravel() for p, n in planes])


def unclipped(best, got):
    """Where the decoder clipped in any of the pixels that share chroma, nothing need come back."""
    clipped = ((got == 0) | (got == 255)).reshape(len(got), -1, 6).any(axis=2).repeat(2, axis=1)
    return np.where(np.atleast_3d(clipped), np.nan, np.atleast_3d(best)).squeeze()


def rgba_as_rgb(x):
    return first_rows(x, 3 / 4), with_alpha(x).ravel()[: x.size].reshape(x.shape)


def rgb_as_rgba(x):
    return x, np.pad(x.ravel(), (0, x.size // 3)).reshape(*x.shape[:2], 4)


def rgb_as_grey(x):
    return first_rows(x, 1 / 3), x.ravel()[: x.size // 3].reshape(x.shape[:2])


def grey_as_rgb(x):
    x = grey(cropped(x, 3))
    return x, x.reshape(len(x) // 3, -1, 3)


def argb_as_rgba(x):
    return with_alpha(x), np.roll(with_alpha(x), 1, -1)


def words_as_bytes(x):
    x = sixteen_bits(grey(x))
    return x, x.view("u1")


def colour_words_as_bytes(x):
    x = sixteen_bits(np.ascontiguousarray(x))
    return x, x.view("u1")


def ten_bits_as_bytes(x):
    x = sixteen_bits(grey(cropped(x, 4))) >> 6
    fours = x.reshape(len(x), -1, 4)
    low = (fours & 3) @ np.uint16([1, 4, 16, 64])
    return x, np.dstack([fours >> 2, low]).astype("u1").reshape(len(x), -1)


def twelve_bits_as_bytes(x):
    x = sixteen_bits(grey(cropped(x, 2))) >> 4
    twos = x.reshape(len(x), -1, 2)
    low = (twos & 15) @ np.uint16([1, 16])
    return x, np.dstack([twos >> 4, low]).astype("u1").reshape(len(x), -1)


def rgb565_swapped(x):
    def unpacked(words):
        return np.dstack([words >> 11 << 3, words >> 5 << 2, words << 3]).astype("u1")

    red, green, blue = np.moveaxis(x.astype("u2"), 2, 0)
    words = red >> 3 << 11 | green >> 2 << 5 | blue >> 3
    return unpacked(words), unpacked(words.byteswap())


def uyvy_as_yuyv(x):
    x = cropped(x, 2)
    buffer = buffer_of(x, "uyvy422", 2).reshape(len(x), -1, 2)
    got = cv2.cvtColor(buffer, cv2.COLOR_YUV2RGB_YUYV)
    return unclipped(cv2.cvtColor(buffer, cv2.COLOR_YUV2RGB_UYVY), got), got


def words_as_yuyv(x):
    x = sixteen_bits(grey(cropped(x, 2)))
    got = cv2.cvtColor(x.view("u1").reshape(len(x), -1, 2), cv2.COLOR_YUV2RGB_YUYV)
    return unclipped(x, got), got


def chroma_late(x, rows=8):
    x = cropped(x, 2)
    buffer = buffer_of(x, "nv12", 1, 1).reshape(-1, x.shape[1])
    late = np.pad(np.delete(buffer, np.s_[len(x) : len(x) + rows], axis=0), ((0, rows), (0, 0)))
    got = cv2.cvtColor(late, cv2.COLOR_YUV2RGB_NV12)
    best = unclipped(cv2.cvtColor(buffer, cv2.COLOR_YUV2RGB_NV12), got)
    best[: 2 * rows] = np.nan
    return best, got


def ycbcr_as_rgb(x):
    return x, np.asarray(Image.fromarray(x).convert("YCbCr"))


def bits_reversed(x):
    x = grey(cropped(x, 8))
    bits = np.uint8(255) * (x > np.median(x))
    return bits, bits.reshape(len(x), -1, 8)[..., ::-1].reshape(x.shape)


def bytes_as_bits(x):
    x = grey(cropped(x, 8))
    mask = (x > np.median(x[: len(x) // 8])).astype("u1")
    return first_rows(mask, 1 / 8), np.unpackbits(mask.ravel())[: x.size].reshape(x.shape)


def thirteen_bits_unsigned(x):
    x = (sixteen_bits(grey(x)) >> 4).astype("i2")
    x -= np.int16(np.quantile(x, 0.3))
    return x, x & 0x1FFF


def text_mode(x):
    x = np.ascontiguousarray(x).copy()
    x[2:12, 2, 0] = 10  # a bright photograph may have no such byte
    got = np.frombuffer(x.tobytes().replace(b"\n", b"\r\n"), "u1")
    return first_rows(x, x.size / len(got) - 0.01), got[: x.size].reshape(x.shape)


def palette_indices(x):
    return None, np.asarray(Image.fromarray(x).quantize(256))


LISTED = [
    *(rgba_as_rgb, rgb_as_rgba, rgb_as_grey, grey_as_rgb, argb_as_rgba, words_as_bytes),
    *(colour_words_as_bytes, ten_bits_as_bytes, twelve_bits_as_bytes, rgb565_swapped),
    *(uyvy_as_yuyv, words_as_yuyv, chroma_late, ycbcr_as_rgb, bits_reversed, bytes_as_bits),
    *(thirteen_bits_unsigned, text_mode, palette_indices),
]


def _as_rgb(x, name, size):
    """Through a format of whole words, and back."""
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(x), "rgb24").reformat(format=name)
    return frame.to_ndarray(format="rgb24"), buffer_of(x, name, *size)


def _pair(written, size, read):
    """A format that is never planted, decoded by OpenCV or shown as bytes at the true size."""

    def make(x):
        x = cropped(x, 4)
        (best, buffer), (height, width, _) = _as_rgb(x, written, size), x.shape
        shape, code = {
            "gray": ((height, -1), None),
            "rgb24": ((height, width, 3), None),
            "rgba": ((height, width, 4), None),
            "rgb565le": ((height, width, 2), cv2.COLOR_BGR5652RGB),
        }[read]
        count = len(buffer) if read == "gray" else np.prod(shape)
        got = np.pad(buffer, (0, max(count - len(buffer), 0)))[:count].reshape(shape)
        got = got if code is None else cv2.cvtColor(got, code)
        best = first_rows(best, count / len(buffer)) if count < len(buffer) else best
        return best, got

    make.__name__ = f"{written} as {read}"
    return make


UNTRAINED = [
    *(_pair("rgb555le", [2], read) for read in ("rgb565le", "rgb24", "gray")),
    *(_pair("rgb444le", [2], read) for read in ("rgb565le", "rgba")),
    *(_pair("x2rgb10le", [4], read) for read in ("rgba", "rgb24")),
    *(_pair("yuv422p", [1, 0.5, 0.5], read) for read in ("rgb24", "rgba")),
    _pair("yuv444p", [1, 1, 1], "rgb24"),
    _pair("p010le", [2, 2], "rgb24"),
    _pair("rgba64le", [8], "rgba"),
]
"""No format that they were written in is planted in training."""


def is_restored(repaired, best, untrained=False):
    """Whether 95% of the samples that survived are back, within 3% of their range.

    Red for blue is left open by some pairs. A depth of 10 or 16 bits may come back as such.
    """
    repaired, best = np.atleast_3d(repaired), np.atleast_3d(best)
    if repaired.dtype.kind == "f":
        return False
    if untrained:
        repaired = (repaired >> 8 if repaired.itemsize == 2 else repaired)[..., :3]
    if repaired.shape != best.shape:
        return False
    known = ~np.isnan(best)
    allowed = 0.03 * np.nanmax(best, initial=0) * (1 + untrained)
    orders = [repaired, repaired[..., ::-1]][: 1 + untrained]
    return any((np.abs(each - 1.0 * best)[known] <= allowed).mean() > 0.95 for each in orders)
