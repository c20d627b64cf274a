"""Pictures as raw buffers in any pixel format, and whether a reading of one is right."""

import inspect
import lzma
import marshal
import zlib
from dataclasses import replace

import numpy as np

from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import twin

USUAL_SIZES = [(144, 176), (120, 160), (240, 320), (128, 128), (192, 256), (96, 128)]


def in_terms_of(form, photograph, rng):
    """An RGB photograph as the picture of a format: its channels, its type and its range."""
    x = photograph.astype(float)
    if form.mosaic:
        rows, columns = np.indices(x.shape[:2])
        colour = np.array([*map("rgb".index, form.mosaic)]).reshape(2, 2)[rows % 2, columns % 2]
        x = np.take_along_axis(x, colour[..., None], axis=2)
    elif form.model == "grey":
        x = x @ [[0.299], [0.587], [0.114]]
    bits = form.bits(next(iter(form.holders)))
    if bits > 8 and rng.random() < 0.6:  # finer than the photograph's own levels
        x = (x + rng.random(x.shape) - 0.5).clip(0, 255)
    if bits == 1:
        x = 255.0 * (x > np.median(x))
    if "A" in form.holders:
        x = np.dstack([x, np.full(x.shape[:2], 255)])
    if form.dtype.kind == "f":
        return (x / 255).astype(form.dtype)
    if form.dtype.kind == "i":
        return np.rint((x - 128) * min(2.0 ** (bits - 8), 16)).astype(form.dtype)
    filling = form.model in ("rgb", "yuv") or bits < 8
    return np.rint(
        x / 255 * (np.iinfo(form.dtype).max if filling else 2 ** min(bits, 20) - 1)
    ).astype(form.dtype)


def planted_buffer(form, photographs, rng, *, odd=False, stride=False, header=False, frames=1):
    """The true reading, and the buffer. Frames pan over one photograph, or cut to others."""
    first = photographs[0]
    sizes = [
        each for each in USUAL_SIZES if each[0] + 8 <= len(first) and each[1] + 8 <= first.shape[1]
    ]
    height, width = sizes[rng.integers(len(sizes))]
    if rng.random() < 0.2:  # upright
        height, width, photographs = width, height, [x.swapaxes(0, 1) for x in photographs]
        first = photographs[0]
    if odd:
        height, width = (int(side - rng.integers(1, 24)) for side in (height, width))
    height += -height % 8 * form.planes[0].upright
    cut, pictures = rng.random() < 0.3, []
    for k in range(frames):
        x = photographs[k * cut % len(photographs)]
        x = x if x.shape[0] >= height + 8 and x.shape[1] >= width + 8 else first
        pictures.append(
            in_terms_of(
                form,
                x[k % 4 * 2 :, k % 8 :][:height, :width],
                np.random.default_rng([int(first.sum()), 1]),
            )
        )
    raw = replace(Raw.of(form, height, width), frames=frames)
    raw = replace(
        raw, colours=f"{rng.choice(['bt601', 'bt709'])} {rng.choice(['limited', 'full'])}"
    )
    if stride:
        used, multiple = raw.planes[0].used, int(rng.choice([16, 32, 64, 128]))
        raw = replace(raw, padding=-used % multiple or multiple)
        if len(form.planes) > 1:
            first_plane, second = raw.planes[:2]
            later = (
                first_plane.stride
                * second.packing.block
                // first_plane.packing.block
                // second.packing.across
            )
            raw = replace(raw, later_padding=later - second.used)
    if header:
        raw = replace(raw, header=int(rng.choice([16, 54, 128, 512, 1024, rng.integers(1, 2000)])))
    data = raw.apply(np.concatenate(pictures)[None]).ravel()
    if rng.random() < 0.6:
        data[: raw.header] = rng.integers(256, size=raw.header)
    return raw, data


def is_colourful(x):
    """A mosaic of a grey photograph is that photograph, and a blank corner has no rows."""
    if x.shape[2] != 3 or min(x.shape[:2]) < 200:
        return False
    tint = np.abs(x[..., 0] - x[..., 2].astype(int)).mean()
    return tint > 2 and x[:96, :110].std(axis=(0, 1)).min() > 8


def random_buffer(form, pool, rng):
    """With a random choice of photographs, odd sizes, stride, header and frames."""
    twists = {name: rng.random() < 0.4 for name in ("odd", "stride", "header")}
    some = [pool[k] for k in rng.integers(len(pool), size=3)]
    return planted_buffer(form, some, rng, frames=rng.choice([1, 1, 1, 2, 3, 5]), **twists)


def is_right(found, truth, data):
    """In size, frames and samples, up to what bytes cannot settle."""
    if not isinstance(found, Raw):  # it was rearranged too
        return False
    if (found.shape[:2], found.frames) != (truth.shape[:2], truth.frames):
        return False
    if found.form.model != truth.form.model:
        return False
    buffer, wanted = data[None, None, :, None], truth.undo(data[None, None, :, None])
    forms = [found.form, twin(found.form)]
    for form in filter(None, forms):
        picture = replace(found, pixel_format=form.name, colours=truth.colours).undo(buffer)
        common = min(picture.shape[3], wanted.shape[3], 3)
        picture = ~picture if form.inverted != truth.form.inverted else picture
        if form.model == "yuv":  # the same samples may be said to have more bits
            if np.abs(picture[..., :3] - wanted[..., :3].astype(int)).max() <= 1:
                return True
        elif np.array_equal(picture[..., :common], wanted[..., :common]):
            return True
    if found.form.model == "rgb" and len(truth.planes) > 2:  # planes may come in any order
        return sorted(map(np.sum, np.moveaxis(picture[..., :3], 3, 0))) == sorted(
            map(np.sum, np.moveaxis(wanted[..., :3], 3, 0))
        )
    return False


def no_pictures(rng):
    """Sound, text, tables and compressed bytes."""
    time = np.arange(60_000) / 16_000
    notes = np.repeat(rng.uniform(110, 880, 12), 5000)
    tune = sum(np.sin(2 * np.pi * k * np.cumsum(notes) / 16_000) / k for k in (1, 2, 3))
    rumble = np.convolve(rng.normal(size=60_000), np.hanning(40), "same")
    words = rng.choice(["ship", "a", "of", "harbour", "the", "light", "\n"], 20_000)
    sounds = {
        "a tone": (9000 * np.sin(2 * np.pi * rng.uniform(100, 900) * time)).astype("<i2"),
        "a tune": (6000 * tune + rng.normal(0, 30, 60_000)).astype("<i2"),
        "stereo": (900 * np.stack([rumble, np.roll(rumble, 5)], 1)).astype("<i2"),
        "sound in floats": (rumble / 20).astype("<f4"),
        "weights": rng.normal(size=30_000).astype("<f4"),
    }
    text = " ".join(words).encode()
    others = {
        "text": text,
        "a log": "".join(f"{k:06} {rng.random():.6f} ok\n" for k in range(4000)).encode(),
        "deflate": zlib.compress(rumble.astype("f4").tobytes()),
        "xz": lzma.compress(text),
        "zeros": bytes(50_000),
        "a program": marshal.dumps(compile(inspect.getsource(inspect), "", "exec")),
    }
    return {k: v.ravel().view("u1") for k, v in sounds.items()} | {
        k: np.frombuffer(v, "u1") for k, v in others.items()
    }
