"""Faults as people make them, written in plain NumPy so that they owe nothing to the product."""

import io
import zlib

import numpy as np
from PIL import Image
from scipy import ndimage


def scramble(images, seed):
    """Move the pixels of (n, height, width[, channels]) images by one random permutation."""
    pixels = images.shape[1] * images.shape[2]
    order = np.random.default_rng(seed).permutation(pixels)
    return images.reshape(len(images), pixels, -1)[:, order].reshape(images.shape)


def symmetries(images, mirror_only=False):
    yield images
    yield images[:, :, ::-1]
    if not mirror_only:
        yield images[:, ::-1]
        yield images[:, ::-1, ::-1]
        if images.shape[1] == images.shape[2]:
            turned = images.swapaxes(1, 2)
            yield from (turned, turned[:, ::-1], turned[:, :, ::-1], turned[:, ::-1, ::-1])


def placed(repaired, original, mirror_only=False, among=None):
    """The share of cells that are right in nearly every image, under the best symmetry."""
    shares = []
    for candidate in symmetries(repaired, mirror_only):
        equal = (candidate == original).reshape(*original.shape[:3], -1).all(axis=3)
        right = equal.mean(axis=0) >= 0.98
        shares.append(right[among].mean() if among is not None else right.mean())
    return max(shares)


def same(first, second):
    return first.shape == second.shape and first.dtype == second.dtype and (first == second).all()


def cropped(x, multiple):
    return x[: len(x) // multiple * multiple, : x.shape[1] // multiple * multiple]


def square(x):
    side = 2 ** int(np.log2(min(x.shape[:2])))
    return x[:side, :side]


def sixteen_bits(x):
    """Finer shades below each 8-bit value, so that the two bytes differ."""
    return x.astype(np.uint16) * 256 + np.random.default_rng(0).integers(
        256, size=x.shape, dtype="u2"
    )


def patches(x, p=8):
    height, width = x.shape[:2]
    return x.reshape(height // p, p, width // p, p, -1).swapaxes(1, 2).reshape(x.shape)


def space_to_depth(x, r=2):
    height, width = x.shape[:2]
    return x.reshape(height // r, r, width // r, r, -1).transpose(1, 3, 0, 2, 4).reshape(x.shape)


def morton(x):
    bits = int(np.log2(len(x)))
    order = [axis for bit in range(bits) for axis in (bit, bits + bit)]
    return x.reshape(*[2] * 2 * bits, -1).transpose(*order, 2 * bits).reshape(x.shape)


def adam7(x):
    passes = (
        x[::8, ::8],
        x[::8, 4::8],
        x[4::8, ::4],
        x[::4, 2::4],
        x[2::4, ::2],
        x[::2, 1::2],
        x[1::2],
    )
    return np.concatenate([each.ravel() for each in passes]).reshape(x.shape)


def padded(x, extra=2):
    return np.pad(x.reshape(len(x), -1), ((0, 0), (0, extra))).ravel()[: x.size].reshape(x.shape)


def shifted_rows(x, shift=3):
    moved = x.copy()
    moved[1::2] = np.roll(x[1::2], shift, axis=1)
    return moved


def tiles(x, rows=4, columns=4, seed=0):
    height, width = x.shape[:2]
    cut = x.reshape(rows, height // rows, columns, width // columns, -1).swapaxes(1, 2)
    order = np.random.default_rng(seed).permutation(rows * columns)
    return cut.reshape(-1, *cut.shape[2:])[order].reshape(cut.shape).swapaxes(1, 2).reshape(x.shape)


def keep(x):
    return x


# For each fault: how a picture is made fit for it, and what the person got.
EXACT = {
    "planar as interleaved": (keep, lambda x: x.transpose(2, 0, 1).reshape(x.shape)),
    "interleaved as planar": (keep, lambda x: x.reshape(3, *x.shape[:2]).transpose(1, 2, 0)),
    "Fortran order": (keep, lambda x: x.ravel().reshape(x.shape, order="F")),
    "sides swapped": (
        lambda x: x[:-8] if len(x) == x.shape[1] else x,
        lambda x: x.reshape(x.shape[1], len(x), -1),
    ),
    "band interleave": (keep, lambda x: x.swapaxes(1, 2).reshape(x.shape)),
    "patches": (lambda x: cropped(x, 8), patches),
    "space to depth": (lambda x: cropped(x, 2), space_to_depth),
    "Morton order": (square, morton),
    "fields swapped": (
        lambda x: cropped(x, 2),
        lambda x: x.reshape(-1, 2, *x.shape[1:])[:, ::-1].reshape(x.shape),
    ),
    "interlaced": (keep, lambda x: np.concatenate([x[::2], x[1::2]])),
    "GIF passes": (keep, lambda x: np.concatenate([x[0::8], x[4::8], x[2::4], x[1::2]])),
    "PNG passes": (keep, adam7),
    "shifted rows": (keep, shifted_rows),
    "header offset": (keep, lambda x: np.roll(x, 54)),
    "long offset": (keep, lambda x: np.roll(x, x.size // 5 + 1)),
    "roll": (keep, lambda x: np.roll(x, (11, -13), (0, 1))),
    "fftshift": (keep, lambda x: np.fft.fftshift(x, (0, 1))),
    "byte order": (sixteen_bits, lambda x: x.byteswap()),
    "sign bit": (keep, lambda x: x ^ 0x80),
    "signed type": (sixteen_bits, lambda x: x.view("i2")),
}

# For each fault that destroys samples: what the person got, and the best that can come back.
PARTIAL = {
    "stride": (padded, keep),
    "overflow": (
        lambda x: (x * 1.4).astype(int).astype("u1"),
        lambda x: (x * 1.4).clip(0, 255).astype("u1"),
    ),
    "normalisation": (lambda x: (((x / 127.5 - 1) * 255).astype(int) % 256).astype("u1"), keep),
    "float-bytes": (lambda x: x.astype("f8").view("u1").ravel()[: x.size].reshape(x.shape), keep),
}

STILL_A_PICTURE = {
    "BGR": lambda images: images[..., ::-1],
    "upside down": lambda images: images[:, ::-1],
    "transposed": lambda images: images.swapaxes(1, 2),
    "negative": lambda images: 255 - images,
}


def exchange_bits(x, one, other):
    return x ^ ((x >> one ^ x >> other) & 1) * np.uint8(1 << one | 1 << other)


def filter_by_paeth(x):
    """PNG's fourth filter, as its specification states it."""
    padded = np.pad(x.astype(int), ((1, 0), (1, 0), (0, 0)))
    a, b, c = padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]
    pa, pb, pc = abs(b - c), abs(a - c), abs(a + b - 2 * c)
    return (x - np.where((pa <= pb) & (pa <= pc), a, np.where(pb <= pc, b, c))).astype("u1")


def inflate_png(x):
    """The data of a real PNG after zlib, with each scanline as one grey row."""
    Image.fromarray(x).save(file := io.BytesIO(), "PNG")
    data, stream, at = file.getvalue(), b"", 8
    while at < len(data):
        length = int.from_bytes(data[at : at + 4])
        stream += data[at + 8 : at + 8 + length] * (data[at + 4 : at + 8] == b"IDAT")
        at += length + 12
    return np.frombuffer(zlib.decompress(stream), "u1").reshape(len(x), -1)


def cut_jpeg(x, kept):
    """Decode a JPEG of which only a share is left, as a lenient decoder does."""
    Image.fromarray(x).save(file := io.BytesIO(), "JPEG", quality=90)
    data = file.getvalue()[: int(kept * file.tell())]
    return np.asarray(Image.open(io.BytesIO(data + b"\xff\xd9")))


def deepen(x, depth):
    """One channel of `depth` bits, as smooth as a depth map."""
    smooth = ndimage.gaussian_filter(x.mean(axis=2), 1.5)
    return (smooth * 2 ** (depth - 8)).astype("u2" if depth <= 16 else "u4")


def split_bytes(values, *shifts):
    return np.dstack([values >> shift for shift in shifts]).astype("u1")


def roll_plane(x, channel, shift, axis):
    planes = [*np.moveaxis(x, 2, 0)]
    planes[channel] = np.roll(planes[channel], shift, axis)
    return np.dstack(planes)


def tear(x, share, shift):
    row = int(share * len(x))
    return np.vstack([x[:row], np.roll(x[row:], shift, axis=1)])


# Like EXACT, for the families that the detector was not trained on. Each is under its group's name.
SMALL_FAMILIES = {
    "predictor": {
        "TIFF's predictor": (keep, lambda x: np.diff(x, axis=1, prepend=np.uint8(0))),
        "PNG's filter Up": (keep, lambda x: np.diff(x, axis=0, prepend=np.uint8(0))),
        "PNG's filter Paeth": (keep, filter_by_paeth),
    },
    "png-scanlines": {"the inflated data of a PNG": (keep, inflate_png)},
    "packed-values": {
        "16 bits as grey and alpha": (lambda x: deepen(x, 16), lambda x: split_bytes(x, 8, 0)),
        "13 bits in red and green": (lambda x: deepen(x, 13), lambda x: split_bytes(x, 0, 8, 15)),
        "24 bits in RGB": (lambda x: deepen(x, 24), lambda x: split_bytes(x, 16, 8, 0)),
    },
    "bits": {
        "bits 5 and 6 exchanged": (keep, lambda x: exchange_bits(x, 5, 6)),
        "bits 3 and 4 exchanged": (keep, lambda x: exchange_bits(x, 3, 4)),
        "bits 1 and 7 exchanged": (keep, lambda x: exchange_bits(x, 1, 7)),
        "bit 5 inverted": (keep, lambda x: x ^ 0x20),
        "bits 4 and 6 inverted": (keep, lambda x: x ^ 0x50),
        "nibbles exchanged": (keep, lambda x: x << 4 | x >> 4),
    },
    "tear": {
        "the lower half rolled": (keep, lambda x: tear(x, 0.5, 24)),
        "the lowest quarter rolled": (keep, lambda x: tear(x, 0.75, -50)),
    },
    "displaced-plane": {
        "red rolled by 6 pixels": (keep, lambda x: roll_plane(x, 0, 6, 1)),
        "green rolled on both axes": (keep, lambda x: roll_plane(x, 1, (9, -14), (0, 1))),
        "blue read 100 bytes early": (keep, lambda x: roll_plane(x, 2, 100, None)),
    },
}
