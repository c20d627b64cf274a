"""What each bundled model records about the features that it was fitted on.

The record maps each set of features to its version. An ONNX model keeps it as JSON in its metadata,
under `fitted_on`. Weights that are written in a module keep it there, as `FITTED_ON`.
"""

import json
from pathlib import Path

from training.features import read_reference
from ungarble.diagnosis.buffers import frames, penalties
from ungarble.diagnosis.evidence.vision import gamut
from ungarble.diagnosis.faults.rolled_lines import alignment
from ungarble.models import model

Versions = dict[str, int]

FEATURES = {
    "detector": ("detector_views",),
    "map": ("map_inputs",),
    "image": ("evidence",),
    "group": ("evidence", "pooling"),
    "member": ("evidence",),
    "appearance": ("appearance",),
    "vision": ("vision_views", "backbone_tokens"),
    "faces": ("face_windows",),
    "codec": ("codec_signs",),
    "joins": ("tile_edges",),
    "rolled_lines": ("row_starts",),
    "buffers": ("buffer_traits",),
    "frames": ("frame_seams",),
    "gamut": ("gamut",),
}
"""The sets of features that each model takes."""

IN_MODULES = {"buffers": penalties, "frames": frames, "gamut": gamut, "rolled_lines": alignment}


def read_record(name: str) -> Versions:
    """Read the versions that a bundled model was fitted on."""
    if name in IN_MODULES:
        return IN_MODULES[name].FITTED_ON
    metadata = model(name).get_modelmeta().custom_metadata_map
    return json.loads(metadata.get("fitted_on", "{}"))


def find_outdated(name: str) -> list[str]:
    """List the sets of features whose current version a bundled model does not record."""
    recorded = read_record(name)
    return [each for each in FEATURES[name] if recorded.get(each) != read_reference(each)[0]]


def write_record(path: Path, versions: Versions) -> None:
    """Add the versions of its features to a model that has just been exported."""
    import onnx

    network = onnx.load(path)
    network.metadata_props.add(key="fitted_on", value=json.dumps(versions))
    onnx.save(network, path)
