"""Call a user's preprocessing function, with an image in whichever form it takes."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from ungarble._core import Array, InputError
from ungarble.datasets.codecs import is_image
from ungarble.datasets.collections import Collection
from ungarble.datasets.form import MOST_CHANNELS, Form
from ungarble.datasets.items import is_array, leaves
from ungarble.datasets.objects import to_array
from ungarble.devices.pairs import Pairs, check_types

Function = Callable[..., Any]
"""From one image to an array, a tensor or an image, which may lie in a dict or a tuple."""

MOST_CALLS = 32  # images that a function is tried on
REPEATS = 64  # calls with one image. A change in one call of ten passes them once in 800 times


@dataclass(frozen=True)
class Input:
    """An image as it is stored, with its EXIF tag, and the file that holds it alone if one does."""

    name: str
    image: Array
    orientation: int = 1
    file: Path | None = None

    @property
    def array(self) -> Array:
        return (self.image[..., 0] if self.image.shape[2] == 1 else self.image).copy()

    def encode(self, format: str = "PNG", **options: Any) -> bytes:
        """Return the bytes of its own file, or else of a new one that has its tag."""
        if self.file:
            return self.file.read_bytes()
        exif, data = Image.Exif(), io.BytesIO()
        exif[ExifTags.Base.Orientation] = self.orientation
        Image.fromarray(self.array).save(data, format, exif=exif, **options)
        return data.getvalue()


def list_inputs(images: Collection) -> list[Input]:
    """List the first images of a collection."""
    origin, inputs = images.origin, []
    for name, image, tag in zip(
        images.names[:MOST_CALLS], images.images, images.orientations, strict=False
    ):
        path = Path(origin.address, name if origin.folder else "")
        is_own = (
            is_image(path.name) and path.is_file() and (origin.folder or len(images.names) == 1)
        )
        inputs.append(Input(name, image, tag, path if is_own else None))
    return inputs


def _call_with_path(function: Function, given: Input, kind: Callable[[Path], object]) -> Any:
    """Pass the path of a copy, so that the function cannot write to the input."""
    with TemporaryDirectory() as folder:
        path = Path(folder, given.file.name if given.file else "image.png")
        path.write_bytes(given.encode())
        return _select_image(function(kind(path)))


Convention = Callable[[Function, Input], Any]
DECODED: dict[str, Convention] = {
    "an array": lambda function, given: function(given.array),
    "a Pillow image": lambda function, given: function(Image.fromarray(given.array)),
    "the keyword image": lambda function, given: function(image=given.array),  # of Albumentations
}
ENCODED: dict[str, Convention] = {
    "a path": lambda function, given: _call_with_path(function, given, str),
    "a Path": lambda function, given: _call_with_path(function, given, Path),
    "bytes": lambda function, given: function(given.encode()),
}


@dataclass(frozen=True)
class Caller:
    """A function, with the first form of input that it accepted."""

    function: Function
    convention: str

    @classmethod
    def find(cls, function: Function, example: Input) -> "Caller":
        """Try each form of input. One counts if the function makes an image of it."""
        causes = []
        for name, call in (DECODED | ENCODED).items():
            try:
                _select_image(call(function, example))
            except Exception as error:  # the user's code may raise anything
                causes.append(f"{error!r} for {name}")
            else:
                return cls(function, name)
        listed = "; ".join(causes[k] for k in (0, 1, 3, 5))
        raise InputError(f"the function fails on {example.name}: {listed}")

    @property
    def decodes(self) -> bool:
        return self.convention in ENCODED

    def make_pairs(self, inputs: list[Input]) -> Pairs:
        """Pair each image with what the function makes of it."""
        results, axes = zip(*map(self._call, inputs), strict=True)
        tags = [each.orientation for each in inputs]
        tags *= self.decodes and max(tags) > 1
        names, images = [each.name for each in inputs], [each.image for each in inputs]
        return check_types(Pairs(names, images, results, axes[0], tags))

    def is_random(self, example: Input) -> bool:
        """Test whether the function gives different results for one image."""
        first = self._call(example)[0]
        return any(not np.array_equal(first, self._call(example)[0]) for _ in range(REPEATS - 1))

    def _call(self, given: Input) -> tuple[Array, str]:
        """Return the result as (height, width, channels), and the axes that it had."""
        try:
            y = _select_image((DECODED | ENCODED)[self.convention](self.function, given))
        except Exception as error:  # the user's code may raise anything
            raise InputError(f"the function fails on {given.name}: {error!r}") from error
        counting = "n" * (y.ndim == 4 and len(y) == 1)
        if y.ndim - len(counting) not in (2, 3):
            raise InputError(f"the function must give one image, but gave an array of {y.shape}")
        if not np.isfinite(y).all():
            raise InputError(f"the function gives NaN or infinite values for {given.name}")
        axes = counting + (
            "hw" if y.ndim == 2 else "hwc" if y.shape[-1] <= MOST_CHANNELS else "chw"
        )
        return Form.of(y.shape, axes).to_images(y[None])[0].copy(), axes


def _select_image(result: Any) -> Array:
    """Return the array in a result that a model would take. Its original may lie beside it."""
    members = {k: x for k, x in leaves(result) if is_array(x) or isinstance(x, Image.Image)}
    arrays = {keys: to_array(x) for keys, x in members.items()}
    ranks = {
        keys: ("pixel_values" in keys, x.dtype.kind == "f" and x.ndim > 2, x.size)
        for keys, x in arrays.items()
        if x.dtype.kind in "buif" and x.ndim > 1 and x.size
    }
    if not ranks:
        raise InputError(f"it must give one image, but gave {type(result).__name__}")
    return arrays[max(ranks, key=ranks.__getitem__)]
