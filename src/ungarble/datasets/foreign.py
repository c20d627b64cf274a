"""Files that are not opened. One that may hold pictures must not pass for a label."""

from ungarble.datasets.codecs import is_apple_double, is_image
from ungarble.datasets.origin import format_of, kind_of
from ungarble.datasets.source import Skipped

BUFFERS = (
    "raw yuv nv12 nv21 nv16 i420 yv12 p010 yuyv yuy2 uyvy rgb bgr rgba bgra argb rgb565 gray bayer"
)
_MAYBE_BUFFERS = (".bin", ".data", ".dump")  # which hold much else too
_REASONS = {
    "this kind of video is not read": "mpg mpeg wmv flv y4m",
    "of medical and microscope formats, only DICOM and single-file NIfTI are read": (
        "nrrd mha mhd czi nd2 lif lsm svs mgh mgz mnc par rec brik gii"
    ),
    "this image format is not read": (
        "jxl jp2 j2k exr hdr pfm pam pcx psd apng fits dng cr2 cr3 nef arw"
    ),
    "a raw buffer beside other images, or in an archive, is not read": BUFFERS,
    "this kind of container is not opened": "7z rar tfrecord mdb",
    "a container, volume or video inside an archive is not opened": (
        "zip tar parquet arrow h5 npz npy idx nii mp4 m4v mov mkv avi webm"
    ),
}
_BY_KIND = {f".{kind}": reason for reason, kinds in _REASONS.items() for kind in kinds.split()}


def is_buffer(name: str) -> bool:
    kind = format_of(name)
    return (kind[1:] in BUFFERS.split() or kind in _MAYBE_BUFFERS) and not is_apple_double(name)


def passed_over(name: str) -> Skipped:
    """Why a file whose name is not that of an image is not examined."""
    kind, reason = kind_of(name), None
    if not is_apple_double(name):
        reason = _BY_KIND.get(".tfrecord" if ".tfrecord" in name else kind)  # shards add a number
        packed = is_image(kind) and not is_image(name)
        reason = reason or ("a compressed image file is not read" if packed else None)
    return Skipped(name, reason or "not an image file", unreadable=bool(reason))


def is_nameless(name: str) -> bool:
    """Whether it may be an image under a suffix that says nothing: none, a number, `.jpg_large`."""
    kind = kind_of(name)
    return not kind.strip(".0123456789") or (len(kind) > 4 and is_image(kind[:4]))
