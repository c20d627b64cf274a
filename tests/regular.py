"""Clean images that a naive cost would love to rearrange."""

import io

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from tests.real import bundled, cifar, grey


def _size(rng):
    return tuple(int(rng.choice([32, 64, 96, 128, 150, 200, 256])) for _ in range(2))


def _finish(rng, image):
    """As drawn, or in colour, or as a scanner or a JPEG encoder would pass it on."""
    image = np.clip(image, 0, 255).astype(np.uint8)
    if image.ndim == 2 and rng.random() < 0.4:
        image = np.dstack([image] * 3)
    match rng.integers(4):
        case 0:
            noisy = image * 0.92 + 10 + rng.normal(0, 3, image.shape)
            return noisy.clip(0, 255).astype(np.uint8)
        case 1:
            Image.fromarray(image).save(
                file := io.BytesIO(), "JPEG", quality=int(rng.integers(60, 96))
            )
            return np.asarray(Image.open(file))
    return image


def text_page(rng):
    page = Image.new("L", (int(rng.integers(200, 400)), 256), 255)
    draw, pitch = ImageDraw.Draw(page), int(rng.choice([12, 16, 20]))
    draw.fontmode = rng.choice(["1", "L"])
    lines = [
        "".join(rng.choice(list("etaoin shrdlu  cmfwyp"), 70)) for _ in range(rng.choice([1, 30]))
    ]
    for row, top in enumerate(range(rng.choice([0, 16]), 250, pitch)):
        draw.text((6, top), lines[row % len(lines)], fill=0, font_size=pitch - 3)
    return _finish(rng, np.asarray(page))


def chart(rng):
    page = Image.new("RGB", (256, 192), "white")
    draw = ImageDraw.Draw(page)
    for at in range(0, 256, int(rng.choice([16, 24, 32]))):
        draw.line([(at, 0), (at, 192)], (210,) * 3)
        draw.line([(0, at), (256, at)], (210,) * 3)
    for left in range(20, 240, int(rng.choice([16, 32, 400]))):
        draw.rectangle(
            [left, rng.integers(20, 160), left + 11, 170], tuple(rng.integers(256, size=3))
        )
    draw.line([(x, 96 + 60 * np.sin(x / rng.uniform(20, 21))) for x in range(0, 256, 4)], "blue")
    return _finish(rng, np.asarray(page))


def barcode(rng):
    height, width = _size(rng)
    module = rng.integers(1, 5)
    bars = rng.integers(2, size=(rng.choice([1, height]), width)) * 255
    code = np.kron(bars, np.ones((height if len(bars) == 1 else module, module)))[:height, :width]
    return _finish(rng, code.T if rng.random() < 0.3 else code)


def stripes(rng):
    rows, columns = np.indices(_size(rng))
    down, across = [(0, 1), (1, 0), (1, 1), (1, -2), rng.normal(size=2)][rng.integers(5)]
    wave = np.sin(
        (down * rows + across * columns + 0.5) * 2 * np.pi / rng.choice([2, 3, 4, 8, 13, 32])
    )
    if rng.random() < 0.25:
        wave *= np.sin((rows + 0.5) * np.pi / 4)
    return _finish(rng, 127.5 + 127.5 * (np.sign(wave) if rng.random() < 0.5 else wave))


def gradient(rng):
    rows, columns = np.indices(_size(rng))
    ramps = [rows * 255 / rows.max(), columns * 255 / columns.max(), np.hypot(rows, columns) * 0.7]
    return _finish(rng, np.dstack(ramps) if rng.random() < 0.5 else ramps[rng.integers(3)])


def pixel_art(rng):
    palette = rng.integers(256, size=(6, 3))
    sprite = rng.integers(6, size=(rng.choice([8, 16]), rng.choice([4, 8])))
    sprite = np.hstack([sprite, sprite[:, ::-1]])
    art = palette[sprite] if rng.random() < 0.5 else cifar()[rng.integers(1000)] // 64 * 85
    art = np.tile(art, (*rng.integers(1, 4, size=2), 1))
    scale = rng.choice([1, 2, 3, 4, 8])
    return art.repeat(scale, axis=0).repeat(scale, axis=1).astype(np.uint8)[:384, :384]


def mask(rng):
    field = ndimage.gaussian_filter(rng.normal(size=_size(rng)), rng.uniform(1, 12))
    return (field > np.quantile(field, rng.uniform(0.3, 0.95))).astype(np.uint8) * 255


def thumbnail_grid(rng):
    pool = [cifar(), grey(cifar()), bundled("mnist"), bundled("fashion")][rng.integers(4)]
    rows, columns = rng.choice([1, 2, 3, 4, 8]), rng.choice([2, 3, 4, 8])
    chosen = pool[rng.integers(len(pool), size=rows * columns)]
    if rng.random() < 0.35:  # one picture, at several exposures
        chosen = np.stack([(chosen[0] * rng.uniform(0.7, 1)).astype(np.uint8) for _ in chosen])
    gap = rng.choice([0, 0, 1, 2])
    chosen = np.pad(chosen, [(0, 0), (gap, gap), (gap, gap), (0, 0)][: chosen.ndim])
    return np.vstack([np.hstack(list(row)) for row in np.split(chosen, rows)])


def framed(rng):
    border = [(0, 0), (rng.integers(1, 9),) * 2, (0, rng.integers(1, 9))]
    widths = [border[rng.integers(3)], border[rng.integers(1, 3)], (0, 0)]
    picture = cifar()[rng.integers(1000)]
    if rng.random() < 0.5:
        return np.pad(picture, widths, mode=rng.choice(["reflect", "edge"]))
    return np.pad(picture, widths, constant_values=rng.choice([0, 255]))


def shallow_sixteen_bits(rng):
    picture = [cifar(), bundled("mnist"), bundled("fashion")][rng.integers(3)][rng.integers(1000)]
    return picture.astype(np.uint16) * np.uint16(rng.choice([1, 16, 256, 257]))


def sensor_mosaic(rng):
    picture = np.asarray(
        Image.fromarray(cifar()[rng.integers(1000)]).resize((96, 64), Image.BICUBIC)
    )
    rows, columns = np.indices(picture.shape[:2])
    channel = rows % 2 + columns % 2
    return (picture[rows, columns, channel] * np.array([0.5, 1, 0.6])[channel]).astype(np.uint8)


def slanted_sword(rng):
    side, blade = rng.choice([16, 32]), rng.integers(1, 4)
    sprite = Image.new("RGBA", (side, side))
    draw, colours = ImageDraw.Draw(sprite), [(*rng.integers(256, size=3), 255) for _ in range(3)]
    for k in range(-blade, blade + 1):
        draw.line([(2 + k, side - 3), (side - 3 + k, 2)], colours[int(abs(k) == blade)])
    draw.line([(2, side // 2), (side // 2, side - 2)], colours[2], int(rng.integers(3)))
    return np.asarray(sprite)


def flag(rng):
    cloth = Image.new("RGB", (29, 20), tuple(rng.integers(256, size=3)))
    draw, third = ImageDraw.Draw(cloth), [(10, 0, 19, 20), (0, 7, 29, 13), (0, 0, 12, 10)]
    for box in rng.permutation(third)[: rng.integers(1, 3)]:
        draw.rectangle(box.tolist(), tuple(rng.integers(256, size=3)))
    draw.regular_polygon((rng.uniform(5, 20), 9, rng.uniform(1, 5)), 5, fill="gold")
    return np.asarray(cloth)


def tiling_texture(rng):
    grain = ndimage.gaussian_filter(rng.normal(size=(64, 64)), rng.uniform(0.5, 4, 2), mode="wrap")
    planks = (np.arange(64)[:, None] + rng.integers(16)) % 16 == 0
    return _finish(rng, (120 + 25 * grain / grain.std() - 60 * planks)[..., None] * [1, 0.7, 0.4])


KINDS = [
    *(text_page, chart, barcode, stripes, gradient, pixel_art, mask),
    *(thumbnail_grid, framed, shallow_sixteen_bits, sensor_mosaic),
    *(slanted_sword, flag, tiling_texture),
]
