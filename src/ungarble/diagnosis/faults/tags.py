"""The tag of a DICOM file that a fault in its pixels shows to be untrue."""

from ungarble.datasets.source import Tags
from ungarble.transforms import NAMED, Transform, steps_of


def contradicted(transform: Transform, tags: Tags) -> str:
    """As a clause. Nothing, if no tag could have caused the fault."""
    fault = steps_of(transform)[-1]
    signs = ("sign", "signed-type", "unsigned-type", "sign-extension")
    by_kind = {
        **dict.fromkeys(signs, f"PixelRepresentation, {tags.signed},"),
        **dict.fromkeys(
            ("negative", "pixel-format"), f"PhotometricInterpretation, {tags.photometric},"
        ),
        "byte-order": "TransferSyntaxUID",
    }
    tag = by_kind.get(fault.kind)
    if fault in (NAMED["chw-as-hwc"], NAMED["hwc-as-chw"]):
        tag = f"PlanarConfiguration, {tags.planar},"
    if fault == NAMED["swapped-sides"]:
        tag = "Rows, like Columns,"
    return f"the tag {tag} contradicts the pixels" if tag else ""
