"""Drawn images: text, codes, charts, flags, patterns, sprites, and textures that tile."""

from functools import cache
from importlib import resources

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.made.canvas import Canvas, as_bytes, resized, unit
from ungarble._core import Array

FONTS = ("DejaVuSans", "DejaVuSansMono", "DejaVuSerif-Italic", "STIXGeneral", "DejaVuSans-Bold")
LETTERS = list("eeettaaooiinnsshrdlucmfwypvbgk     .,0123456789ETAW|-_/")


@cache
def load_font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(
        str(resources.files("matplotlib") / f"mpl-data/fonts/ttf/{name}.ttf"), size
    )


def text(c: Canvas) -> Array:
    paper, ink = c.pick(("white", "black"), ("black", "white"), (c.colour(), c.colour()))
    page = Image.new("RGB", c.shape[::-1], paper)
    draw, size = ImageDraw.Draw(page), c.pick(8, 10, 12, 16, 24)
    draw.fontmode, font = c.pick("1", "L", "L"), load_font(c.pick(*FONTS), size)
    lines = ["".join(c.rng.choice(LETTERS, 2 * c.width // size)) for _ in range(c.pick(1, 3, 3))]
    ruled = c.chance(0.2)
    for row, top in enumerate(range(c.pick(0, 4), c.height, size + c.pick(1, 4, 8))):
        line = lines[row % len(lines)]
        draw.text((c.pick(0, 5), top), line[row % 7 * (len(lines) > 1) :], ink, font)
        draw.line([(0, top), (c.width * ruled, top)], ink)
    return np.asarray(page)


def barcodes(c: Canvas) -> Array:
    module, margin = c.pick(1, 2, 2, 3, 4, 6), c.pick(0, 2, 4)
    rows, columns = (max(side // module, 4) for side in c.shape)
    cells = c.rng.integers(2, size=(rows, columns))
    if c.chance(0.45):
        cells[:] = cells[0]
    elif min(rows, columns) > 16:  # the finder patterns of a QR code
        rings = np.abs(np.indices((7, 7)) - 3).max(axis=0) == 2
        cells[:7, :7] = cells[-7:, :7] = cells[:7, -7:] = rings
        module = max(module, 2)
    return as_bytes(
        255 * np.pad(cells, margin, constant_values=1).repeat(module, 0).repeat(module, 1)
    )


def charts(c: Canvas) -> Array:
    page = Image.new("RGB", c.shape[::-1], c.pick("white", "white", "black", (234, 234, 242)))
    draw, pitch = ImageDraw.Draw(page), c.pick(4, 8, 16, 25, 999)
    for at in range(c.pick(0, 3), max(c.shape), pitch):
        draw.line([(at, 0), (at, c.height)], (190,) * 3)
        draw.line([(0, at), (c.width, at)], (190,) * 3)
    step = c.pick(2, 6, 16, 999, 999)
    for left in range(2, c.width * (step < 999), step):
        draw.rectangle(
            [left, c.rng.integers(c.height - 3), left + step * 0.6, c.height - 3], c.colour()
        )
    for _ in range(c.pick(0, 1, 3)):
        walk = unit(
            c.rng.normal(size=c.width // c.pick(1, 4)).cumsum()
            if c.chance(0.6)
            else np.sin(np.arange(c.width) / c.rng.uniform(1, 20))
        )
        points = zip(np.linspace(0, c.width, len(walk)), walk * c.height, strict=True)
        draw.line(list(points), c.colour(), c.pick(1, 2))
    for x, y in c.rng.normal(0.5, 0.2, (c.pick(2, 2, 40, 300), 2)) * c.shape[::-1]:
        draw.ellipse([x, y, x + 2, y + 2], "navy")
    return np.asarray(page)


def flags(c: Canvas) -> Array:
    """Bands, crosses, cantons and diagonals."""
    (y, x), rng = c.grid() / np.array(c.shape)[:, None, None], c.rng
    count, palette = rng.choice([2, 3, 3, 5, 13]), np.array([c.colour() for _ in range(5)])
    across = (y, x, (x + y) / 2, (1 + x - y) / 2)[rng.choice([0, 0, 1, 1, 2, 3])]
    labels = (across * count).astype(int) % rng.choice([2, 3])
    figures = (
        *((abs(y - 0.5) < 0.1) | (abs(x - rng.choice([0.35, 0.5])) < 0.08), abs(x - y) < 0.15),
        *((x < 0.45) & (y < 0.5), np.hypot(x - 0.5, y - 0.5) < 0.2, x < 0.5 - abs(y - 0.5)),
        (x > 0.5) ^ (y > 0.5),
    )
    for k in range(rng.integers(3)):
        labels[figures[rng.integers(len(figures))]] = 3 + k
    flag = palette[labels] * (1 - c.pick(0, 0, 0.3) * (np.sin(9 * x + y) + 1) / 2)[..., None]
    return as_bytes(np.pad(flag, [(c.pick(0, 1),) * 2] * 2 + [(0, 0)]))


def gratings(c: Canvas) -> Array:
    """Stripes, checks, weaves and rings, plain or over a picture."""
    (y, x), rng = c.grid(), c.rng
    waves = []
    for _ in range(c.pick(1, 1, 2)):
        down, across = [
            (0, 1),
            (1, 0),
            (1, 1),
            (1, -1),
            (1, 2),
            rng.normal(size=2),
            rng.normal(size=2),
        ][rng.integers(7)]
        phase = down * y + across * x + c.pick(0, 0, 3, 12) * c.field(2.5)
        if c.chance(0.12):
            phase = np.hypot(y - c.height / 2, x - c.width / 2) ** c.pick(1, 1.4)
        wave = np.sin((phase + 0.5) * 2 * np.pi / rng.choice([2, 2.6, 3, 4, 5.5, 8, 13, 16, 32]))
        waves.append(np.sign(wave) if c.chance(0.4) else wave)
    pattern = (np.prod(waves, axis=0) if c.chance(0.5) else np.mean(waves, axis=0))[..., None]
    if c.chance(0.5):
        light = 128 + (c.photograph() - 128.0) * c.pick(0.1, 0.3, 0.7)
        return as_bytes(light + pattern * rng.uniform(15, 60) + rng.normal(0, 2, pattern.shape))
    return as_bytes((1 + pattern) / 2 * c.colour() + (1 - pattern) / 2 * c.colour())


def gradients(c: Canvas) -> Array:
    (y, x), rng = c.grid() / np.array(c.shape)[:, None, None], c.rng
    ramps = (
        x,
        y,
        x * y,
        x + rng.normal() * y,
        np.hypot(x - 0.5, y - rng.random()),
        np.arctan2(y - 0.5, x - 0.5),
    )
    planes = [unit(ramps[rng.integers(len(ramps))]) for _ in range(c.pick(1, 1, 3, 4))]
    repeats = c.pick(0.999, 0.999, 0.999, 2, 4)
    return c.stored(np.squeeze(np.dstack(planes)) * repeats % 1)


def seamless_textures(c: Canvas) -> Array:
    """Noise, grain, planks and bricks whose opposite borders meet."""
    (y, x), rng = c.grid().astype(int), c.rng
    texture = c.field(c.pick(0.5, 0.8, 1, 1.5, 2), periodic=True)
    if c.chance(0.4):
        texture = unit(texture + c.pick(1, 3) * texture.mean(axis=c.pick(0, 1), keepdims=True))
    if c.chance(0.7):
        rows, columns = c.pick(1, 2, 4, 8), c.pick(1, 1, 2, 4)
        course, down = np.divmod((y + c.pick(0, 0, 3)) % c.height * rows, c.height)
        bond = c.pick(0, 1) * course * c.width // (2 * columns) + c.pick(0, 0, 5)
        brick, across = np.divmod((x + bond) % c.width * columns, c.width)
        shifts = rng.integers(max(c.shape), size=(2, rows, columns))[:, course, brick] * c.pick(
            0, 1
        )
        texture = texture[(y + shifts[0]) % c.height, (x + shifts[1]) % c.width]
        texture = texture + rng.normal(0, c.pick(0, 0.1, 0.2), (rows, columns))[course, brick]
        joint = c.pick(0, 1, 1, 2)
        texture = np.where(
            (down < joint * rows) | (across < joint * columns),
            texture * 0.3 + c.pick(0, 0.8),
            texture,
        )
    if c.chance(0.3):
        texture = np.round(texture * 5) / 5
    return as_bytes((0.3 + texture[..., None]) * rng.uniform(60, 200) * rng.uniform(0.6, 1, 3))


def slanted_sprites(c: Canvas) -> Array:
    """Swords, pencils, slopes and isometric tiles, which a shear would set upright."""
    (y, x), rng = c.grid(), c.rng
    slope = rng.choice([1, -1, 1, -1, 2, -2, 0.5, -0.5, 3, rng.normal()])
    offset = x - c.width / 2 - slope * (y - c.height / 2)
    shades = np.array([c.colour() for _ in range(4)])[rng.integers(4, size=64)]
    colours = shades[(offset // rng.choice([1, 1, 2, 4, 9])).astype(int) % 64]
    if c.chance(0.4):
        colours = c.photograph()
    diamond = abs(x / c.width - 0.5) + abs(y / c.height - 0.5) < 0.5
    if c.chance(0.3):  # a dithered edge
        diamond &= (rng.random(c.shape) > y / c.height) if c.chance(0.5) else (x + y) % 2 == 0
    bar = abs(offset) < rng.uniform(1, 2 + c.width / 5)
    inside = c.pick(
        bar & (abs(y / c.height - 0.5) < rng.uniform(0.3, 0.5)), bar, offset > 0, diamond
    )
    return as_bytes(np.dstack([np.where(inside[..., None], colours, c.pick(0, 255)), 255 * inside]))


def sprite_sheets(c: Canvas) -> Array:
    """Frames of one sprite, or many sprites, on a grid."""
    side = c.pick(*(n for n in (8, 16, 16, 24, 32, 48, 64) if n <= min(c.shape)))
    first, alike, gap = c.sprite(side, side), c.chance(0.6), c.pick(0, 0, 1)
    rows, columns = c.pick((c.height, c.width), (side, c.width), (c.height, side))

    def cell() -> Array:
        frame = np.roll(first, c.rng.integers(-1, 2, 2), (0, 1)) if alike else c.sprite(side, side)
        return np.pad(frame, ((0, gap), (0, gap), (0, 0)), constant_values=200)

    cells = [cell() for _ in range(12)]
    choice = c.rng.integers(12, size=(rows // side, columns // side))
    return np.vstack([np.hstack([cells[k] for k in row]) for row in choice])


def pixel_art(c: Canvas) -> Array:
    """Mazes, boards and sprites of few colours, enlarged."""
    scale, count = c.pick(2, 2, 3, 4, 8), c.pick(2, 3, 6)
    rows, columns = (max(side // scale, 4) for side in c.shape)
    labels = c.rng.integers(count, size=(rows, columns))
    if c.chance(0.5):
        labels[:, columns // 2 :] = labels[:, : (columns + 1) // 2][:, ::-1]
    art = np.array([c.colour() for _ in range(count)])[labels]
    if c.chance(0.5):
        art = c.photograph(rows, columns) // 64 * 85 if c.chance(0.5) else c.sprite(rows, columns)
    if c.chance(0.3):
        art = np.tile(art[: rows // 2, : columns // 2], (2, 2, 1))
    return resized(as_bytes(art), len(art) * scale, art.shape[1] * scale, 0)


KINDS = (
    *(text, barcodes, charts, flags, gratings, gradients),
    *(seamless_textures, slanted_sprites, sprite_sheets, pixel_art),
)
