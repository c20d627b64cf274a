"""Rows or columns that were each rolled by an amount of their own."""

from ungarble.diagnosis.faults.rolled_lines.fault import FAULT as FAULT
