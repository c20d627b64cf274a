"""Formats that lie alike in the bytes differ in what their samples mean. Which fits them best?"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.buffers.code_length import floats, rows_at
from ungarble.diagnosis.buffers.misfits import picture_misfit, type_misfit
from ungarble.diagnosis.buffers.mosaics import chequering
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import PixelFormat, colours

SIDE = 192  # of the part of a frame that is looked at
FOLDED = 0.35  # of the likeness of one row to the next; a row's two halves have about 0
FOLDING = 1.5  # its misfit. Dither makes rows that lie side by side the cheaper to code
FAINT = 1.25  # the chequering of what may be a mosaic. Grey has about 1
OUT_OF_RANGE = 0.01  # of the luma samples, from which the range is taken to be full
HIGH_DEFINITION = 720  # rows, from which players assume BT.709


def excerpt(data: Array, raw: Raw) -> list[Array]:
    """For each plane, (bands, rows, bytes) from all over the middle frame."""
    raw, (data,) = raw.untile(data[None])
    height, tall = raw.shape[0], max(plane.packing.stride_rows for plane in raw.planes) * 2
    length = min(8 * tall, height // tall * tall) or height
    tops = np.unique(np.linspace(0, height - length, SIDE // length + 1).astype(int) // tall * tall)
    origin, parts = raw.header + raw.frames // 2 * raw.frame_bytes, []
    for plane in raw.planes:
        rows = tops[:, None] // plane.packing.stride_rows + np.arange(plane.packing.rows(length))
        parts.append(rows_at(data, origin + plane.start + rows * plane.stride, plane.used))
    return parts


class Meanings:
    """The samples of one framing, under each of the formats that share it."""

    def __init__(self, data: Array, raw: Raw) -> None:
        self._parts, self._raw = excerpt(data, raw), raw
        self._unpacked: dict[object, dict[str, Array]] = {}
        self._misfits: dict[object, float] = {}

    def _whole(self, form: PixelFormat) -> dict[str, Array]:
        if form.planes not in self._unpacked:
            planes = [p.unpack(part) for p, part in zip(form.planes, self._parts, strict=True)]
            self._unpacked[form.planes] = {k: v for each in planes for k, v in each.items()}
        return self._unpacked[form.planes]

    def _samples(self, form: PixelFormat) -> dict[str, Array]:
        """Without any idle columns at the end, which may or may not be called padding."""
        whole = self._whole(form)
        return {
            name: each[..., : max(int(each.shape[2] * self._busy), 8)]
            for name, each in whole.items()
        }

    @cached_property
    def _busy(self) -> float:
        """The share of a row's bytes up to the last that ever changes."""
        rows = self._parts[0].reshape(-1, self._parts[0].shape[2])
        changing = np.flatnonzero((rows != rows[0]).any(axis=0))
        return (changing[-1] + 1) / rows.shape[1] if len(changing) else 1.0

    @cached_property
    def folding(self) -> float:
        """1 if each row is two rows side by side, or only half of one; otherwise 0."""
        samples = self._whole(self._raw.form)
        plane = floats(samples["G" if "G" in samples else "Y"])
        if min(plane.shape[1:]) < 8:
            return 0.0
        steps = plane[..., 2:] - plane[..., :-2]
        detail = np.sign(steps) * np.sqrt(np.abs(steps))
        detail -= detail.mean(axis=(0, 1))  # as the edge of padding is in every row
        below, second = ((detail[:, k:] * detail[:, :-k]).mean() for k in (1, 2))
        first = self._raw.planes[0]
        half = first.stride * first.packing.pixels // (2 * first.packing.block)
        shifts = [k for k in (half - 1, half, half + 1) if 0 < k < detail.shape[2] - 8]
        beside = max(((detail[..., k:] * detail[..., :-k]).mean() for k in shifts), default=0)
        least = 0.03 * np.square(detail).mean()
        return float(
            beside > max(FOLDED * below, least) or second > max(abs(below) / FOLDED, least)
        )

    def misfit(self, form: PixelFormat) -> float:
        """About 1 for each way in which the samples are not what the format's are."""
        samples = self._samples(form)
        if (misfit := type_misfit(form, samples)) == np.inf:
            return misfit
        key = form.planes, form.model, form.mosaic[:1] == "g", form.model == "yuv" and form.name
        if key not in self._misfits:
            self._misfits[key] = picture_misfit(form, samples)
        return misfit + self._misfits[key] + FOLDING * self.folding

    def may_be_mosaic(self, form: PixelFormat) -> bool:
        """Whether grey samples are chequered a little, as under a scene of faint colours."""
        whole = form.channels == 1 and form.dtype.kind == "u" and 8 <= form.bits("Y") <= 16
        return whole and not form.mosaic and chequering(floats(self._samples(form)["Y"])) > FAINT

    def coloured(self, raw: Raw) -> Raw:
        """With the usual matrix for its size, and the range that its luma keeps to."""
        if raw.form.model != "yuv":
            return raw
        unit = colours.conversion(raw.form, "bt601 limited")[0][0] / 16
        unit /= colours.stretch(raw.form, "Y")
        luma = self._samples(raw.form)["Y"][..., : raw.shape[1]] / unit
        extent = "full" if ((luma < 12) | (luma > 240)).mean() > OUT_OF_RANGE else "limited"
        matrix = "bt709" if raw.shape[0] >= HIGH_DEFINITION and extent == "limited" else "bt601"
        return replace(raw, colours=f"{matrix} {extent}")

    def width(self, form: PixelFormat) -> int:
        """Less any columns at the end of the last block that were filled up with zeros."""
        width, first = self._raw.shape[1], form.planes[0]
        plane = self._whole(form).get("Y")
        if plane is None or first.pixels == 1:
            return width
        filled = plane.reshape(-1, plane.shape[-1])[:, ::-1].any(axis=0)
        blank = int(filled.argmax()) if filled.any() else 0
        return width - blank if 0 < blank < first.pixels else width
