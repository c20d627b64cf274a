"""From the words that a DICOM frame stores to the picture that its tags make of them, and back."""

from contextlib import suppress
from typing import Any

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets.codecs.picture import Edited
from ungarble.datasets.source import CannotKeep

OVERLAY_PLACES = [group << 16 | 0x0102 for group in range(0x6000, 0x6020, 2)]
ALIKE = 0.6  # of the first channel's detail, which each of RGB repeats and neither chroma does


def _uses_spare_bits(file: Any, words: Array) -> bool:
    """Whether the bits above those that are said to be stored hold more than a sign or overlay."""
    spare = 8 * words.itemsize - file.get("BitsStored", 64)
    overlaid = any(tag in file and file[tag].value for tag in OVERLAY_PLACES)
    if words.dtype.kind == "f" or spare <= 0 or overlaid:
        return False
    high = words.view(f"u{words.itemsize}") >> file.BitsStored
    return bool(((high != 0) & (high != (1 << spare) - 1)).any())


def _holds_rgb(words: Array, photometric: str) -> bool:
    if not photometric.startswith("YBR"):
        return False
    detail = np.diff(words.astype(np.float32), axis=1).reshape(-1, 3)
    first, *others = detail[:, 0] @ detail
    return bool(min(others) > ALIKE * first > 0)


def contradiction(file: Any, words: Array, photometric: str) -> str:
    """What the words plainly say against a tag, if anything. `shown` ignores such a tag."""
    if _uses_spare_bits(file, words):
        return f"the tag BitsStored says {file.BitsStored}, but the pixels use more bits"
    if _holds_rgb(words, photometric):
        return f"the tag PhotometricInterpretation says {photometric}, but the pixels are RGB"
    return ""


def _inverted(file: Any, samples: Array) -> Array:
    bits = file.get("BitsStored", 64)
    if samples.dtype.kind == "f":
        return -samples
    if samples.dtype.kind == "i" or int(samples.max()) >> bits:
        return ~samples
    return samples.dtype.type((1 << bits) - 1) - samples


def drop_spare_bits(file: Any, words: Array) -> Array:
    """Return the samples that words hold, without the bits above those that are stored."""
    spare = 8 * words.itemsize - file.get("BitsStored", 64)
    if spare > 0 and words.dtype.kind != "f" and not _uses_spare_bits(file, words):
        return words << spare >> spare
    return words


def shown(file: Any, words: Array, photometric: str) -> Array:
    """Grey with black lowest, or RGB. No window or rescaling is applied."""
    from pydicom.pixels.processing import apply_color_lut, convert_color_space

    words = drop_spare_bits(file, words)
    if photometric == "MONOCHROME1":
        return _inverted(file, words)
    if photometric == "PALETTE COLOR":
        return apply_color_lut(words, file)
    if photometric.startswith("YBR") and not _holds_rgb(words, photometric):
        return convert_color_space(words, "YBR_FULL", "RGB")
    return words


def to_stored(file: Any, words: Array, photometric: str, edit: Edited) -> Array:
    """Words that show the new picture, with no change of photometric interpretation."""
    if photometric in ("MONOCHROME2", "RGB") and np.array_equal(words, edit.old, equal_nan=True):
        return edit.new
    with suppress(InputError):  # a move takes indices and chroma along
        changed = edit.change(words)
        if np.array_equal(shown(file, changed, photometric), edit.new):
            return changed
    if photometric == "PALETTE COLOR" or photometric.startswith("YBR"):
        raise CannotKeep("its palette cannot hold the new colours")
    return _inverted(file, edit.new) if photometric == "MONOCHROME1" else edit.new
