"""Preprocessing pipelines: chains of stages that hold for images of any size, and print as code."""

from ungarble.transforms.pipelines.channels import AddAlpha, Channels, Flatten, Rgb
from ungarble.transforms.pipelines.colours import Enhance, Gain, Gamma, Matrix
from ungarble.transforms.pipelines.conversions import Convert
from ungarble.transforms.pipelines.filters import Box, Convolve, Gaussian, Preset, Unsharp
from ungarble.transforms.pipelines.framing import Crop, Flip, Pad
from ungarble.transforms.pipelines.jpeg import Jpeg
from ungarble.transforms.pipelines.overlays import Overlay
from ungarble.transforms.pipelines.pipeline import Pipeline
from ungarble.transforms.pipelines.placing import Placing
from ungarble.transforms.pipelines.sizes import Fitted, Scale
from ungarble.transforms.pipelines.stage import STAGES, Stage, Stages
from ungarble.transforms.pipelines.values import Arrange, Cast, Clip, Normalise, Upright
from ungarble.transforms.pipelines.warps import Rotate, Warp

__all__ = [
    "STAGES",
    "AddAlpha",
    "Arrange",
    "Box",
    "Cast",
    "Channels",
    "Clip",
    "Convert",
    "Convolve",
    "Crop",
    "Enhance",
    "Fitted",
    "Flatten",
    "Flip",
    "Gain",
    "Gamma",
    "Gaussian",
    "Jpeg",
    "Matrix",
    "Normalise",
    "Overlay",
    "Pad",
    "Pipeline",
    "Placing",
    "Preset",
    "Rgb",
    "Rotate",
    "Scale",
    "Stage",
    "Stages",
    "Unsharp",
    "Upright",
    "Warp",
]
