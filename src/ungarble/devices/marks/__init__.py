"""Devices of one size that may add a pattern before they resample, as the keyboard's keys do."""

from ungarble.devices.marks.fitting import Marked, fit_marked

__all__ = ["Marked", "fit_marked"]
