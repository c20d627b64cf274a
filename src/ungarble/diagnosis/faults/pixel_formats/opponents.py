"""Three channels that hold a brightness and two differences of colour: YCbCr, Lab and their like.

They are often kept so on purpose, and only YCbCr is also left unconverted by mistake.
"""

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.pixel_formats.weighing import WrittenBack
from ungarble.transforms import Decoding
from ungarble.transforms.pixel_formats import colours

UNCONVERTED = Decoding("YUV24", "rgb24", colours="bt601 full")
PLAINLY = 0.08  # the saving of that reading, for a picture to be in some such space
OPPOSED = -0.7  # the cosine of Cb and Cr. Most photographs are under it, and few of them in Lab
PIXELS = 50_000


def is_unconverted(decoding: Decoding) -> bool:
    return (decoding.written, decoding.read) == (UNCONVERTED.written, UNCONVERTED.read)


def suits_ycbcr(image: Array) -> bool:
    """Whether all of its colours exist in RGB, or else they run from orange to blue."""
    offsets, matrix = colours.conversion(UNCONVERTED.true_form, UNCONVERTED.colours)
    pixels = image.reshape(-1, 3)[:: image.size // 3 // PIXELS + 1] - offsets
    blue, red = pixels[:, 1:].T
    opposed = blue @ red < OPPOSED * np.linalg.norm(blue) * np.linalg.norm(red)
    return bool(opposed or (np.abs(pixels @ matrix - 127.5) < 131).all())


def in_another_space(image: Array) -> bool:
    """Whether it is a good picture in such a space, which is not YCbCr."""
    if image.shape[2] != 3 or image.dtype != np.uint8 or min(image.shape[:2]) < 8:
        return False
    back = WrittenBack(image, UNCONVERTED)
    good = back.misfit(UNCONVERTED) < 1 and back.saving(UNCONVERTED) > PLAINLY
    return good and not suits_ycbcr(image)
