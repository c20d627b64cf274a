"""Pixels shuffled in an order that many images share."""

from ungarble.diagnosis.faults.permutation.fault import FAULT as FAULT
