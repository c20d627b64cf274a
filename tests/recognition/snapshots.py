"""Cropped faces as a camera might catch them."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage


def askew(face, rng):
    """In its own frame: shifted by up to a tenth, scaled by up to a fifth, tilted by up to 15°."""
    turn = np.exp(rng.uniform(-0.2, 0.2) + 1j * np.radians(rng.uniform(-15, 15)))
    matrix, middle = (
        np.array([[turn.real, -turn.imag], [turn.imag, turn.real]]),
        np.divide(face.shape, 2),
    )
    offset = middle * (1 + rng.uniform(-0.2, 0.2, 2)) - matrix @ middle
    return ndimage.affine_transform(face, matrix, offset, order=1, mode="nearest")


def paste(scene, face, centre, width, degrees):
    """Put the oval of a face into a Pillow picture, about an (x, y) centre."""
    head = Image.fromarray(face).resize(
        (width, width * face.shape[0] // face.shape[1]), Image.BICUBIC
    )
    mask = Image.new("L", head.size)
    ImageDraw.Draw(mask).rounded_rectangle((1, 1, head.width - 2, head.height - 2), width // 3, 255)
    head, mask = (x.rotate(degrees, Image.BICUBIC, expand=True) for x in (head, mask))
    corner = (round(centre[0] - head.width / 2), round(centre[1] - head.height / 2))
    scene.paste(head, corner, mask.filter(ImageFilter.GaussianBlur(1)))


def snapshot(face, background, rng):
    """Anywhere in a scene of 256 x 224: 50 to 130 pixels wide, tilted by up to 20°, and relit."""
    scene = Image.fromarray(background).convert("L").resize((256, 224))
    lit = 255 * rng.uniform(0.7, 1.1) * (face / 255) ** rng.uniform(0.8, 1.25)
    centre = rng.uniform((70, 80), (186, 144))
    paste(
        scene,
        lit.clip(0, 255).astype(np.uint8),
        centre,
        int(rng.integers(50, 131)),
        rng.uniform(-20, 20),
    )
    return np.asarray(scene)
