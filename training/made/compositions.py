"""Pictures that were put together on purpose. They have hard seams, and are clean."""

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from training.made.canvas import Canvas, as_bytes, resized
from ungarble._core import Array

PADDINGS = (
    (0, 0, 0),
    (0, 0, 0),
    (114, 114, 114),
    (114, 114, 114),
    (255, 255, 255),
    (124, 116, 104),
)


def _crop_photograph(c: Canvas, height: int, width: int) -> Array:
    """Cut a part of this size from a photograph, which is shrunk a little or not at all."""
    photograph = c.photographs[c.rng.integers(len(c.photographs))]
    room = min(len(photograph) / height, photograph.shape[1] / width)
    scale = room * c.rng.uniform(0.5, 1)
    tall, wide = max(int(height * scale), 1), max(int(width * scale), 1)
    top, left = c.rng.integers(np.subtract(photograph.shape[:2], (tall, wide)) + 1)
    return resized(photograph[top : top + tall, left : left + wide], height, width, 2)


def four_picture_mosaics(c: Canvas) -> Array:
    """Four pictures round one point, as object detectors are trained on."""
    mosaic = np.full((*c.shape, 3), c.pick(*PADDINGS), np.uint8)
    y, x = (np.multiply(c.shape, c.rng.uniform(0.2, 0.8, 2) if c.chance(0.75) else 0.5)).astype(int)
    reach = c.pick(1, 1, 0.45)
    for down, across in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        tall, wide = (np.multiply(c.shape, c.rng.uniform(reach, 1, 2)) * (reach + 1) / 2).astype(
            int
        )
        rows, columns = (
            sorted((at, max(at + n, 0))) for at, n in ((y, down * tall), (x, across * wide))
        )
        part = mosaic[slice(*rows), slice(*columns)]
        part[:] = _crop_photograph(c, *part.shape[:2])
    return mosaic


def collages(c: Canvas) -> Array:
    """Rectangles of different pictures, side by side or over each other."""
    collage, gap = np.full((*c.shape, 3), c.pick(255, 255, 0), np.uint8), c.pick(0, 0, 1, 3)
    parts = [collage]
    for _ in range(c.pick(1, 1, 2, 3, 5, 9, 14)):
        parts.sort(key=np.size)
        axis = int(np.argmax(parts[-1].shape[:2] * c.rng.uniform(0.5, 1, 2)))
        parts += np.split(parts[-1], [int(parts.pop().shape[axis] * c.rng.uniform(0.3, 0.7))], axis)
    for part in (each[gap:, gap:] for each in parts if min(each.shape[:2]) > gap):
        part[:] = _crop_photograph(c, *part.shape[:2])
    return collage


def batch_grids(c: Canvas) -> Array:
    """Many small pictures in rows, as a batch or an atlas is shown. The last row may be short."""
    side, gap = max(min(c.shape) // c.pick(3, 4, 6, 8, 10), 6), c.pick(0, 0, 1, 2)
    rows, columns = (max(length // side, 2) for length in c.shape)
    some = [c.photograph(side, side) for _ in range(min(rows * columns, 40))]
    cells = np.array([np.rot90(some[k % 40], k // 40) for k in c.rng.permutation(rows * columns)])
    cells[len(cells) - c.pick(0, 0, 1) * c.rng.integers(columns) :] = 0
    cells = np.pad(cells, ((0, 0), (gap, 0), (gap, 0), (0, 0)), constant_values=c.pick(0, 255))
    grid = cells.reshape(rows, columns, *cells.shape[1:]).swapaxes(1, 2)
    return grid.reshape(rows * (side + gap), -1, 3)


def padded_batches(c: Canvas) -> Array:
    """A picture that was padded to the size of the largest in its batch, or to a square."""
    shares = c.rng.uniform(0.35, 1, 2) ** c.pick([1, 1], [1, 0], [1, 0], [0, 1])
    tall, wide = np.multiply(c.shape, shares).astype(int).clip(4)
    top, left = np.subtract(c.shape, (tall, wide)) // 2 * c.pick(0, 0, 1)
    padded = np.full((*c.shape, 3), c.pick(*PADDINGS), np.uint8)
    padded[top : top + tall, left : left + wide] = _crop_photograph(c, tall, wide)
    if c.chance(0.25):
        return (padded / np.float32(255) - np.float32(0.45)) / np.float32([0.229, 0.224, 0.225])
    return padded


def _apply_policy(c: Canvas, image: Image.Image) -> Image.Image:
    """Apply one operation of the usual policies of automatic augmentation."""
    size, fill = c.rng.uniform(-1, 1), c.pick(0, 0, (128,) * 3, (124, 116, 104))
    affine = {"size": image.size, "method": Image.Transform.AFFINE, "fillcolor": fill}
    enhancers = [ImageEnhance.Color, ImageEnhance.Contrast, ImageEnhance.Brightness]
    match c.rng.integers(11):
        case 0:
            return image.rotate(40 * size, c.pick(0, 2), fillcolor=fill)
        case 1:
            shears = c.rng.permutation([0, 0.5 * size])
            return image.transform(data=(1, shears[0], 0, shears[1], 1, 0), **affine)
        case 2:
            shifts = c.rng.permutation([0, 0.4 * size]) * image.size
            return image.transform(data=(1, 0, shifts[0], 0, 1, shifts[1]), **affine)
        case 3 | 4:
            return ImageOps.solarize(image, int(256 * abs(size)))
        case 5:
            return ImageOps.posterize(image, int(c.rng.integers(2, 7)))
        case 6:
            return c.rng.choice([ImageOps.equalize, ImageOps.autocontrast, ImageOps.invert])(image)
        case 7:
            hues = np.array(image.convert("HSV"))
            hues[..., 0] += np.uint8(int(100 * size) % 256)
            return Image.frombytes("HSV", image.size, hues.tobytes()).convert("RGB")
    return c.rng.choice([*enhancers, ImageEnhance.Sharpness])(image).enhance(1 + 0.9 * size)


def training_recipes(c: Canvas) -> Array:
    """A crop, a few automatic augmentations, and then perhaps erasing, mixup or CutMix."""
    image, rng = Image.fromarray(_crop_photograph(c, *c.shape)), c.rng
    for _ in range(c.pick(0, 1, 2, 2, 3)):
        image = _apply_policy(c, image)
    picture = np.array(image)
    for way in c.pick(
        (), (), ["erase"], ["erase"], ["paste"], ["mix"], ["erase", "paste"], ["holes"] * 8
    ):
        shares = rng.uniform(0.04, 0.15, 2) if way == "holes" else rng.uniform(0.12, 0.7, 2)
        tall, wide = np.multiply(c.shape, shares).astype(int).clip(1)
        top, left = rng.integers(np.subtract(c.shape, (tall, wide)) + 1)
        box = picture[top : top + tall, left : left + wide]
        if way == "mix":
            picture = picture // 2 + _crop_photograph(c, *c.shape) // 2
        elif way == "paste":
            box[:] = _crop_photograph(c, tall, wide)
        elif way == "erase" and c.chance(0.6):
            noises = (rng.normal(115, 58, box.shape), rng.integers(256, size=box.shape))
            box[:] = as_bytes(c.pick(*noises))
        else:
            box[:] = c.pick(*PADDINGS, c.colour())
    if c.chance(0.2):
        return (picture / np.float32(255) - np.float32(0.45)) / np.float32([0.229, 0.224, 0.225])
    return picture


KINDS = (four_picture_mosaics, collages, batch_grids, padded_batches, training_recipes)
