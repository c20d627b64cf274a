"""Folders of images, for tests that go through the disk."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image


def write_folder(folder, images, suffix=".png", **options):
    """`images` maps names without a suffix to arrays, or is a sequence that gets numbered."""
    for name, image in (images if isinstance(images, dict) else dict(enumerate(images))).items():
        path = Path(folder, f"{name}{suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.ascontiguousarray(image)).save(path, **options)
    return Path(folder)


def read_image(path):
    with Image.open(path) as image:
        return np.asarray(image)


def snapshot(folder):
    """Every file below a folder, by name."""
    files = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
