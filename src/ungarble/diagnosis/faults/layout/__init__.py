"""Reshape bugs: axes that were split, reordered and merged."""

from ungarble.diagnosis.faults.layout.fault import FAULT as FAULT
