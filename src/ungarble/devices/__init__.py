"""Fit devices from pairs or photographs, trace images to them, and read what they typed."""

from ungarble.devices.attribution import Attribution, Trace, attribute
from ungarble.devices.cameras import fingerprint
from ungarble.devices.comparison import Change, Difference, diff
from ungarble.devices.device import Device, load_device
from ungarble.devices.fitting import fit, fit_side_by_side
from ungarble.devices.probing import probe
from ungarble.devices.reading import Reading, Readings, read, train
from ungarble.recognition.glyphs import Classifier
from ungarble.transforms.resampling import Operator, probe_operator

__all__ = [
    "Attribution",
    "Change",
    "Classifier",
    "Device",
    "Difference",
    "Operator",
    "Reading",
    "Readings",
    "Trace",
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
