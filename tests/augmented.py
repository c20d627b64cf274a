"""Clean pictures as training loaders yield them, after the published recipes.

Each recipe takes four RGB photographs and a random generator, and returns one image.
"""

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

SIDE = 224
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def crop(x, rng):
    """Inception's crop: 8% to 100% of the area, with sides in a ratio of up to 4 to 3."""
    area, ratio = x[..., 0].size * rng.uniform(0.08, 1), (4 / 3) ** rng.uniform(-1, 1)
    sides = np.minimum(np.sqrt([area / ratio, area * ratio]).astype(int), x.shape[:2])
    top, left = rng.integers(x.shape[:2] - sides + 1)
    part = Image.fromarray(x[top : top + sides[0], left : left + sides[1]])
    return part.resize((SIDE, SIDE), Image.Resampling.BILINEAR)


def list_operations(image, strength):
    """The operations of RandAugment, at a strength from -1 to 1."""

    def warp(*matrix):
        return image.transform(image.size, Image.Transform.AFFINE, matrix)

    enhancers = ("Brightness", "Color", "Contrast", "Sharpness")
    return [
        lambda: warp(1, 0.3 * strength, 0, 0, 1, 0),
        lambda: warp(1, 0, 0, 0.3 * strength, 1, 0),
        lambda: warp(1, 0, 0.45 * SIDE * strength, 0, 1, 0),
        lambda: warp(1, 0, 0, 0, 1, 0.45 * SIDE * strength),
        lambda: image.rotate(30 * strength),
        *(
            lambda k=k: getattr(ImageEnhance, k)(image).enhance(1 + 0.9 * strength)
            for k in enhancers
        ),
        lambda: ImageOps.posterize(image, 8 - round(4 * abs(strength))),
        lambda: ImageOps.solarize(image, 255 * (1 - abs(strength))),
        lambda: ImageOps.autocontrast(image),
        lambda: ImageOps.equalize(image),
        lambda: ImageOps.invert(image),
    ]


def draw_box(rng, low, high):
    area, ratio = SIDE**2 * rng.uniform(low, high), 3 ** rng.uniform(-1, 1)
    sides = np.sqrt([area / ratio, area * ratio]).astype(int).clip(1, SIDE)
    corner = rng.integers(SIDE - sides + 1)
    return tuple(map(slice, corner, corner + sides))


def mosaic(some, rng):
    """Four pictures round a random point of a grey canvas, as YOLO's loader lays them."""
    canvas, (y, x) = Image.new("RGB", (320, 320), (114,) * 3), rng.integers(80, 240, 2).tolist()
    for k, picture in enumerate(map(Image.fromarray, some)):
        scale = rng.uniform(0.6, 1)
        picture = picture.resize([int(side * scale) for side in picture.size])
        canvas.paste(picture, (x - picture.width * (k % 2), y - picture.height * (k // 2)))
    return np.asarray(canvas)


def padded_batch(some, rng):
    return np.pad(some[0], [(0, 352 - side) for side in some[0].shape[:2]] + [(0, 0)])


def letterbox(some, rng):
    spare = [max(some[0].shape) - side for side in some[0].shape[:2]]
    return np.pad(some[0], [(n // 2, n - n // 2) for n in (*spare, 0)], constant_values=114)


def colour_jitter(some, rng):
    image = crop(some[0], rng)
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(rng.uniform(0.6, 1.4))
    return np.asarray(image)


def rand_augment(some, rng):
    image = crop(some[0], rng)
    for _ in range(2):
        image = rng.choice(list_operations(image, rng.choice([-1, 1]) * rng.uniform(0.3, 0.9)))()
    return np.asarray(image)


def erasing_with_noise(some, rng):
    x = (np.asarray(crop(some[0], rng)) / np.float32(255) - MEAN) / DEVIATION
    box = x[draw_box(rng, 0.02, 0.33)]
    box[:] = rng.normal(size=box.shape)
    return x


def mixup(some, rng):
    share = np.float32(rng.beta(0.8, 0.8))
    first, second = (np.asarray(crop(x, rng)) / np.float32(255) for x in some[:2])
    return share * first + (1 - share) * second


def cutmix(some, rng):
    first, second = (np.array(crop(x, rng)) for x in some[:2])
    first[box] = second[box := draw_box(rng, 0.05, 0.7)]
    return first


RECIPES = (
    *(mosaic, padded_batch, letterbox, colour_jitter),
    *(rand_augment, erasing_with_noise, mixup, cutmix),
)
