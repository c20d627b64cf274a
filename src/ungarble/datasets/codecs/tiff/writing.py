"""New samples for some pages of a TIFF file. Every other byte stays where it is.

So tags that point into the file stay true, and a stack in one piece stays in one piece.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, FILLORDER, PHOTOMETRIC, PLANARCONFIG, TIFF

from ungarble._core import Array
from ungarble.datasets.codecs.palettes import reindexed
from ungarble.datasets.codecs.picture import Edited, packed_rows
from ungarble.datasets.codecs.tiff import reading
from ungarble.datasets.codecs.tiff.descriptions import resized
from ungarble.datasets.codecs.tiff.directories import Patched, Value
from ungarble.datasets.codecs.tiff.reading import Page
from ungarble.datasets.source import CannotKeep

WRITABLE = {COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD}
WRITABLE |= {COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.LZMA}
SAMPLE_FORMATS = {"u": 1, "i": 2, "f": 3}
# The options of fax and JPEG compression, which go with it.
OF_THE_CODING = (292, 293, 317, 347, *range(512, 522), 530, 531, 532)
OF_THE_SAMPLES = (280, 281, 301, 340, 341)  # their least and greatest values, and their curve


@dataclass(frozen=True)
class _Fresh:
    """A page's new strips or tiles, and the tags that change with them."""

    page: Page
    segments: list[bytes]
    tags: dict[int, Value]

    @property
    def in_place(self) -> bool:
        return [*map(len, self.segments)] == [stop - start for start, stop in self.page.spans]


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    with reading.opened(data) as file:
        pages, patched = reading.pages_of(file), Patched(data, file)
        fresh = {number: _coded(pages[number], edit) for number, edit in edits.items()}
        for number, description in resized(pages, edits).items():
            fresh[number].tags[TIFF.TAGS["ImageDescription"]] = description
        for run in _runs(list(fresh.values())):
            _place(run, patched)
        for each in fresh.values():
            if each.page.slices > 1 and each.tags and len(edits) < len(pages):
                raise CannotKeep("its slices share one header, which the change would alter")
            if each.tags and not each.page.slice:
                patched.set_tags(each.page.directory, each.tags)
    return bytes(patched.data)


def _coded(page: Page, edit: Edited) -> _Fresh:
    old, tags = page.directory, dict[str | int, Value]()
    if old.subifds:
        raise CannotKeep("it holds smaller copies of the picture, which would not show the change")
    if edit.new.shape[2:] != edit.old.shape[2:] or edit.new.itemsize != edit.old.itemsize:
        tags |= _other_kind(page, edit)
    if old.photometric == PHOTOMETRIC.PALETTE:
        palette, factor = reading.palette_of(old)
        stored, colours = reindexed(edit, page.stored(), palette)
        if not np.array_equal(colours, palette):
            tags["ColorMap"] = "H", (colours.T.astype(int) * factor).ravel().tolist()
    else:
        step = reading.step_of(old)
        stored = reading.inverted(old, edit.new // step if step > 1 else edit.new)
    if edit.new.dtype != edit.old.dtype or tags.get("SamplesPerPixel"):
        channels = np.atleast_3d(stored).shape[2]
        tags["SampleFormat"] = "H", [SAMPLE_FORMATS[stored.dtype.kind]] * channels
    rows = old.rowsperstrip
    if edit.new.shape != edit.old.shape:
        tags |= {"ImageLength": ("I", stored.shape[:1]), "ImageWidth": ("I", stored.shape[1:2])}
        if not old.is_tiled and rows >= old.imagelength:
            tags["RowsPerStrip"] = "I", [rows := len(stored)]
    compression, predictor = old.compression, old.predictor
    if compression not in WRITABLE:
        compression, predictor = COMPRESSION.ADOBE_DEFLATE, 1
        tags |= dict.fromkeys(OF_THE_CODING) | {"Compression": ("H", [compression])}
        if old.photometric == PHOTOMETRIC.YCBCR:  # the decoder has made RGB of it
            tags["PhotometricInterpretation"] = "H", [PHOTOMETRIC.RGB]
    segments = [
        bytes(TIFF.COMPRESSORS[compression](_packed(old, TIFF.PREDICTORS[predictor], part)))
        for part in _parts(old, np.atleast_3d(stored), rows)
    ]
    if old.fillorder == FILLORDER.LSB2MSB:
        segments = [bytes(imagecodecs.bitorder_encode(each)) for each in segments]
    codes = {TIFF.TAGS[key] if isinstance(key, str) else key: new for key, new in tags.items()}
    return _Fresh(page, segments, codes)


def _other_kind(page: Page, edit: Edited) -> dict[str | int, Value]:
    """The tags for other channels or another depth. Only a plain page can take them."""
    old, channels = page.directory, np.atleast_3d(edit.new).shape[2]
    plain = old.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) and old.bitspersample >= 8
    plain &= old.planarconfig == PLANARCONFIG.CONTIG and old.compression in WRITABLE
    described = old.parent.is_imagej or old.parent.is_ome or len(old.parent.pages) > 1
    predicted = old.predictor != 1 and "f" in (edit.old.dtype.kind, edit.new.dtype.kind)
    if not plain or old.bitspersample % 8 or described or predicted or channels > 4:
        edit.check_same_kind()
    photometric = PHOTOMETRIC.RGB if channels > 2 else PHOTOMETRIC.MINISBLACK
    tags: dict[str | int, Value] = dict.fromkeys(OF_THE_SAMPLES)
    if photometric != old.photometric:
        tags["InterColorProfile"] = None
    return tags | {
        "BitsPerSample": ("H", [8 * edit.new.itemsize] * channels),
        "SamplesPerPixel": ("H", [channels]),
        "PhotometricInterpretation": ("H", [photometric]),
        "ExtraSamples": None if channels % 2 else ("H", [EXTRASAMPLE.UNASSALPHA]),
    }


def _parts(page: tifffile.TiffPage, stored: Array, rows: int) -> Iterator[Array]:
    """The strips or tiles of (height, width, channels), in the file's order."""
    height, width, channels = stored.shape
    down, right = (page.tilelength, page.tilewidth) if page.is_tiled else (rows, width)
    if page.is_tiled:
        stored = np.pad(stored, ((0, -height % down), (0, -width % right), (0, 0)))
    planes = channels if page.planarconfig == PLANARCONFIG.SEPARATE else 1
    for plane in np.split(stored, planes, axis=2):
        for y, x in itertools.product(range(0, height, down), range(0, width, right)):
            yield plane[y : y + down, x : x + right]


def _packed(page: tifffile.TiffPage, predict: Callable[..., Array], part: Array) -> Array:
    """(rows, bytes), ready for compression."""
    if page.bitspersample not in (8, 16, 32, 64):
        return packed_rows(part.reshape(len(part), -1), page.bitspersample)
    kind = part.dtype if page.photometric != PHOTOMETRIC.PALETTE else np.dtype(page.dtype)
    samples = np.ascontiguousarray(part, kind.newbyteorder(page.parent.byteorder))
    predicted = predict(samples, axis=-2)
    return np.ascontiguousarray(predicted).reshape(len(part), -1).view(np.uint8)


def _runs(pages: Sequence[_Fresh]) -> Iterator[list[_Fresh]]:
    """The pages, parted wherever the samples of one do not follow those of the last."""
    run: list[_Fresh] = []
    for each in pages:
        if run and run[-1].page.spans[-1][1] != each.page.spans[0][0]:
            yield run
            run = []
        run.append(each)
    yield run


def _place(run: Sequence[_Fresh], patched: Patched) -> None:
    """Write the samples of a run, and note in its tags where they have moved."""
    spans = [span for each in run for span in each.page.spans]
    segments = [segment for each in run for segment in each.segments]
    if all(each.in_place for each in run):
        for segment, span in zip(segments, spans, strict=True):
            patched.put(segment, *span)
        return
    unbroken = all(first[1] == second[0] for first, second in itertools.pairwise(spans))
    start = patched.put(b"".join(segments), *(spans[0][0], spans[-1][1]) if unbroken else ())
    for each in run:
        sizes, kind = (
            [*map(len, each.segments)],
            "Tile" if each.page.directory.is_tiled else "Strip",
        )
        *starts, start = itertools.accumulate(sizes, initial=start)
        each.tags[TIFF.TAGS[f"{kind}Offsets"]] = patched.offset_code, starts
        each.tags[TIFF.TAGS[f"{kind}ByteCounts"]] = patched.offset_code, sizes
