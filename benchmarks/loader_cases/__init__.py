"""Provide healthy and buggy image data loaders, written without reference to the checks."""

import os

# Albumentations looks for a newer release over the network when it is imported.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

from benchmarks.loader_cases.bugs import BUGS, Bug
from benchmarks.loader_cases.healthy import HEALTHY

__all__ = ["BUGS", "HEALTHY", "Bug"]
