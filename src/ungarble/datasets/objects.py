"""Python's images, to arrays and back again: Pillow images, tensors and array-likes."""

from typing import Any

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble.datasets.codecs import pillow


def _is_tensor(image: Any) -> bool:
    return hasattr(image, "detach")


def to_array(image: Any) -> Array:
    """The samples, perhaps without copying them. A palette is expanded."""
    if isinstance(image, Image.Image):
        return pillow.samples(image)
    if _is_tensor(image):
        tensor = image.detach().cpu()
        return (tensor.float() if _is_bfloat(tensor) else tensor).numpy()
    return np.asarray(image)


def _is_bfloat(tensor: Any) -> bool:
    return str(tensor.dtype) == "torch.bfloat16"  # NumPy has no such type


def like(original: Any, samples: Array) -> Any:
    """New samples, as the kind of object that `original` is."""
    if isinstance(original, Image.Image):
        image = pillow.in_mode_of(original, samples)
        image.info = original.info.copy()
        return image
    if _is_tensor(original):
        import torch

        tensor = torch.from_numpy(np.ascontiguousarray(samples)).to(original.device)
        return tensor.to(original.dtype) if _is_bfloat(original) else tensor
    return samples
