"""Write a picture back as it was decoded, and weigh other readings of those bytes against that.

The measure is the one for raw buffers: the bits for every byte, and how well the samples suit what
the format says that they mean.
"""

from dataclasses import replace
from functools import cached_property

from ungarble._core import Array
from ungarble.diagnosis.buffers import penalties
from ungarble.diagnosis.buffers.accounts import Sample
from ungarble.diagnosis.buffers.meanings import Meanings
from ungarble.diagnosis.faults.pixel_formats.chroma import Edges
from ungarble.transforms import Decoding, Mismatch, Raw

BUDGET, SHORTEST_BAND = 40_000, 1 << 11  # bytes
SMALLEST_SIDE = 8
MISFIT, WORST_MISFIT = 0.08, 5.0  # what each costs, as a share of the code; and the most that count
GHOST = 6.0  # the misfit of colour whose edges lie plainly apart from those of the brightness
CUT_SHORT = 0.3  # that of a picture that the bytes do not fill
MOSAICS = {"gray": "bayer_{}8", "gray16le": "bayer_{}16le"}


class WrittenBack:
    """The bytes of one (height, width, channels) image, under one decoder."""

    def __init__(self, image: Array, decoder: Decoding) -> None:
        self.size = image.shape[:2]
        self.decoder = replace(decoder, written=decoder.read, kept="size", late=0, opaque=False)
        self.read = self.decoder.framings(*self.size)[0]
        self._picture = self.decoder.unfolded(image[None])
        self.data = self.read.apply(self._picture).ravel()
        self._samples: dict[int, Sample] = {}
        self._meanings: dict[object, Meanings] = {}
        self._misfits: dict[Decoding, float] = {}

    def framing(self, decoding: Decoding) -> Raw:
        """The true one, as far as the bytes reach."""
        written = decoding.framings(*self.size)[1]
        first, (height, width, channels) = written.planes[0], written.shape
        if len(written.planes) == 1:
            height = min(height, len(self.data) // first.stride * first.packing.stride_rows)
        elif written.planes[1].start >= len(self.data):
            raise Mismatch("none of the chroma was read")
        if min(height, width) < SMALLEST_SIDE:
            raise Mismatch("too little of the picture is left")
        return replace(written, shape=(height, width, channels))

    def bits(self, decoding: Decoding) -> float:
        written = self.framing(decoding)
        return self._sample(decoding, written).bits(written, bool(written.form.mosaic))

    def misfit(self, decoding: Decoding) -> float:
        if decoding not in self._misfits:
            self._misfits[decoding] = self._meant(decoding).misfit(decoding.true_form)
        return min(self._misfits[decoding], WORST_MISFIT)

    def colours(self, decoding: Decoding) -> str:
        """The likeliest matrix and range of YUV that was never converted."""
        if decoding.written == "YUV24":
            return "bt601 full"  # as JPEG and Pillow have it
        return self._meant(decoding).coloured(self.framing(decoding)).colours

    def _meant(self, decoding: Decoding) -> Meanings:
        written = self.framing(decoding)
        key = written.shape[:2], tuple((p.packing.layout, p.rows, p.stride) for p in written.planes)
        if key not in self._meanings:
            self._meanings[key] = Meanings(self._sample(decoding, written).data, written)
        return self._meanings[key]

    def saving(self, decoding: Decoding) -> float:
        """The share of the cost that the true reading saves."""
        if decoding.late:
            return MISFIT * GHOST * self.edges.lead(decoding)
        given = min(self.bits(e) + self.misfit(e) * self._misfit_bits for e in self._as_it_is)
        # Bytes that a reading leaves unused are no better explained than they were.
        used = min(self.framing(decoding).end / len(self.data), 1)
        unused = (1 - used) * self.own_misfit * self.data[int(used * len(self.data)) :: 7].any()
        guessed = CUT_SHORT * (decoding.framings(*self.size)[1].end > len(self.data))
        guessed *= 1 + (len(decoding.true_form.planes) > 1)  # the rest of a plane costs nothing
        cost = self.bits(decoding) + (self.misfit(decoding) + unused + guessed) * self._misfit_bits
        return 1 - cost / given if given > 0 else 0.0

    @cached_property
    def edges(self) -> Edges:
        return Edges(self.read, self.data, self._picture[0])

    @cached_property
    def own_misfit(self) -> float:
        return min(map(self.misfit, self._as_it_is))

    @cached_property
    def _misfit_bits(self) -> float:
        rate = min(min(map(self.bits, self._as_it_is)) / len(self.data), 4)
        return MISFIT * penalties.scale(rate) * len(self.data)

    @cached_property
    def _as_it_is(self) -> list[Decoding]:
        """The readings that leave the picture as it is. A grey one may well be a mosaic."""
        names = [self.decoder.read]
        if self.decoder.read in MOSAICS and not self.decoder.folded:
            names += [MOSAICS[self.decoder.read].format(each) for each in ("rggb", "grbg")]
        return [replace(self.decoder, written=name) for name in names]

    def _sample(self, decoding: Decoding, written: Raw) -> Sample:
        """Of the bytes, with blank ones for any that the reading lacks."""
        size = max(written.end, len(self.data))
        if size not in self._samples:
            data = decoding.completed(self.data[None], self.read, written)[0]
            self._samples[size] = Sample(data, self.read.planes[0].stride, BUDGET, SHORTEST_BAND)
        return self._samples[size]
