"""Rotations and resizings by the real libraries, under the names that the product gives them."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

ORDERS = {
    "nearest": 0,
    "bilinear": 1,
    "quadratic-spline": 2,
    "cubic-spline": 3,
    "quartic-spline": 4,
    "quintic-spline": 5,
}
OPENCV = {"nearest": 0, "bilinear": 1, "bicubic": 2, "area": 3, "lanczos": 4}

ROTATIONS = [
    *(f"pillow-{kernel}" for kernel in ("nearest", "bilinear", "bicubic")),
    *(f"opencv-{kernel}" for kernel in ("nearest", "bilinear", "bicubic", "lanczos")),
    *(f"scipy-{kernel}" for kernel in ORDERS),
    *(f"torch-{kernel}" for kernel in ("nearest", "bilinear", "bicubic")),
]
RESIZINGS = [
    *(f"pillow-{k}" for k in ("nearest", "box", "bilinear", "hamming", "bicubic", "lanczos")),
    *(f"opencv-{kernel}" for kernel in OPENCV),
    *(f"scipy-{kernel}" for kernel in ("nearest", "bilinear", "cubic-spline")),
    *(f"torch-{kernel}" for kernel in ("nearest", "nearest-exact", "area")),
    *(
        f"torch-{k}{way}"
        for k in ("bilinear", "bicubic")
        for way in ("", "-align-corners", "-antialias")
    ),
]


def release_aside(name):
    """OpenCV's arithmetic depends on its release and build, and each has a name of its own."""
    return name.replace("opencv5", "opencv").removesuffix("-ipp").removesuffix("-constant")


def _through_torch(x, function):
    torch = pytest.importorskip("torch")
    planes = torch.tensor(np.atleast_3d(x), dtype=torch.float32).permute(2, 0, 1)[None]
    result = function(torch, planes)[0].permute(1, 2, 0).add(0.5).floor().clamp(0, 255)
    return result.numpy().astype("u1").reshape(*result.shape[:2], *x.shape[2:])


def rotate(x, angle, name):
    library, _, kernel = name.partition("-")
    height, width = x.shape[:2]
    if library == "pillow":
        return np.asarray(Image.fromarray(x).rotate(angle, Image.Resampling[kernel.upper()]))
    if library == "scipy":
        return ndimage.rotate(x, angle, reshape=False, order=ORDERS[kernel])
    if library == "opencv":
        cv2 = pytest.importorskip("cv2")
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
        return cv2.warpAffine(x, matrix, (width, height), flags=OPENCV[kernel])

    def turned(torch, planes):
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        theta = torch.tensor([[[cos, -sin * height / width, 0], [sin * width / height, cos, 0]]])
        theta = theta.float()
        grid = torch.nn.functional.affine_grid(theta, planes.shape, align_corners=False)
        return torch.nn.functional.grid_sample(planes, grid, kernel, align_corners=False)

    return _through_torch(x, turned)


def resize(x, size, name):
    library, _, kernel = name.partition("-")
    if library == "pillow":
        return np.asarray(Image.fromarray(x).resize(size[::-1], Image.Resampling[kernel.upper()]))
    if library == "scipy":
        zoom = (*np.divide(size, x.shape[:2]), 1)[: x.ndim]
        return ndimage.zoom(x, zoom, order=ORDERS[kernel], mode="mirror")
    if library == "opencv":
        return pytest.importorskip("cv2").resize(x, size[::-1], interpolation=OPENCV[kernel])
    mode = kernel.removesuffix("-align-corners").removesuffix("-antialias")
    options = {"antialias": "antialias" in kernel, "align_corners": "corners" in kernel or None}
    return _through_torch(
        x, lambda torch, planes: torch.nn.functional.interpolate(planes, size, mode=mode, **options)
    )


def run_script(script, x):
    """What the `pipeline` of a printed script makes of an image."""
    exec(script, names := {})
    return names["pipeline"](x)
