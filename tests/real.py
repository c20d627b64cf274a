"""Real images: small bundled samples, and the larger sets where they are at hand."""

import os
from functools import cache
from importlib import resources
from pathlib import Path

import numpy as np
from PIL import Image

from ungarble.demo.garbled import cifar as bundled_cifar

DATA = Path(os.environ.get("UNGARBLE_DATA", Path(__file__).parents[2] / "shared" / "data"))
SETS = (
    *("cifar10", "fashion", "mnist", "glyphs", "glyphs_other"),
    *("faces_orl", "faces_yale", "photos64", "medical64"),
)


def frozen(array):
    array.flags.writeable = False
    return array


@cache
def cifar():
    return frozen(bundled_cifar())


@cache
def bundled(name, key="images"):
    folder = resources.files("ungarble.demo") if name == "mnist" else Path(__file__).parent / "data"
    return frozen(np.load(folder / f"{name}.npz")[key])


@cache
def large(name, key="images"):
    return frozen(np.load(DATA / f"{name}.npz")[key])


def grey(images):
    return (images @ [0.299, 0.587, 0.114]).round().astype(np.uint8)


@cache
def snapshots():
    """Eight small photographs, cut from those that scikit-image ships."""
    from skimage import data

    wholes = (data.astronaut()[:384], data.coffee(), data.chelsea(), data.rocket())
    halves = [
        half
        for x in wholes
        for half in (x[:, : x.shape[1] * 2 // 3], x[::-1, -x.shape[1] // 2 :][::-1])
    ]
    return frozen(np.array([Image.fromarray(x).resize((160, 120), Image.BICUBIC) for x in halves]))
