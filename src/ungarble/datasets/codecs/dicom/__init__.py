"""DICOM, whose frames are given as its tags say that they are to be shown."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, optional
from ungarble.datasets.codecs.dicom.showing import contradiction, shown, to_stored
from ungarble.datasets.codecs.picture import Edited, Picture
from ungarble.datasets.limits import check_frames, check_pixels, check_unpacked
from ungarble.datasets.source import CannotKeep, NoImage, Tags

PIXELS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
OF_COMPRESSION = ("ExtendedOffsetTable", "ExtendedOffsetTableLengths")
# JPEG 2000's own colour transforms, which its decoder undoes.
DECODED_AS = {"YBR_RCT": "RGB", "YBR_ICT": "RGB"}
# Those of a file that has no header to state it, by whether it is implicit and little-endian.
SYNTAXES = {(True, True): "", (False, True): ".1", (False, False): ".2"}


def _pydicom() -> Any:
    return optional("pydicom", "medical", "DICOM")


def _opened(data: bytes) -> Any:
    file = _pydicom().dcmread(io.BytesIO(data), force=True)
    if not any(keyword in file for keyword in PIXELS):
        kind = file.get("SOPClassUID") or file.file_meta.get("MediaStorageSOPClassUID")
        if kind and "Image" not in kind.name and "Rows" not in file:
            raise NoImage("a DICOM file without pixels")
        raise InputError("it has no pixels, and may be cut short")
    if "Rows" not in file:
        raise InputError("it does not state the size of its pixels")
    if "TransferSyntaxUID" not in file.file_meta:
        file.file_meta.TransferSyntaxUID = f"1.2.840.10008.1.2{SYNTAXES[file.original_encoding]}"
    return file


def _frames(file: Any, size: int) -> int:
    frames, shape = int(file.get("NumberOfFrames") or 1), (file.Rows, file.Columns)
    check_frames(frames)
    check_pixels(*shape, file.SamplesPerPixel)
    check_unpacked(frames * shape[0] * shape[1] * file.SamplesPerPixel, size)
    return frames


def count(data: bytes) -> int:
    return _frames(_opened(data), len(data))


def _stored(file: Any, pages: Sequence[int]) -> Iterator[tuple[Array, str]]:
    """Each frame's whole words, and their photometric interpretation once decompressed."""
    from ungarble.datasets.codecs.dicom.decoders import decoder_for

    decoder = decoder_for(file.file_meta.TransferSyntaxUID)
    for frame, facts in decoder.iter_array(
        file, indices=pages, raw=True, correct_unused_bits=False
    ):
        photometric = str(facts["photometric_interpretation"])
        if file.file_meta.TransferSyntaxUID.is_compressed:
            photometric = DECODED_AS.get(photometric, photometric)
        yield frame.astype(frame.dtype.newbyteorder("=")), photometric


def decode(data: bytes, pages: Sequence[int]) -> Iterator[Picture]:
    _frames(file := _opened(data), len(data))
    from ungarble.datasets.codecs.dicom.deriving import find_lossy_method

    stated = file.get("LossyImageCompression") == "01"
    lossy = file.file_meta.TransferSyntaxUID.is_compressed and bool(
        stated or find_lossy_method(file)
    )
    for words, photometric in _stored(file, pages):
        planar, signed = file.get("PlanarConfiguration"), file.get("PixelRepresentation")
        tags = Tags(photometric, planar, signed, contradiction(file, words, photometric))
        yield Picture(shown(file, words, photometric), lossy, tags=tags)


def rewrite(data: bytes, edits: Mapping[int, Edited]) -> bytes:
    """Write the changed file as a derived image, without compression."""
    file = _opened(data)
    from ungarble.datasets.codecs.dicom import deriving

    deriving.check_overlays(file, edits.values())
    frames, photometrics = map(list, zip(*_stored(file, range(count(data))), strict=True))
    photometric, old = photometrics[0], frames[0]
    new = None
    # Lossy YBR always becomes RGB, since most kinds of image allow it only while compressed.
    if not photometric.startswith("YBR"):
        new = {k: to_stored(file, frames[k], photometric, edit) for k, edit in edits.items()}
    elif not deriving.find_lossy_method(file):
        with suppress(CannotKeep):
            new = {k: to_stored(file, frames[k], photometric, edit) for k, edit in edits.items()}
    if new is None:
        frames, photometric = [shown(file, each, photometric) for each in frames], "RGB"
        new = {page: edit.new for page, edit in edits.items()}
    frames = [new.get(page, frame) for page, frame in enumerate(frames)]
    if len({(frame.shape, frame.dtype) for frame in frames}) > 1:
        raise CannotKeep("only some of its frames would change their size or type")
    if (frames[0].shape[2:], frames[0].itemsize) != (old.shape[2:], old.itemsize):
        raise CannotKeep("its channels or their depth would change")
    deriving.mark_lossy(file, samples := np.array(frames))
    _put(file, samples, photometric)
    deriving.mark_derived(file, samples, data)
    complete = bool(file.file_meta.get("MediaStorageSOPClassUID"))  # a header can then be written
    file.save_as(written := io.BytesIO(), enforce_file_format=complete)
    return written.getvalue()


def _put(file: Any, frames: Array, photometric: str) -> None:
    keyword, pydicom = next(each for each in PIXELS if each in file), _pydicom()
    if file.file_meta.TransferSyntaxUID.is_compressed:
        file.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
        file[keyword].VR, file[keyword].is_undefined_length = (
            ("OB", "OW")[frames.itemsize > 1],
            False,
        )
        for stale in OF_COMPRESSION:
            with suppress(AttributeError):
                delattr(file, stale)
    file.PhotometricInterpretation = photometric.removesuffix("_422")
    file.Rows, file.Columns = frames.shape[1:3]
    if keyword == "PixelData":
        _put_sign(file, frames.dtype)
    if frames.ndim == 4 and file.get("PlanarConfiguration"):
        frames = np.moveaxis(frames, 3, 1)
    little = file.file_meta.TransferSyntaxUID.is_little_endian
    samples = frames.astype(frames.dtype.newbyteorder("<" if little else ">")).tobytes()
    if file.BitsAllocated == 1:
        samples = pydicom.pixels.pack_bits(frames)
    samples += b"\0" * (len(samples) % 2)
    if not little and file.BitsAllocated == 8 and file[keyword].VR == "OW":
        samples = np.frombuffer(samples, np.uint16).byteswap().tobytes()  # two in each word
    file[keyword].value = samples


def _put_sign(file: Any, dtype: np.dtype[Any]) -> None:
    """Tags that hold a sample, such as the value of the padding, have the sign of the pixels."""
    if file.PixelRepresentation == (signed := int(dtype.kind == "i")):
        return
    for element in file.group_dataset(0x28):
        sample = element.keyword.endswith(("PixelValue", "PaddingValue", "RangeLimit", "InSeries"))
        if sample and isinstance(element.value, int):
            value = int(np.array(element.value).astype("i2" if signed else "u2"))
            file.add_new(element.tag, "SS" if signed else "US", value)
    file.PixelRepresentation = signed
