"""Pictures that were written in one pixel format, and decoded in another."""

from ungarble.diagnosis.faults.pixel_formats.fault import FAULT as FAULT
