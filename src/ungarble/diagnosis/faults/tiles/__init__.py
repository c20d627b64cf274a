"""Tiles, rows or columns in a shuffled order."""

from ungarble.diagnosis.faults.tiles.fault import FAULT as FAULT
