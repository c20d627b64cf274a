"""Mark a changed DICOM file as a derived image, as PS3.3 C.7.6.1 and C.12.1 require."""

import hashlib
import uuid
from collections.abc import Iterable
from typing import Any

import numpy as np
from pydicom import Dataset, uid

from ungarble._core import Array
from ungarble.datasets.codecs.dicom.showing import drop_spare_bits
from ungarble.datasets.codecs.picture import Edited
from ungarble.datasets.source import CannotKeep

DESCRIPTION = "Pixels transformed by ungarble"
# Codes, as value, scheme and meaning. The standard has none for a repair, so ours is private.
DERIVATION = ("TRANSFORMED", "99UNGARBLE", DESCRIPTION)
SOURCE_IMAGE = ("121322", "DCM", "Source image for image processing operation")
PROCESSING_EQUIPMENT = ("109102", "DCM", "Processing Equipment")

ALWAYS_LOSSY: dict[str, str] = {
    uid.JPEGBaseline8Bit: "ISO_10918_1",
    uid.JPEGExtended12Bit: "ISO_10918_1",
    uid.JPEGLSNearLossless: "ISO_14495_1",
}
MAYBE_LOSSY: dict[str, str] = {
    uid.JPEG2000: "ISO_15444_1",
    uid.JPEG2000MC: "ISO_15444_1",
    uid.HTJ2K: "ISO_15444_15",
}
# These describe the old pixels or the old instance. All are optional.
STALE = (
    *("IconImageSequence", "HistogramSequence"),
    *("SmallestPixelValueInSeries", "LargestPixelValueInSeries"),
    *("SmallestImagePixelValueInPlane", "LargestImagePixelValueInPlane"),
    *("DigitalSignaturesSequence", "MACParametersSequence"),
    *("InstanceCreationDate", "InstanceCreationTime", "InstanceCreatorUID"),
)
EXTREMES = {"SmallestImagePixelValue": np.min, "LargestImagePixelValue": np.max}
OVERLAY_GROUPS = range(0x6000, 0x6020, 2)
OVERLAY_DATA, OVERLAY_BIT_POSITION = 0x3000, 0x0102
LONGEST_DESCRIPTION = 1024  # characters in a value of the type ST


def find_lossy_method(file: Any) -> str | None:
    """Name the file's compression if it is lossy, or may be and the file does not deny it."""
    syntax = file.file_meta.TransferSyntaxUID
    denied = file.get("LossyImageCompression") == "00"
    return ALWAYS_LOSSY.get(syntax) or (None if denied else MAYBE_LOSSY.get(syntax))


def mark_lossy(file: Any, frames: Array) -> None:
    """Record a lossy compression, before the transfer syntax that shows it is replaced."""
    if method := find_lossy_method(file):
        file.LossyImageCompression = "01"
        if not file.get("LossyImageCompressionMethod"):
            file.LossyImageCompressionMethod = method
        if not file.get("LossyImageCompressionRatio"):
            file.LossyImageCompressionRatio = f"{frames.nbytes / len(file.PixelData):.3f}"


def check_overlays(file: Any, edits: Iterable[Edited]) -> None:
    """Raise `CannotKeep` if an overlay would be lost, or might no longer mark the same place."""
    for group in OVERLAY_GROUPS:
        if (group, OVERLAY_DATA) in file:
            if any(map(_moves_pixels, edits)):
                raise CannotKeep("its overlay marks places in pixels that would move")
        elif (group, OVERLAY_BIT_POSITION) in file and file[group, OVERLAY_BIT_POSITION].value:
            raise CannotKeep("it has an overlay in the spare bits of its pixels")


def _moves_pixels(edit: Edited) -> bool:
    """Test a change on shuffled pixels. One that moves none gives the same result, shuffled."""
    if edit.old.shape[:2] != edit.new.shape[:2]:
        return True
    order = np.random.default_rng(0).permutation(edit.old.shape[0] * edit.old.shape[1])
    old, new = (x.reshape(len(order), -1)[order].reshape(x.shape) for x in (edit.old, edit.new))
    return not np.array_equal(edit.change(old), new, equal_nan=True)


def mark_derived(file: Any, frames: Array, original: bytes) -> None:
    """Make a file that holds new `frames` a new instance, which names the one it came from."""
    for keyword in STALE:
        file.pop(keyword, None)
    for keyword, extreme in EXTREMES.items():
        if file.pop(keyword, None) is not None and frames.itemsize <= 2:
            value = int(extreme(drop_spare_bits(file, frames)))
            file.add_new(keyword, "SS" if frames.dtype.kind == "i" else "US", value)
    if file.preamble:
        file.preamble = bytes(len(file.preamble))  # it may be a TIFF header for the old pixels

    _mark_types(file)
    meta = file.file_meta
    kind = file.get("SOPClassUID") or meta.get("MediaStorageSOPClassUID")
    instance = file.get("SOPInstanceUID") or meta.get("MediaStorageSOPInstanceUID")
    if kind and instance:
        _name_source(file, kind, instance)
        meta.MediaStorageSOPClassUID = kind
    equipment = _item(
        Manufacturer="ungarble",
        ContributionDescription=DESCRIPTION,
        PurposeOfReferenceCodeSequence=[_code(PROCESSING_EQUIPMENT)],
    )
    _append(file, "ContributingEquipmentSequence", equipment)

    # The UID follows from the old file and the new pixels, so a repair can be reproduced.
    digest = hashlib.sha256(original)
    digest.update(f"{frames.shape} {frames.dtype.name}".encode())
    digest.update(np.ascontiguousarray(frames, frames.dtype.newbyteorder("<")).data)
    name = uuid.uuid5(uuid.NAMESPACE_OID, digest.hexdigest())
    file.SOPInstanceUID = meta.MediaStorageSOPInstanceUID = f"2.25.{name.int}"  # PS3.5 B.2


def _mark_types(file: Any) -> None:
    """Set the first value of the image's type, and of each frame's, to DERIVED."""
    if not file.get("ImageType") and file.get("SOPClassUID") != uid.RTDoseStorage:
        file.ImageType = ["DERIVED", "SECONDARY"]
    frame_types = (
        element
        for keyword in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
        for groups in file.get(keyword, ())
        for element in groups.iterall()
        if element.keyword == "FrameType"
    )
    for element in [*([file["ImageType"]] if "ImageType" in file else []), *frame_types]:
        element.value = ["DERIVED", *(element.value[1:] if element.VM > 1 else ["SECONDARY"])]


def _name_source(file: Any, kind: str, instance: str) -> None:
    """Refer to the source image, in the place that the kind of file has for it."""

    def refer(**more: object) -> Dataset:
        return _item(ReferencedSOPClassUID=kind, ReferencedSOPInstanceUID=instance, **more)

    def refer_to_source() -> Dataset:
        return refer(PurposeOfReferenceCodeSequence=[_code(SOURCE_IMAGE)])

    each_frame = file.get("PerFrameFunctionalGroupsSequence") or ()
    shared = file.get("SharedFunctionalGroupsSequence") or ()
    if not each_frame and not shared:
        earlier = file.get("DerivationDescription")
        description = f"{earlier}; {DESCRIPTION}" if earlier else DESCRIPTION
        if len(description) <= LONGEST_DESCRIPTION:
            file.DerivationDescription = description
        _append(file, "SourceImageSequence", refer_to_source())
        return

    # An enhanced image states a functional group once for all frames, or for each, never both.
    separately = not shared or any("DerivationImageSequence" in each for each in each_frame)
    for groups in each_frame if separately else shared:
        derivation = _item(
            DerivationDescription=DESCRIPTION,
            DerivationCodeSequence=[_code(DERIVATION)],
            SourceImageSequence=[refer_to_source()],
        )
        _append(groups, "DerivationImageSequence", derivation)
    series = file.get("SeriesInstanceUID", "")
    if uid.UID(kind).name.startswith(("Enhanced", "Legacy Converted")):
        listed = _item(SeriesInstanceUID=series, ReferencedSOPSequence=[refer()])
        study = _item(
            StudyInstanceUID=file.get("StudyInstanceUID", ""), ReferencedSeriesSequence=[listed]
        )
        _append(file, "SourceImageEvidenceSequence", study)
    else:
        listed = _item(SeriesInstanceUID=series, ReferencedInstanceSequence=[refer()])
        _append(file, "ReferencedSeriesSequence", listed)


def _item(**values: object) -> Dataset:
    item = Dataset()
    for keyword, value in values.items():
        setattr(item, keyword, value)
    return item


def _code(code: tuple[str, str, str]) -> Dataset:
    return _item(CodeValue=code[0], CodingSchemeDesignator=code[1], CodeMeaning=code[2])


def _append(dataset: Any, keyword: str, item: Dataset) -> None:
    setattr(dataset, keyword, [*(dataset.get(keyword) or ()), item])
