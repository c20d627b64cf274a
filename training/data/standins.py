"""Small stand-ins for the sources, in the same layouts, for tiny mode.

They are made from the samples that ungarble bundles, from those of scikit-image, and from seeded
random numbers.
"""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from tests.corruption import save
from tests.files import write_folder
from tests.motion import walks
from tests.planted import tiles
from tests.real import bundled, cifar
from training.data.manifest import SOURCES, Source
from ungarble._core import Array
from ungarble.demo.keyboard import letters
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS

STRIDE_SECONDS = 1.1
WALKS = {"a.csv": ("a", "C1"), "b.csv": (min(walks.HELD_OUT), "C4")}  # the person and the pace
KNAPSACK = """NAME knapsack
ROWS
 N cost
 L weight
COLUMNS
 a cost -5 weight 4
 b cost -4 weight 3
 c cost -3 weight 3
RHS
 rhs weight 6
BOUNDS
 BV bound a
 BV bound b
 BV bound c
ENDATA
"""
TOUR = """NAME: five
TYPE: TSP
DIMENSION: 5
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 40 10
3 10 30
4 50 50
5 25 5
EOF
"""


def write(source: Source, path: Path) -> None:
    """Write the stand-in for a source at the path of its file or folder."""
    if source.debian:
        _write_sprites(path)
    else:
        (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
        WRITERS[source.name](path)


def _resize(images: Iterable[Array], height: int, width: int) -> Array:
    return np.array([Image.fromarray(x).resize((width, height)) for x in images])


@cache
def _scenes() -> list[Array]:
    return [skimage.data.rocket(), skimage.data.coffee(), skimage.data.chelsea()]


def _crop_photographs(count: int, seed: int) -> list[Array]:
    corners = np.random.default_rng(seed).integers(90, size=(count, 2))
    return [_scenes()[k % 3][y : y + 208, x : x + 264] for k, (y, x) in enumerate(corners)]


def _save_set(path: Path, images: Array, classes: str = "01") -> None:
    """Save images as a labelled set, with an equal run of them in each class."""
    labels = (np.arange(len(images)) * len(classes) // len(images)).astype(np.uint8)
    np.savez(path, images=images, labels=labels, classes=list(classes))


def _write_glyphs(path: Path) -> None:
    rng = np.random.default_rng(0)
    _save_set(path, np.concatenate([letters(each, 60, rng) for each in "AB"]), "AB")


def _write_faces(path: Path, height: int, width: int) -> None:
    """Save eight people, each as four noisy copies of one face of scikit-image's LFW sample."""
    faces = _resize((255 * skimage.data.lfw_subset()[:8]).astype(np.uint8), height, width)
    faces = np.random.default_rng(0).normal(faces.repeat(4, axis=0), 4)
    _save_set(path, faces.clip(0, 255).astype(np.uint8), "01234567")


def _write_sprites(path: Path) -> None:
    opacity = 255 * (np.hypot(*np.indices((32, 32)) - 15.5) < 18).astype(np.uint8)
    start = sum(path.name.encode()) % 900  # each package gets images of its own
    write_folder(path, [np.dstack([x, opacity]) for x in cifar()[start : start + 8]])


def _write_cameras(path: Path) -> None:
    rng, images = np.random.default_rng(0), {}
    scenes = _resize(_scenes(), 512, 512)
    for camera in "ab":
        sensitivity = rng.normal(0.9, 0.01, (512, 512, 1))
        for k, part in enumerate(["reference", "reference", "questioned"]):
            images[f"{part}/{camera}/{k}"] = (scenes[k] * sensitivity).astype(np.uint8)
    write_folder(path, images, compress_level=0)


def _write_street_scenes(path: Path) -> None:
    """Write pictures, and label maps that have a class for each band of brightness."""
    scenes = _crop_photographs(8, 4)
    write_folder(path / "CamVid" / "test", scenes)
    write_folder(path / "CamVid" / "testannot", [x[..., 1] // 24 for x in scenes])


def _write_dump(path: Path) -> None:
    """Write the first file of `files/raw.csv`, which is the only one that tiny mode reads."""
    frame = _resize(_scenes()[:1], 480, 640)
    Raw.of(FORMATS["yuv420p"], 480, 640).apply(frame).tofile(path / "640x480_I420.yuv")


def _write_garbled_files(path: Path) -> None:
    write_folder(path, {"jigsaw": tiles(_crop_photographs(1, 3)[0], 8, 8)}, ".jpg")
    _scenes()[2][:96, :128, 1].tofile(path / "ereader_gray8.bin")
    original = save(skimage.data.chelsea()[:160, :160])
    for name, data in (("original", original), ("damaged", original[:2000] + original[2040:])):
        (path / "bit_errors" / name).mkdir(parents=True)
        (path / "bit_errors" / name / "0.jpg").write_bytes(data)


def _walk() -> tuple[Array, Array]:
    return walks.stepping(walks.along(1.3 * np.arange(5)), STRIDE_SECONDS)


def _write_heel_tracks(path: Path) -> None:
    time, points = _walk()
    table = np.column_stack([time, points[:, ::2]])
    for name in WALKS:
        np.savetxt(path / name, table, delimiter=",", header="t,x,z", comments="")


def _write_strides(path: Path) -> None:
    lines = ["file,subject,condition,foot,stride_start_s,stride_end_s"]
    for name, (person, pace) in WALKS.items():
        lines.append(f"{name},{person},{pace},L,0.3,{0.3 + STRIDE_SECONDS}")
    path.write_text("\n".join(lines), encoding="utf-8")


def _write_treadmill(path: Path) -> None:
    time, points = walks.on_treadmill(*_walk(), 1.3 / STRIDE_SECONDS)
    head = [
        "PathFileType\t4\t(X/Y/Z)\twalk.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits",
        f"100\t100\t{len(time)}\t1\tmm",
        "Frame#\tTime\tL.Heel",
        "\t\tX1\tY1\tZ1\n",
    ]
    table = np.column_stack([np.arange(len(time)) + 1, time, 1000 * points])
    np.savetxt(path, table, "%g", "\t", header="\n".join(head), comments="")


def _write_problems(path: Path) -> None:
    (path / "knapsack.mps").write_text(KNAPSACK, encoding="utf-8")
    (path / "five.tsp").write_text(TOUR, encoding="utf-8")


WRITERS: dict[str, Callable[[Path], object]] = {
    "photos": lambda path: write_folder(path, _crop_photographs(6, 0), ".jpg", quality=92),
    "photos_more": lambda path: write_folder(path, _crop_photographs(32, 1), ".jpg", quality=92),
    "cameras": _write_cameras,
    "formats": lambda path: write_folder(path, cifar()[:2], ".bmp"),
    "photos64": lambda path: _save_set(path, _resize(cifar()[-24:], 64, 64)),
    "mnist": lambda path: _save_set(path, bundled("mnist")[:24]),
    "fashion": lambda path: _save_set(path, bundled("fashion")[:24]),
    "faces_yale": lambda path: _write_faces(path, 96, 84),
    "medical64": lambda path: _save_set(path, _resize(bundled("fashion")[-24:], 64, 64)),
    "glyphs": _write_glyphs,
    "cifar10": lambda path: _save_set(path, cifar()[:200]),
    "faces_orl": lambda path: _write_faces(path, 112, 92),
    "glyphs_other": lambda path: _save_set(path, bundled("mnist")[-24:]),
    **{
        name: lambda path: write_folder(path, _crop_photographs(2, 2))
        for name, source in SOURCES.items()
        if source.path.startswith("github/")
    },
    "camvid pairs": _write_street_scenes,
    "camera files": lambda path: write_folder(path, _crop_photographs(1, 3), ".jpg"),
    "jigsaws": lambda path: write_folder(
        path / "mit-432", _resize(_crop_photographs(1, 1), 84, 112)
    ),
    "wild": _write_garbled_files,
    "raw": _write_dump,
    "gait": _write_heel_tracks,
    "gait_strides": _write_strides,
    "treadmill": _write_treadmill,
    "solver": _write_problems,
}
