"""The family itself: from a picture to the pairs of formats that may explain it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.faults.pixel_formats.opponents import (
    in_another_space,
    is_unconverted,
    suits_ycbcr,
)
from ungarble.diagnosis.faults.pixel_formats.pairs import likely_decodings
from ungarble.diagnosis.faults.pixel_formats.planting import random_decoding
from ungarble.diagnosis.faults.pixel_formats.readers import could_give, is_tint, readers
from ungarble.diagnosis.faults.pixel_formats.weighing import SMALLEST_SIDE, WrittenBack
from ungarble.diagnosis.hypothesis import Fault, Hypothesis, Planted, Suspects
from ungarble.transforms import Decoding, Mismatch, Transform

PROPOSED = 4
LEAST_SAVING = 0.01
VISIBLE = 0.02  # the saving of a planted fault. Some pairs leave a picture as good as it was
DRAWS = 6
ON_PURPOSE = "images are also kept in YCbCr on purpose, and Lab looks much the same"


class PixelFormats(Fault):
    name = "pixel_formats"
    commonness = 3.0
    rereads = True

    def propose(self, suspects: Suspects) -> Iterator[Hypothesis]:
        image, found = suspects.images[0], list[tuple[float, Decoding, WrittenBack]]()
        for decoder in readers(image) if min(image.shape[:2]) >= SMALLEST_SIDE else ():
            back = WrittenBack(image, decoder)
            decodings = [each for each in likely_decodings(back) if not _joins_channels(each)]
            if decoder.read in ("nv12", "yuv420p"):
                decodings += back.edges.likely(decoder)
            found += [(round(back.saving(each), 3), each, back) for each in decodings]
        best: dict[object, Hypothesis] = {}
        for saving, decoding, back in sorted(found, key=lambda each: -each[0]):
            if saving > LEAST_SAVING and len(best) < PROPOSED and _essence(decoding) not in best:
                best[_essence(decoding)] = _hypothesis(decoding, back)
        yield from best.values()

    def plant(self, images: Array, rng: np.random.Generator) -> Planted:
        for _ in range(DRAWS):
            with suppress(Mismatch):
                decoding, damaged = random_decoding(images, rng)
                converted = decoding.read_form.model == "yuv" != decoding.true_form.model
                if converted or self.saving(decoding, damaged[:1])[0] > VISIBLE:
                    return Planted(decoding, damaged)
        raise Mismatch("no wrong decoding shows in these images")

    def saving(self, transform: Transform, images: Array) -> Array:
        assert isinstance(transform, Decoding)
        transform.unfolded(images[:1])  # refuses other channels and types
        savings = np.zeros(len(images))
        for row, image in enumerate(images):
            if suits_ycbcr(image) if is_unconverted(transform) else could_give(transform, image):
                savings[row] = WrittenBack(image, transform).saving(transform)
        return savings

    def preview(self, transform: Transform, images: Array) -> Array:
        """Without the rows at the end that were never read."""
        whole = np.flatnonzero(~transform.lost(images[:1])[0].any(axis=(1, 2)))
        rows = max(whole[-1] + 1, SMALLEST_SIDE) if len(whole) else None
        return transform.undo(images)[:, :rows]

    def caveat(self, transform: Transform) -> str:
        assert isinstance(transform, Decoding)
        return ON_PURPOSE * is_unconverted(transform)

    def excuses(self, images: Array) -> Array:
        return np.array([is_tint(image) or in_another_space(image) for image in images])


FAULT = PixelFormats()


def _joins_channels(decoding: Decoding) -> bool:
    """Test for 16-bit grey in grey and alpha, which is done on purpose: see `packed_values.py`."""
    form = decoding.true_form
    return decoding.read == "ya8" and form.channels == 1 and np.dtype(form.dtype).itemsize == 2


def _essence(decoding: Decoding) -> object:
    """What decodings share that differ only in sign, depth, mosaic, or alpha for padding."""
    planes = tuple(
        replace(plane, fields=plane.fields.replace("A", "X"), word=plane.word.replace("i", "u"))
        for plane in decoding.true_form.planes
    )
    return planes, decoding.read, decoding.kept, decoding.late


def _hypothesis(decoding: Decoding, back: WrittenBack) -> Hypothesis:
    """With what the bytes say of alpha and range, and with what they leave open."""
    form, read, doubts = decoding.true_form, decoding.read_form, []
    if "A" in form.holders and "A" not in read.holders and not decoding.folded:
        alpha = back.framing(decoding).unpack(back.data[None])["A"]
        decoding = replace(decoding, opaque=bool((alpha == alpha.flat[0]).all()))
    if form.model == "yuv" and not decoding.late:
        if read.model != "yuv":
            decoding = replace(decoding, colours=back.colours(decoding))
        doubts.append("U and V may be exchanged, and the matrix and the range are a guess")
    if decoding.kept == "rows":
        last = back.data.reshape(back.read.planes[0].rows, -1)[:, -form.planes[0].block :]
        if back.framing(decoding).padding or (last == last[0]).all():
            doubts.append("the last columns may be padding, or cut short")
        elif read.channels > 1 and form.channels != read.channels and form.dtype == read.dtype:
            doubts.append("the picture may have been wider")
    # Red and blue in the places where the decoder had them are no part of the fault.
    settled = [*form.planes[0].components][:3] == [*read.planes[0].components][:3]
    settled = (settled and form.channels == read.channels) or bool(decoding.folded)
    return Hypothesis(decoding, ("bgr",) * (form.model == "rgb" and not settled), "; ".join(doubts))
