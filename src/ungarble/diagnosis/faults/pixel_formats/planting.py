"""Wrong decodings at random. Many formats are left out, to show what the search does with those."""

from dataclasses import replace
from typing import cast

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.levels import to_bytes
from ungarble.diagnosis.faults.pixel_formats.pairs import is_mistake
from ungarble.diagnosis.faults.pixel_formats.readers import COLOURS
from ungarble.transforms import Decoding, Mismatch
from ungarble.transforms.decoding import Kept
from ungarble.transforms.pixel_formats.examples import as_picture
from ungarble.transforms.pixel_formats.widening import Widening, is_shallow

BYTES, PACKED = "gray rgb24 rgb24 rgba", "Y10P Y12P Mono12p SRGGB10P SGRBG12P"
WORDS, YUV = "gray16le gray12le gray16be bayer_rggb16le", "yuyv422 uyvy422 nv12 yuv420p"
SHALLOW, BITS = "rgb565le rgb565be", "monob gray1_lsb"
PAIRS = (
    (5, f"{BYTES} rgba", BYTES, "size size width rows"),
    (2, "argb 0rgb", "rgba rgba rgba rgb24", "size"),
    (2, WORDS, "gray gray gray gray ya8 rgb24", "rows rows size"),
    (1, "rgb48le grayf32le rgbf32le", "gray rgb24 rgba", "rows size"),
    (2, PACKED, "gray", "rows rows rows size"),
    (3, SHALLOW, SHALLOW, "size"),
    (3, "yuyv422 uyvy422 uyvy422 gray16le", "yuyv422 yuyv422 uyvy422", "size"),
    (2, f"{YUV} nv12 yuv420p", f"{YUV} nv21", "size"),
    (2.5, "nv12 nv12 yuv420p", "", "size"),
    (1.5, "YUV24", "rgb24", "size"),
    (2, f"{YUV} {SHALLOW}", f"{BYTES} gray16le", "size width rows"),
    (2, f"{BYTES} {WORDS}", f"{YUV} {SHALLOW} YUV24 gray16le", "size width"),
    (3, f"{BITS} {BITS} {BITS} pages", BITS, "size"),
    (0.5, "gray4", "gray4_lsb", "size"),
    (1, "gray", BITS, "size size width"),
)
"""A weight, and the choices for the written format, the decoder's, and what it kept. With no
decoder's format, it is the written one, and the chroma is sought in the wrong place."""
WIDENINGS: dict[str, tuple[Widening, ...]] = {
    "rgb": ("rounded", "shifted", "repeated"),
    "grey": ("rounded", "bare", "rounded"),
}


def random_decoding(images: Array, rng: np.random.Generator) -> tuple[Decoding, Array]:
    weights = np.array([each[0] for each in PAIRS])
    _, *choices = PAIRS[rng.choice(len(PAIRS), p=weights / weights.sum())]
    written, read, kept = (str(rng.choice(each.split() or [""])) for each in choices)
    decoding = Decoding(written, read or written, cast(Kept, kept))
    if not read:
        rows = min(
            rng.choice([2, 4, 8, 8, 16, 2 * int(rng.integers(1, 16))]), images.shape[1] // 20 * 2
        )
        decoding = replace(decoding, late=int(rows * rng.choice([1, 1, -1])))
    if not is_mistake(decoding):
        raise Mismatch(f"{written} read as {read} is another family's fault, or none")
    form, read_form = decoding.true_form, decoding.read_form
    whole = "YUV24" in (written, read)
    decoding = replace(
        decoding,
        colours="bt601 full" if whole else COLOURS[rng.choice([0, 0, 0, 1, 1, 2])],
        opaque="A" in form.holders and "A" not in read_form.holders,
    )
    if is_shallow(read_form):
        decoding = replace(decoding, widening=WIDENINGS[read_form.model][rng.integers(3)])
    return decoding, decoding.apply(_pictures(decoding, images, rng))


def _pictures(decoding: Decoding, images: Array, rng: np.random.Generator) -> Array:
    """Clean images as the device had them."""
    form, channels = decoding.true_form, images.shape[3]
    kept = {1: [0, 0, 0], 2: [0, 0, 0, 1], 4: [0, 1, 2, 3]}.get(channels, [0, 1, 2])
    shades = to_bytes(images)[..., kept].astype(np.float32)
    two_tone = [each.model == "grey" and each.bits("Y") == 1 for each in (form, decoding.read_form)]
    if two_tone[0] or (two_tone[1] and rng.random() < 0.8):
        ink = shades[..., 1:2] > np.median(shades[..., 1]) * rng.uniform(0.8, 1.2)
        white = 255 if rng.random() < 0.5 or two_tone[0] else 1
        white = 1 if two_tone[0] and decoding.widening == "bare" else white
        return ink.astype(np.uint8) * np.uint8(white)
    if form.dtype.itemsize > 1 and rng.random() < 0.8:
        shades[..., :3] += rng.random(shades[..., :3].shape, np.float32) - 0.5
    return as_picture(form, shades)[..., : form.channels - decoding.opaque]
