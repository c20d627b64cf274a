"""Kinds of plain garbling on which no model is trained or tuned.

Each function takes one RGB picture and a random generator, and returns a picture of the same shape.
`training/composing/` must not gain any of them, or the figures that they give would mean nothing.
"""

import base64
import hashlib
import io
import zlib

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from tests import foreign


def _fill(x, data):
    """Shape bytes like a picture, repeating them if they are too few."""
    return np.resize(np.frombuffer(bytes(data), "u1"), x.shape)


def _within(x, part):
    """Put a smaller picture back into the corner of the one that it was cut from."""
    whole = x.copy()
    whole[: len(part), : part.shape[1]] = part
    return whole


def hilbert_order(x, rng):
    side = 2 ** int(np.ceil(np.log2(max(x.shape[:2]))))
    stretched = np.asarray(Image.fromarray(x).resize((side, side), Image.Resampling.NEAREST))
    return foreign.hilbert_order(stretched)[: len(x), : x.shape[1]]


def zigzag_order(x, rng):
    return foreign.diagonal_order(x)


def spiral_order(x, rng):
    return foreign.spiral_order(x)


def dct_coefficients(x, rng):
    return _within(x, foreign.dct_coefficients(x))


def bit_planes(x, rng):
    return _within(x, foreign.bit_planes(x))


def repeating_key(x, rng):
    return x ^ _fill(x, rng.bytes(int(rng.integers(5, 40))))


def pixels_sorted_in_rows(x, rng):
    return foreign.rows_sorted(x)


def rows_summed(x, rng):
    return foreign.png_filter_undone_twice(x)


def block_cipher(x, rng):
    """Electronic codebook mode, in which equal blocks of 16 bytes stay equal."""
    data, key = x.tobytes(), rng.bytes(8)
    blocks = (data[k : k + 16] for k in range(0, len(data), 16))
    return _fill(x, b"".join(hashlib.blake2b(b, digest_size=16, key=key).digest() for b in blocks))


def wavelet_coefficients(x, rng):
    values = x.astype(int)
    for axis in (0, 1):
        pairs = np.arange(0, x.shape[axis] - 1, 2)
        first, second = (values.take(pairs + k, axis) for k in (0, 1))
        values = np.concatenate([(first + second) // 2, first - second], axis)
    return _within(x, values.astype("u1"))


def base64_text(x, rng):
    return _fill(x, base64.b64encode(x.tobytes()))


def deflate_stream(x, rng):
    return _fill(x, zlib.compress(x.tobytes(), 1))


def bit_reversed_rows(x, rng):
    """The order in which an in-place FFT leaves its input."""
    return x[np.argsort([int(f"{row:016b}"[::-1], 2) for row in range(len(x))])]


def serpentine_bands(x, rng):
    """A panel of lights that is wired back and forth, several rows at a time."""
    backwards = np.arange(len(x)) // int(rng.integers(2, 6)) % 2 == 1
    return np.where(backwards[:, None, None], x[:, ::-1], x)


def echo(x, rng):
    """A sound editor's echo, on bytes that wrap round."""
    return x + (np.roll(x, int(rng.integers(500, 5000))) * 0.7).astype("u1")


def run_lengths_out_of_step(x, rng):
    """A run-length decoder that takes some values for counts."""
    pixels = x.reshape(-1, 3)
    counts = np.where(rng.random(len(pixels)) < 0.02, pixels[:, 0] // 2, 1)
    return _fill(x, pixels.repeat(counts, axis=0))


def compressed_texture_misaligned(x, rng):
    """BC1 blocks that are decoded from a few bytes too late."""
    Image.fromarray(x).save(file := io.BytesIO(), "DDS", pixel_format="DXT1")
    data = file.getvalue()[128 + int(rng.choice([1, 2, 4])) :] + bytes(8)
    return np.asarray(Image.frombytes("RGBA", x.shape[1::-1], data, "bcn", 1).convert("RGB"))


def chroma_stride(x, rng):
    """The chroma planes alone are read with rows of the wrong length."""
    planes = np.array(Image.fromarray(x).convert("YCbCr"))
    padded = np.pad(planes[..., 1:], ((0, 0), (0, int(rng.integers(8, 40))), (0, 0)))
    planes[..., 1:] = np.resize(padded, planes[..., 1:].shape)
    return np.asarray(Image.frombytes("YCbCr", x.shape[1::-1], planes.tobytes()).convert("RGB"))


def phases_lost_in_blocks(x, rng):
    """The signs of the DCT coefficients are scrambled, as in the selective encryption of JPEG."""
    blocks = foreign.cropped(x, 8).reshape(len(x) // 8, 8, -1, 8, 3) - 128.0
    spectra = fft.dctn(blocks, axes=(1, 3)) * rng.choice([-1, 1], blocks.shape)
    pixels = fft.idctn(spectra, axes=(1, 3)) + 128
    return _within(x, pixels.clip(0, 255).astype("u1").reshape(len(x) // 8 * 8, -1, 3))


def faulty_video_memory(x, rng):
    """A regular pattern of short runs holds the wrong data."""
    rows, columns = np.indices(x.shape[:2])
    struck = (rows // 2 % 4 == 0) & ((columns // 8 + rows // 8) % 3 == 0)
    return np.where(struck[..., None], rng.integers(2, size=x.shape, dtype="u1") * 255, x)


def rings_turned(x, rng):
    """Each ring round the centre is turned by its own angle."""
    centre = np.array(x.shape[:2])[:, None, None] / 2
    down, across = np.indices(x.shape[:2]) - centre
    rings = (np.hypot(down, across) // 6).astype(int)
    places = (across + 1j * down) * np.exp(1j * rng.uniform(0, 7, rings.max() + 1)[rings])
    rows, columns = (np.array([places.imag, places.real]) + centre).astype(int)
    return x[rows % len(x), columns % x.shape[1]]


def shards_displaced(x, rng):
    """Irregular pieces each show another part of the picture, as when vertices are corrupt."""
    seeds = rng.random(x.shape[:2]) > 150 / x[..., 0].size
    nearest = ndimage.distance_transform_edt(seeds, return_indices=True)[1]
    rows, columns = np.indices(x.shape[:2]) + rng.integers(999, size=(2, *seeds.shape))[:, *nearest]
    return x[rows % len(x), columns % x.shape[1]]


KINDS = (
    *(hilbert_order, zigzag_order, spiral_order, dct_coefficients, bit_planes, repeating_key),
    *(pixels_sorted_in_rows, rows_summed, block_cipher, wavelet_coefficients, base64_text),
    *(deflate_stream, bit_reversed_rows, serpentine_bands, echo, run_lengths_out_of_step),
    *(compressed_texture_misaligned, chroma_stride, phases_lost_in_blocks, faulty_video_memory),
    *(rings_turned, shards_displaced),
)
