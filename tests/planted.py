"""Faults as people make them, written in plain NumPy so that they owe nothing to the product."""

import numpy as np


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
