"""The mistakes of tensor code, made with NumPy and einops alone.

Each case takes photographs and a generator, and gives a true array and what the person got.
"""

from pathlib import Path

import numpy as np
from einops import rearrange
from PIL import Image

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
SIZES = ((64, 64), (48, 80), (96, 64), (112, 112), (96, 128))


def resized(photograph, height, width):
    return np.asarray(Image.fromarray(photograph).resize((width, height), Image.BICUBIC))


def batch(photographs, rng, count=None, size=None):
    size = size or SIZES[rng.integers(len(SIZES))]
    chosen = rng.permutation(len(photographs))[: count or rng.choice([2, 4, 5, 8, 16])]
    return np.stack([resized(photographs[k], *size) for k in chosen])


def normalised(images):
    """Channels first."""
    return np.ascontiguousarray(np.moveaxis((images / np.float32(255) - MEAN) / DEVIATION, -1, -3))


def pan(photograph, frames, size, speed):
    """A camera that moves across a scene."""
    height, width = size
    scene = resized(photograph, height + speed * frames // 2, width + speed * frames)
    return np.stack([scene[speed * k // 2 :, speed * k :][:height, :width] for k in range(frames)])


def clips(photographs, rng):
    """(batch, time, height, width, channels): pans at some speed, or slide shows."""
    count, frames = int(rng.choice([1, 2, 4])), int(rng.choice([4, 5, 6, 8, 16]))
    size, speed = SIZES[rng.integers(3)], int(rng.choice([0, 1, 2, 4]))
    if not speed:
        return np.stack([batch(photographs, rng, frames, size) for _ in range(count)])
    return np.stack(
        [pan(x, frames, size, speed) for x in batch(photographs, rng, count, (160, 200))]
    )


def cube(photographs, rng):
    """(height, width, bands), each band a mixture of the colours."""
    bands = int(rng.choice([5, 8, 13, 31]))
    weights = np.exp(-((np.linspace(0, 2, bands) - np.arange(3)[:, None]) ** 2))
    return (batch(photographs, rng, 1)[0] @ weights * rng.uniform(8, 30, bands)).astype("u2")


def volumes(names):
    """The real ones that nibabel ships, as (x, y, z[, time])."""
    import nibabel

    folder = Path(nibabel.__file__).parent / "tests" / "data"
    arrays = (np.asarray(nibabel.load(folder / name).dataobj) for name in names)
    return [np.ascontiguousarray(each, each.dtype.newbyteorder("=")) for each in arrays]


def view_for_permute(photographs, rng):
    x = normalised(batch(photographs, rng))
    return x, np.moveaxis(x, 1, 3).reshape(x.shape)


def view_for_permute_back(photographs, rng):
    x = np.moveaxis(normalised(batch(photographs, rng)), 1, 3)
    return x, np.moveaxis(x, 3, 1).reshape(x.shape)


def _unpatchified(order):
    def case(photographs, rng):
        x = normalised(batch(photographs, rng))
        side = int(rng.choice([4, 8, 16]))
        sizes = {"p": side, "q": side, "h": x.shape[2] // side}
        tokens = rearrange(x, "n c (h p) (w q) -> n (h w) (p q c)", **sizes)
        return x, rearrange(tokens, f"n {order} -> n c (h p) (w q)", **sizes)

    return case


def time_and_channels(photographs, rng):
    x = normalised(clips(photographs, rng))
    return x, x.swapaxes(1, 2).reshape(x.shape)


def channels_and_time(photographs, rng):
    x = normalised(clips(photographs, rng)).swapaxes(1, 2)
    return x, x.swapaxes(1, 2).reshape(x.shape)


def clips_viewed(photographs, rng):
    x = clips(photographs, rng)
    return x, x.transpose(0, 4, 1, 2, 3).reshape(x.shape)


def batch_mixed_in(photographs, rng):
    x = batch(photographs, rng)[..., 1]
    return x, x.transpose(1, 2, 0).reshape(x.shape)


def colour_batch_mixed_in(photographs, rng):
    x = batch(photographs, rng)
    return x, x.transpose(1, 2, 3, 0).reshape(x.shape)


def batch_and_channels(photographs, rng):
    x = normalised(batch(photographs, rng, rng.choice([4, 5, 8, 16])))
    return x, x.swapaxes(0, 1).reshape(x.shape)


def band_interleave(photographs, rng):
    x = cube(photographs, rng)
    return x, x.transpose([(2, 0, 1), (0, 2, 1)][rng.integers(2)]).reshape(x.shape)


def in_fortran_order(x, rng):
    return x, x.ravel("F").reshape(x.shape) if rng.random() < 0.5 else x.ravel().reshape(
        x.shape, order="F"
    )


def slices_and_time(series):
    x = series.transpose(3, 2, 0, 1)
    return x, x.swapaxes(0, 1).reshape(x.shape)


def scaled_again(photographs, rng):
    x = batch(photographs, rng, size=(128, 160))
    return x, (x.astype(int) * 255 % 256).astype("u1")


CASES = {
    "`view` for `permute`, to channels first": view_for_permute,
    "`view` for `permute`, to channels last": view_for_permute_back,
    "patches unpacked as (c p q)": _unpatchified("(h w) (c p q)"),
    "patches unpacked as (q p c)": _unpatchified("(h w) (q p c)"),
    "patches unpacked on a transposed grid": _unpatchified("(w h) (p q c)"),
    "time and channels exchanged": time_and_channels,
    "the same, with channels first": channels_and_time,
    "clips viewed with channels last": clips_viewed,
    "the batch axis mixed in, grey": batch_mixed_in,
    "the batch axis mixed in, colour": colour_batch_mixed_in,
    "batch and channels exchanged": batch_and_channels,
    "a cube in another interleave": band_interleave,
    "a cube in Fortran order": lambda photographs, rng: in_fortran_order(
        cube(photographs, rng), rng
    ),
    "0..255 scaled by 255 again": scaled_again,
}
