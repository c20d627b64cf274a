"""Textures, screens and memory dumps, made without the code that reads them."""

import zlib
from functools import partial

import etcpak
import numpy as np
from PIL import Image

from tests.buffers import in_terms_of, is_right, no_pictures
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS, pixel_format

ENCODERS = {
    "bc1": (etcpak.compress_bc1, 8),
    "bc3": (etcpak.compress_bc3, 16),
    "bc7": (etcpak.compress_bc7, 16),
    "etc1": (etcpak.compress_etc1_rgb, 8),
    "etc2_rgb": (etcpak.compress_etc2_rgb, 8),
    "etc2_rgba": (etcpak.compress_etc2_rgba, 16),
}
SCREEN_FORMATS = ["bgra", "rgb565le", "rgb24", "gray", "rgb565be", "monob", "gray4"]
SCREEN_FORMATS += ["rgba4444le", "rgba5551le", "rgb332", "pal8"]
SIZES = [(128, 128), (128, 256), (256, 256), (256, 128), (192, 256), (160, 224), (256, 320)]


def resize(picture, height, width):
    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))


def fit(picture, height, width):
    """Crop a picture, which keeps the pixels of graphics as they are, or else enlarge it."""
    if len(picture) < height or picture.shape[1] < width:
        return resize(picture, height, width)
    return picture[:height, :width]


def count_corners(picture):
    """Return the share of pixels that plain rows or columns do not explain."""
    return (np.abs(np.diff(np.diff(picture[..., 1].astype(int), axis=0), axis=1)) > 8).mean()


def add_alpha(picture):
    return np.dstack([picture, np.full(picture.shape[:2], 255, "u1")])[..., :4]


def compress(picture, name):
    """Return (rows, columns, bytes) blocks. A name of no codec gives the pixels as they are."""
    if name not in ENCODERS:
        return {"gray": picture[..., 1:2], "rgb24": picture[..., :3], "rgba": add_alpha(picture)}[
            name
        ]
    encode, size = ENCODERS[name]
    whole = np.pad(add_alpha(picture), [(0, -n % 4) for n in picture.shape[:2]] + [(0, 0)], "edge")
    data = encode(whole.tobytes(), *whole.shape[1::-1])
    return np.frombuffer(data, "u1").reshape(len(whole) // 4, -1, size)


def interleave(grid, pattern):
    """Store (rows, columns, bytes) in tiles, whose address bits are listed from the lowest on."""
    height, width = (1 << pattern.count(axis) for axis in "yx")
    grid = np.pad(grid, [(0, -len(grid) % height), (0, -grid.shape[1] % width), (0, 0)])
    places = dict(zip("yx", np.indices(grid.shape[:2]), strict=True))
    address = (places["y"] // height * (grid.shape[1] // width) + places["x"] // width) << len(
        pattern
    )
    for bit, axis in enumerate(pattern):
        address |= (places[axis] & 1) << bit
        places[axis] >>= 1
    return grid.reshape(-1, grid.shape[2])[np.argsort(address.ravel())].tobytes()


def tile_for_switch(grid):
    """Follow the address formula of the Tegra X1, in bytes."""
    rows = len(grid) * 3 // 2
    gobs = next(n for n in (16, 8, 4, 2, 1) if rows >= 8 * n or n == 1)
    plain = grid.reshape(len(grid), -1)
    plain = np.pad(plain, [(0, -len(plain) % (8 * gobs)), (0, -plain.shape[1] % 64)])
    y, x = np.indices(plain.shape)
    address = (
        y // (8 * gobs) * (plain.shape[1] // 64) + x // 64
    ) * 512 * gobs + y // 8 % gobs * 512
    address += x % 64 // 32 * 256 + y % 8 // 2 * 64 + x % 32 // 16 * 32 + y % 2 * 16 + x % 16
    return plain.ravel()[np.argsort(address.ravel())].tobytes()


def tile_for_xbox(grid):
    """Follow the address formula of the Xbox 360, in elements."""
    grid = np.pad(grid, [(0, -len(grid) % 32), (0, -grid.shape[1] % 32), (0, 0)])
    (y, x), shift = np.indices(grid.shape[:2]), grid.shape[2].bit_length() - 1
    macro = (x // 32 + y // 32 * (grid.shape[1] // 32)) << shift + 7
    micro = (x % 8 + (y & 14) * 4) << shift
    own = macro + (micro & ~15) * 2 + micro % 16 + y % 2 * 16
    address = (own & ~511) * 8 + (y & 16) * 128 + (own & 448) * 4 + own % 64
    address += ((y & 8) // 4 + x // 8) % 4 * 64
    return grid.reshape(-1, grid.shape[2])[np.argsort(address.ravel())].tobytes()


TILERS = {
    "linear": lambda grid: grid.tobytes(),
    "morton": lambda grid: interleave(grid, "xy" * (min(grid.shape[:2]) - 1).bit_length()),
    "psp": lambda grid: interleave(grid.reshape(len(grid), -1, 1), "xxxxyyy"),
    "switch": tile_for_switch,
    "xbox360": tile_for_xbox,
}


def make_texture(picture, name, tiler, *, header=b"", mipmaps=False):
    """Return the bytes of a texture, and those of its largest level in plain rows."""
    levels = [picture]
    while mipmaps and min(levels[-1].shape[:2]) > 4:
        levels.append(resize(levels[-1], *(n // 2 for n in levels[-1].shape[:2])))
    grids = [compress(each, name) for each in levels]
    return header + b"".join(map(tiler, grids)), grids[0].tobytes()


def make_header(rng):
    """Make a header as a container has one: a few numbers among zeros."""
    length = int(rng.choice([16, 32, 52, 64, 128, 148, 256, rng.integers(4, 300)]))
    return (rng.integers(256, size=length) * (rng.random(length) < 0.4)).astype("u1").tobytes()


def make_memory_dump(buffers, size, rng, programs=()):
    """Put buffers among programs, compressed data and zeros. Return the bytes and their offsets."""
    others = [each.tobytes() for each in no_pictures(rng).values()]
    fillers = [*programs, *others, zlib.compress(b"".join(others), 1), rng.bytes(200_000)]

    def fill(length):
        parts = []
        while sum(map(len, parts)) < length:
            own = fillers[rng.integers(len(fillers))]
            parts.append(own[rng.integers(len(own) // 2) :][:1_000_000])
        return b"".join(parts)[:length]

    data, offsets = b"", []
    for buffer in buffers:
        data += fill(int(size / (len(buffers) + 1) * rng.uniform(0.5, 1)) // 4 * 4)
        offsets.append(len(data))
        data += buffer
    return data + fill(size - len(data)), offsets


def shows(expected, buffer, hypothesis):
    """Test whether a repair gives a picture, up to what it leaves open."""
    picture = hypothesis.transform.undo(np.frombuffer(buffer, "u1")[None, None, :, None])[0][
        ..., :3
    ]
    options = [picture, picture[..., ::-1]]
    options += [each.swapaxes(0, 1) for each in options if "transpose" in hypothesis.open]
    return any(np.array_equal(each, expected[..., :3]) for each in options)


def draw_named_tiler(rng):
    return TILERS[rng.choice(["linear"] * 3 + list(TILERS))]


def draw_interleaving(rng):
    pattern = "".join(rng.permutation(list("x" * rng.integers(2, 6) + "y" * rng.integers(2, 6))))
    return partial(interleave, pattern=pattern)


def plant_texture(picture, name, draw_tiler, rng):
    """Return a texture and a test of its reading. Half have a header, and half mipmaps."""
    size = SIZES[rng.integers(len(SIZES))]
    extras = {"header": make_header(rng) * rng.integers(2), "mipmaps": rng.random() < 0.5}
    buffer, rows = make_texture(fit(picture, *size), name, draw_tiler(rng), **extras)
    plain = Raw.of(pixel_format(name), *size).undo(np.frombuffer(rows, "u1")[None, None, :, None])
    return buffer, partial(shows, plain[0], buffer)


def plant_screen(picture, number, rng):
    """Return a screen in the numbered format, and a test of its reading. A third are dithered."""
    size = [(240, 320), (256, 320), (128, 160), (272, 480), (200, 200)][rng.integers(5)]
    name, dithered = SCREEN_FORMATS[number % len(SCREEN_FORMATS)], number % 3 == 0
    image = Image.fromarray(fit(picture, *size))
    dither = Image.Dither.FLOYDSTEINBERG if dithered else Image.Dither.NONE
    if name == "pal8":
        indexed = image.quantize(palette=image.quantize(256), dither=dither)
        order = rng.permutation(256).astype("u1")
        colours = np.resize(np.uint8(indexed.getpalette()), (256, 3))[np.argsort(order)]
        indices = order[np.asarray(indexed)]
        buffer = colours.tobytes() + indices.tobytes()
        return buffer, partial(shows, colours[indices], buffer)
    if name == "monob":
        image = image.convert("1", dither=dither).convert("RGB")
    elif dithered:
        image = image.quantize(palette=image.quantize(16), dither=dither).convert("RGB")
    truth, samples = Raw.of(FORMATS[name], *size), np.asarray(image)
    samples = samples[..., :1] if name == "monob" else in_terms_of(FORMATS[name], samples, rng)
    buffer = truth.apply(samples[None]).ravel()
    return buffer.tobytes(), lambda hypothesis: is_right(hypothesis.transform, truth, buffer)


def plant_indices(picture, rng):
    """Return the indices of a picture whose palette is lost, and a test of their reading."""
    size = [(240, 320), (128, 160), (150, 300)][rng.integers(3)]
    indexed = Image.fromarray(fit(picture, *size)).quantize(256)
    indices = rng.permutation(256).astype("u1")[np.asarray(indexed)]
    return indices.tobytes(), lambda hypothesis: hypothesis.transform.shape == (*size, 1)
