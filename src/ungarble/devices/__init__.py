"""Fit devices from pairs or photographs, trace images to them, and read what they typed."""

from ungarble.devices.attribution import Attribution, attribute
from ungarble.devices.cameras import fingerprint
from ungarble.devices.comparison import Difference, diff
from ungarble.devices.device import Device, load_device
from ungarble.devices.fitting import fit, fit_side_by_side
from ungarble.devices.probing import probe
from ungarble.devices.reading import Readings, read, train
from ungarble.transforms.resampling import probe_operator

__all__ = [
    "Attribution",
    "Device",
    "Difference",
    "Readings",
    "attribute",
    "diff",
    "fingerprint",
    "fit",
    "fit_side_by_side",
    "load_device",
    "probe",
    "probe_operator",
    "read",
    "train",
]
