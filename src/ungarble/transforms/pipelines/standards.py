"""Colour matrices and normalising constants that have names."""

import numpy as np

from ungarble._core import Array

THIRD = 0.333333333334  # rounded up, so that truncating gives the whole part of the mean
LUMAS = {"BT.601": (0.299, 0.114), "BT.709": (0.2126, 0.0722), "BT.2020": (0.2627, 0.0593)}


def _ycbcr(red: float, blue: float, limited: bool) -> Array:
    """A 4x4 matrix on 8-bit (R, G, B, 1), from the weights of red and blue in grey."""
    luma = np.array([red, 1 - red - blue, blue])
    rows = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    rows *= np.array([[219], [224], [224]]) / 255 if limited else 1
    return np.vstack([np.column_stack([rows, [16 * limited, 128, 128]]), [0, 0, 0, 1]])


_YCBCR = {
    f"{name} YCbCr, {'limited' if limited else 'full'} range": _ycbcr(*weights, limited)
    for name, weights in LUMAS.items()
    for limited in (False, True)
}
ENCODINGS = {f"convert to {name}": matrix[:3].round(6) for name, matrix in _YCBCR.items()}
DECODINGS = {
    f"convert from {name}": np.linalg.inv(matrix)[:3].round(6) for name, matrix in _YCBCR.items()
}
MATRICES: dict[str, Array] = {
    **{
        f"make it grey by {name}": np.array([[red, round(1 - red - blue, 4), blue, 0]])
        for name, (red, blue) in LUMAS.items()
    },
    "make it grey as torchvision does": np.array([[0.2989, 0.587, 0.114, 0]]),
    "make it grey as scikit-image does": np.array([[0.2125, 0.7154, 0.0721, 0]]),
    "make it grey by the mean": np.array([[THIRD, THIRD, THIRD, 0]]),
    "tone it sepia": np.array(
        [[0.393, 0.769, 0.189, 0], [0.349, 0.686, 0.168, 0], [0.272, 0.534, 0.131, 0]]
    ),
    **ENCODINGS,
    **DECODINGS,
}
"""For each, the weights of the channels and then an offset, in a row for each new channel."""

Recipe = tuple[float, tuple[float, ...], tuple[float, ...]]
_RECIPES: dict[str, Recipe] = {
    "to the range 0 to 1": (255, (0,), (1,)),
    "to the range -1 to 1": (255, (0.5,), (0.5,)),
    "ImageNet's": (255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "CLIP's": (255, (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    "CIFAR-10's": (255, (0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.201)),
    "CIFAR-10's, over all pixels": (255, (0.4914, 0.4822, 0.4465), (0.247, 0.2435, 0.2616)),
    "MNIST's": (255, (0.1307,), (0.3081,)),
    "Caffe's ImageNet mean": (1, (123.68, 116.779, 103.939), (1,)),
    "FaceNet's": (1, (127.5,), (128,)),
    "": (1, (0,), (1,)),
}
RECIPES = _RECIPES | {
    f"{name}, in BGR order": (divisor, mean[::-1], deviation[::-1])
    for name, (divisor, mean, deviation) in _RECIPES.items()
    if len(mean) == 3
}
RECIPES |= {
    f"{name}, though the image is not divided by 255": (1, mean, deviation)
    for name, (divisor, mean, deviation) in _RECIPES.items()
    if divisor == 255 and len(mean) == 3
}
"""For each, what an 8-bit image is divided by, and then the mean and the deviation."""
