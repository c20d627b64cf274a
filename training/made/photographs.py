"""Photographs that were processed on purpose."""

import numpy as np
from PIL import Image, ImageFilter
from skimage.color import rgb2lab

from training.made.canvas import Canvas, as_bytes, resized
from ungarble._core import Array


def colour_spaces(c: Canvas) -> Array:
    space = c.pick("HSV", "HSV", "HSV", "CIELAB", "CIELAB", "LAB", "CMYK", "hue")
    picture = c.photograph()
    if space == "CIELAB":  # as OpenCV keeps it in bytes
        return as_bytes(rgb2lab(picture) * [2.55, 1, 1] + [0, 128, 128])
    if space == "LAB":  # opponent colours, signed or not
        red, green, blue = np.moveaxis(picture.astype(int), 2, 0)
        opponents = np.dstack([(red - green) // 2, (red + green) // 4 - blue // 2]) + c.pick(0, 128)
        return np.dstack([picture.mean(axis=2).astype(int), opponents]).astype(np.uint8)
    converted = np.array(Image.fromarray(picture).convert(space.replace("hue", "HSV")))
    if space == "HSV" and c.chance(0.3):
        converted[..., 0] = converted[..., 0] * (180 / 256)
    return converted[..., 0] if space == "hue" else converted


def dithers(c: Canvas) -> Array:
    """Error diffusion, ordered dithers and halftone screens."""
    picture, (y, x) = c.photograph(), c.grid().astype(int)
    if c.chance(0.4):
        image = Image.fromarray(picture)
        palette = image.quantize(c.pick(4, 16), Image.Quantize.FASTOCTREE)
        dithered = image.convert("1") if c.chance(0.5) else image.quantize(palette=palette)
        return np.asarray(dithered.convert("RGB"))
    bayer = sum(
        ((x ^ y) >> k & 1) * 2 / 4 ** (k + 1) + (y >> k & 1) / 4 ** (k + 1)
        for k in range(c.pick(1, 2, 3))
    )
    pitch, slant = c.pick(0.5, 0.8, 1.1), c.pick(0, 1, 0.27)
    screen = (2 + np.sin((x + slant * y) * pitch) + np.sin((y - slant * x) * pitch)) / 4
    steps, shades = c.pick(1, 1, 3, 7), picture if c.chance(0.5) else picture[..., 1:2]
    return as_bytes(np.floor(shades / 256 * steps + c.pick(bayer, screen)[..., None]) * 255 / steps)


def sensor_mosaics(c: Canvas) -> Array:
    """Bayer and other mosaics, and the lines of a screen or of a sensor's read-out."""
    picture, (y, x) = c.photograph(), c.grid().astype(int)
    cell = c.pick(1, 1, 1, 2)
    channel = (y // cell + c.pick(0, 1)) % 2 + (x // cell + c.pick(0, 1)) % 2
    if c.chance(0.2):
        lines = c.pick(y % c.pick(2, 3) > 0, c.rng.random(c.width) + 0 * y)
        return as_bytes(picture * (1 - c.pick(0.1, 0.3, 0.6) * lines)[..., None])
    if c.chance(0.15):
        return picture * (channel[..., None] == np.arange(3))
    gains = np.array([c.style.uniform(0.4, 1), 1, c.style.uniform(0.4, 1)])
    return c.stored(picture[y, x, channel] * gains[channel] / 255)


def contact_sheets(c: Canvas) -> Array:
    """Grids of pictures, stereo pairs, and pictures beside their edges."""
    rows, columns = c.pick((1, 2), (2, 1), (1, 3), (2, 2), (2, 2), (3, 3), (2, 4), (4, 4), (6, 6))
    height, width = max(c.height // rows, 12), max(c.width // columns, 12)
    first, kind, gap = c.photograph(height, width + 4), c.pick(0, 0, 1, 2), c.pick(0, 0, 1, 2)

    def cell() -> Array:
        view = first[:, c.rng.integers(5) :][:, :width]
        if kind != 1:
            view = (
                as_bytes(view * c.rng.uniform(0.5, 1.3, 3)) if kind else c.photograph(height, width)
            )
        return np.pad(view, ((gap, gap), (gap, gap), (0, 0)))

    return np.vstack([np.hstack([cell() for _ in range(columns)]) for _ in range(rows)])


def enlargements(c: Canvas) -> Array:
    rows, columns = c.pick((2, 2), (3, 3), (4, 4), (7, 7), (1, 2), (2, 1), (1, 3), (3, 1), (4, 1))
    small = c.photograph(max(c.height // rows, 4), max(c.width // columns, 4))
    if c.chance(0.3):  # squeezed, and not enlarged
        return resized(c.photograph(), max(c.height // rows, 12), max(c.width // columns, 12))
    return resized(small, len(small) * rows, small.shape[1] * columns, c.pick(0, 0, 2, 3))


def padded_pictures(c: Canvas) -> Array:
    """Letterboxes, frames and random crops of padded pictures."""
    sides = c.rng.integers(0, max(min(c.shape) // c.pick(4, 8), 2), (2, 2)) * c.pick(
        1, [[1], [0]], [[0], [1]], [0, 1]
    )
    if c.chance(0.5):
        sides[:, 0] = sides[:, 1]
    picture = c.photograph(*(np.array(c.shape) - sides.sum(axis=1)))
    mode = c.pick("constant", "constant", "constant", "reflect", "edge")
    fill = {"constant_values": c.pick(0, 114, 255)} if mode == "constant" else {}
    return np.pad(picture, [*sides, (0, 0)], mode, **fill)


def augmentations(c: Canvas) -> Array:
    picture, rng = c.photograph().copy(), c.rng
    top, left = (rng.integers(side * 3 // 4) for side in c.shape)
    box = np.s_[top : top + c.height // 2, left : left + c.width // 2]
    image = Image.fromarray(picture)
    match c.pick(
        "turn", "shear", "erase", "paste", "mix", "poster", "solar", "salt", "edges", "blur"
    ):
        case "turn":
            return np.asarray(image.rotate(rng.uniform(-60, 60), c.pick(0, 2)))
        case "shear":
            slant = rng.choice([-1, 1]) * rng.choice([0.3, 0.5, 1])
            matrix = (1, slant, -slant * c.height / 2, 0, 1, 0)
            return np.asarray(
                image.transform(image.size, Image.Transform.AFFINE, matrix, c.pick(0, 2))
            )
        case "erase":
            picture[box] = rng.integers(c.pick(1, 256), size=picture[box].shape)
        case "paste":
            picture[box] = c.photograph()[box]
        case "mix":
            return picture // 2 + c.photograph() // 2
        case "poster":
            return picture & c.pick(0xC0, 0xE0, 0xF0)
        case "solar":
            return np.where(picture > rng.integers(100, 230), ~picture, picture)
        case "salt":
            specks = rng.random(c.shape) < c.pick(0.01, 0.04)
            picture[specks] = rng.integers(2, size=(specks.sum(), 1)) * 255
        case "edges":
            return np.asarray(
                image.filter(
                    c.pick(
                        ImageFilter.FIND_EDGES,
                        ImageFilter.EMBOSS,
                        ImageFilter.SHARPEN,
                        ImageFilter.CONTOUR,
                    )
                )
            )
        case "blur":
            return np.asarray(image.filter(ImageFilter.BoxBlur(c.pick((5, 0), (0, 5), 3))))
    return picture


def panoramas(c: Canvas) -> Array:
    """Pictures whose sides meet, cut at any place. Some have a pole or a join inside."""
    overlap = max(c.width // c.pick(4, 8), 2)
    wide = c.photograph(c.height, c.width + overlap).astype(np.float32)
    fade = np.linspace(0, 1, overlap)[:, None]
    wide[:, :overlap] = wide[:, :overlap] * fade + wide[:, c.width :] * (1 - fade)
    ring = wide[:, : c.width]
    if c.chance(0.3):
        ring[:, c.width // 2 :] = ring[:, : (c.width + 1) // 2][:, ::-1]
    if c.chance(0.5):
        wall = slice(left := c.rng.integers(c.width), left + c.rng.integers(1, c.width // 2))
        ring[:, wall] = ring[:, wall] * c.pick(0.1, 0.5, 0.8) + c.pick(0, 60)
    return as_bytes(np.roll(ring, c.rng.integers(c.width), axis=1))


KINDS = (
    *(colour_spaces, dithers, sensor_mosaics, contact_sheets),
    *(enlargements, padded_pictures, augmentations, panoramas),
)
