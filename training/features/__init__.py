"""Versions of the features that the models are fitted on.

A version of a set of features is defined by the values that its probe gives, which are kept in
`reference/NAME.json`. A model records the versions that it was fitted on (see `training.records`).
"""

import json
from pathlib import Path

import numpy as np

from training.features.probes import PROBES, Values

REFERENCE = Path(__file__).parent / "reference"
# A value may be off by this share of itself, plus this share of its feature's largest value.
RELATIVE, OF_LARGEST = 1e-3, 1e-4
FLOOR = 1e-6  # for a feature that is zero but for rounding


def read_reference(name: str) -> tuple[int, Values]:
    """Read the current version of a set of features, and its values. A new set has version 0."""
    if not (path := REFERENCE / f"{name}.json").exists():
        return 0, {}
    saved = json.loads(path.read_text(encoding="utf-8"))
    return saved["version"], {key: np.array(row, float) for key, row in saved["values"].items()}


def find_changes(expected: Values, found: Values) -> list[str]:
    """Name the features that are new, gone, out of order, or changed by more than rounding."""
    if list(expected) != list(found):
        return sorted(expected.keys() ^ found.keys()) or ["the order of the features"]
    return [key for key in expected if not _agree(expected[key], found[key])]


def _agree(expected: np.ndarray, found: np.ndarray) -> bool:
    slack = OF_LARGEST * np.abs(np.nan_to_num(expected)).max() + FLOOR
    return expected.shape == found.shape and np.allclose(found, expected, RELATIVE, slack, True)


def update_reference(name: str) -> int:
    """Record a set of features as a new version if it has changed. Return its version."""
    (version, expected), found = read_reference(name), PROBES[name]()
    if not find_changes(expected, found):
        return version
    rounded = {k: [None if np.isnan(x) else float(f"{x:.6g}") for x in v] for k, v in found.items()}
    # One line for each feature, so that a diff shows which ones changed.
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(row)}" for key, row in rounded.items())
    text = f'{{"version": {version + 1}, "values": {{\n{lines}\n}}}}\n'
    (REFERENCE / f"{name}.json").write_text(text, encoding="utf-8")
    return version + 1
