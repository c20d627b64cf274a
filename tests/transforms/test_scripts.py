"""Every stage that a script can hold, against the real library that the script calls."""

import importlib.util
import re

import numpy as np
import pytest
from PIL import Image

from tests.libraries import run_script
from tests.real import snapshots
from ungarble.transforms import Mismatch, Pipeline
from ungarble.transforms import pipelines as p
from ungarble.transforms.pipelines.colours import EFFECTS
from ungarble.transforms.pipelines.conversions import CONVERSIONS
from ungarble.transforms.pipelines.framing import FLIPS
from ungarble.transforms.pipelines.overlays import ANCHORS
from ungarble.transforms.pipelines.sizes import BOXES, SIDES
from ungarble.transforms.pipelines.standards import MATRICES

RNG = np.random.default_rng(0)
PHOTO = snapshots()[0][7:54, 40:101]
IMAGES = {
    "colour": PHOTO,
    "upright": snapshots()[2][20:79, 50:90],
    "grey": PHOTO[..., 1:2],
    "floats": PHOTO.astype("f4"),
    "alpha": np.dstack([PHOTO, PHOTO[::-1, :, 0]]),
}
AFFINE = (0.9137, 0.1213, 2.311, -0.0709, 1.0831, -1.427)
ADDED, NONE = RNG.normal(20, 9, (6, 8, 3)), np.zeros((6, 8, 3), bool)
EXAMPLES = [
    p.Scale("fixed", (30, 75)),
    *(p.Scale(rule, (36,), kernel="opencv-bilinear") for rule in SIDES),
    *(p.Scale(rule, (52, 36), "round") for rule in BOXES),
    p.Scale("shorter", (44,), grows=False),
    p.Scale("longer", (60,), "round", grows=False),
    p.Scale("factor", (0.7,), "library", kernel="torch-bilinear"),
    p.Scale("capped", (30, 42)),
    p.Scale("multiple", (8,)),
    p.Fitted("fit", (24, 30)),
    p.Crop("fixed", (30, 45)),
    *(p.Crop("fixed", (20, 25), anchor, (3, 5)) for anchor in ("start", "end")),
    *(p.Crop(rule, (0.3, 0.2)) for rule in ("share", "inset")),
    *(p.Crop("square", (share,)) for share in (1, 0.875)),
    *(p.Crop(rule, (8,)) for rule in ("margins", "multiple")),
    p.Pad("fixed", (64, 50), fill=(114,)),
    p.Pad("square", (1,), "start", fill=(124, 116, 104)),
    *(p.Pad(rule, (16,), "end", (1, 2)) for rule in ("margins", "multiple")),
    *map(p.Flip, FLIPS),
    p.Rotate(17.3),
    p.Rotate(-101.3, expand=True, fill=(90,)),
    p.Rotate(21.7, expand=True, centre="whole"),
    p.Rotate(8.1, shift=(3, -2), fill=(9, 99, 199)),
    p.Rotate(8.1, zoom=1.2, centre="half"),
    p.Rotate(31.2, kernel="torch-bilinear"),
    p.Rotate(31.2, kernel="torch-bicubic", border="repeat"),
    p.Warp(AFFINE, fill=(50,)),
    p.Warp(AFFINE, kernel="pillow-bicubic", size=(40, 44)),
    p.Warp((*AFFINE, 0.00113, -0.00071), size=(40, 44)),
    p.Warp((*AFFINE, 0.00113, -0.00071), kernel="pillow-bilinear"),
    *map(p.Channels, [(2, 1, 0), (1, 2, 0), (1,)]),
    p.Rgb(),
    p.AddAlpha(),
    p.Flatten((255, 200, 100)),
    *map(p.Matrix.of, MATRICES.values()),
    *map(p.Convert, CONVERSIONS),
    p.Gain((0.7,), (-9,)),
    p.Gain((1.1, 1.0, -0.9), (0, 3, 255)),
    p.Gamma(2.2),
    *(p.Enhance(effect, 1.4) for effect in EFFECTS),
    p.Gaussian(1.3),
    p.Gaussian(0.6, 5, library="torch"),
    p.Unsharp(1.1, amount=0.7),
    p.Unsharp(2.0, 5, 1.5, library="torch"),
    *(p.Box(size) for size in (3, 6, 15)),
    p.Box(2.5, library="pillow"),
    p.Convolve(-1, 0),
    p.Convolve(0.13, 0.07, library="torch"),
    p.Preset("SHARPEN"),
    p.Jpeg(70),
    p.Jpeg(90, "4:2:2", reversed=True),
    *map(p.Cast, ["uint8", "float16", "int64"]),
    p.Clip(200),
    p.Upright(),
    p.Normalise(255, (0.4, 0.5, 0.6), (0.2, 0.25, 0.3)),
    p.Normalise(1, (-3,), (1,)),
    *map(p.Arrange, ["chw", "nchw", "nhwc"]),
    *(p.Overlay(a, (-9, -9), ADDED, np.full((6, 8, 1), 0.3), NONE) for a in list(ANCHORS)[1::3]),
    p.Overlay("top left", (1, 2), ADDED[..., :1], np.zeros((6, 8, 1)), NONE[..., :1]),
]


def error_of(stage, x):
    """The mean error of our arithmetic, or None if the stage does not take such an image."""
    pipeline = Pipeline((stage,), (x.shape,), x.dtype.name)
    try:
        ours = pipeline.apply(x[None])[0]
    except Mismatch:
        return None
    script = pipeline.script()
    if "import torch" in script and not importlib.util.find_spec("torch"):
        return None
    assert "ungarble" not in script
    real = run_script(script, x[..., 0] if x.shape[2] == 1 else x)
    axes = getattr(stage, "axes", "hw" if ours.shape[2] == 1 else "hwc")
    assert real.shape == tuple(
        {"n": 1, **dict(zip("hwc", ours.shape, strict=True))}[a] for a in axes
    )
    assert real.dtype == ours.dtype or x.dtype.kind == "f", stage
    order = [axes.index(axis) for axis in "nhwc" if axis in axes]
    return np.abs(real.transpose(order).reshape(ours.shape) - ours.astype(float)).mean()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda stage: stage.name)
def test_a_stage_and_its_variants_do_what_their_scripts_do(example):
    errors = {}
    for name, x in IMAGES.items():
        for stage in dict.fromkeys([example, *example.variants(x)]):
            if (error := error_of(stage, x)) is not None:
                # OpenCV's arithmetic depends on its release and build: one of ours must be it.
                key = name, re.sub("opencv5", "opencv", repr(stage)).replace("-ipp", "")
                errors[key] = min(error, errors.get(key, error))
    assert errors or "torch" in repr(example)
    assert {key: error for key, error in errors.items() if error > 0.02} == {}


def test_every_kind_of_stage_has_an_example():
    assert {example.name for example in EXAMPLES} == set(p.STAGES)


def test_a_script_takes_a_pillow_image():
    script = Pipeline((p.Flip("transpose"),), (PHOTO.shape,)).script()
    assert (run_script(script, Image.fromarray(PHOTO)) == PHOTO.swapaxes(0, 1)).all()
