"""Linear stages of a device, with the conventions of the libraries that people use."""

from ungarble.transforms.resampling.canvas import Canvas
from ungarble.transforms.resampling.linear import Linear
from ungarble.transforms.resampling.operators import Operator, probe_operator
from ungarble.transforms.resampling.resizing import Resize
from ungarble.transforms.resampling.rotation import Rotation

__all__ = ["Canvas", "Linear", "Operator", "Resize", "Rotation", "probe_operator"]
