"""Check that findings belong to a source, before their repairs are run on it."""

import numpy as np

from ungarble._core import Array, InputError
from ungarble.datasets import Hints, Source, batches
from ungarble.datasets.digests import digests, spot_check
from ungarble.datasets.files import load_file
from ungarble.diagnosis.faults.files import FileDamage
from ungarble.diagnosis.findings.group import Group
from ungarble.diagnosis.findings.results import Findings


def check_hints(hints: Hints, findings: Findings) -> None:
    """Raise an `InputError` if a hint for raw buffers differs from what the scan was given."""
    for name in ("pixel_format", "offset", "stride", "frames", "tiling", "palette"):
        if (value := getattr(hints, name)) not in (None, getattr(findings.hints, name)):
            raise InputError(
                f"the findings were not made with the {name.replace('_', ' ')} {value}: leave them "
                "out, or scan again with it"
            )


def check_made_for(source: Source, findings: Findings) -> None:
    """Raise an `InputError` unless the source is the one that was scanned."""
    problem = "the findings were made for other data"
    if len(source.names) != len(findings.names):
        raise InputError(f"{problem}: {len(findings.names)} images, not {len(source.names)}")
    for mine, theirs in zip(source.names, findings.names, strict=True):
        if mine != theirs:
            raise InputError(f"{problem}: they name {theirs!r} where the source has {mine!r}")
    for group in (group for group in findings.groups if group.hypothesis):
        if len(others := group.indices[~_mark_unchanged(source, group)]):
            raise InputError(f"{problem}: the image {source.names[others[0]]!r} differs")
    if findings.digest != spot_check(source):
        raise InputError(f"{problem}: the names are the same, but the images are not")


def _mark_unchanged(source: Source, group: Group) -> Array:
    """Mark the members of a group that are as the scan found them."""
    if isinstance(damage := group.transform, FileDamage):
        files = (load_file(source, index) for index in group.indices.tolist())
        return np.array([bool(data and damage.find_patch(data)) for data in files])
    found = np.zeros(group.count, np.uint64)
    for batch in batches(source, group.indices):
        found[np.searchsorted(group.indices, batch.indices)] = digests(batch)
    return found == group.digests
