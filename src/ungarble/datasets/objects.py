"""Python's images, to arrays and back again: Pillow images, tensors and array-likes."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin

from ungarble._core import Array
from ungarble.datasets.codecs import Change, pillow
from ungarble.datasets.codecs.jpeg.integrity import check_image_data
from ungarble.datasets.codecs.jpeg.segments import START
from ungarble.datasets.codecs.palettes import reindexed
from ungarble.datasets.codecs.picture import Edited
from ungarble.datasets.source import CannotKeep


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


def check_file_of(image: Any, stored: bytes | None = None) -> None:
    """Raise an `InputError` if a decoded image comes from a JPEG file with corrupt image data.

    Pillow ignores libjpeg's warnings, so the file of a Pillow image is read again if it can still
    be had. `stored` is the file's contents, where the caller knows them.
    """
    if stored is None and isinstance(image, JpegImagePlugin.JpegImageFile):
        with suppress(OSError, ValueError):  # it has been deleted or closed
            if image.fp:
                image.fp.seek(0)  # Pillow seeks for itself when it loads the samples
                stored = image.fp.read()
            elif image.filename:
                stored = Path(os.fsdecode(image.filename)).read_bytes()
    if stored and stored.startswith(START):
        check_image_data(stored)


def _is_bfloat(tensor: Any) -> bool:
    return str(tensor.dtype) == "torch.bfloat16"  # NumPy has no such type


def like(original: Any, samples: Array) -> Any:
    """New samples, as a tensor if `original` is one."""
    if _is_tensor(original):
        import torch

        tensor = torch.from_numpy(np.ascontiguousarray(samples)).to(original.device)
        return tensor.to(original.dtype) if _is_bfloat(original) else tensor
    return samples


def changed_image(old: Image.Image, change: Change) -> Image.Image:
    """A Pillow image after a change, in its own mode if that can hold the result."""
    pixels = pillow.samples(old)
    new = _in_mode_of(old, Edited(pixels, change(pixels), change))
    new.info = old.info.copy()
    return new


def _in_mode_of(old: Image.Image, edit: Edited) -> Image.Image:
    pixels = edit.new
    if old.mode == "1" and pixels.ndim == 2 and np.isin(pixels, (0, 255)).all():
        return Image.fromarray(pixels > 0)
    if old.mode == "P":
        palette = np.array(old.getpalette(None) or [], np.uint8)
        palette = palette.reshape(-1, len(getattr(old.palette, "mode", "RGB")))
        with suppress(CannotKeep):
            indices, palette[:, :3] = reindexed(edit, np.asarray(old), palette[:, :3])
            image = Image.fromarray(np.ascontiguousarray(indices))
            image.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
            return image
    image = Image.fromarray(pixels)
    if old.mode in ("CMYK", "YCbCr", "LAB", "HSV") and len(image.getbands()) == len(old.getbands()):
        return Image.frombytes(old.mode, image.size, pixels.tobytes())
    return image
