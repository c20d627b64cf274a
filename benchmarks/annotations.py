"""How much time masks and labels add to a scan.

Each set is scanned as it is, and the time spent on finding and checking its annotations is taken
from the same run. One image in a thousand is rolled, so that annotations matter.
"""

import io
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

import ungarble
from benchmarks.common import header, row, run, stopwatch
from training.tiny import scaled
from ungarble.demo.garbled import cifar
from ungarble.diagnosis import diagnose

FRAMES = 50  # in a clip
DAMAGED = 1000  # one image in so many
OUTLINE = b"0 0.1 0.1 0.9 0.2 0.8 0.7 0.5 0.9 0.2 0.6\n"


def encode(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "png")
    return file.getvalue()


def write_set(folder, count, layout):
    """Write `count` images, with masks as DAVIS has them, or with YOLO outlines."""
    pictures = cifar()[:count]
    clean, rolled = ([*map(encode, x)] for x in (pictures, np.roll(pictures, 12, axis=2)))
    masks = [encode((x[..., 1] > np.median(x[..., 1])).astype(np.uint8)) for x in pictures]
    for number in range(count):
        own = number % len(pictures)
        if layout == "DAVIS masks":
            frame = f"v{number // FRAMES}/{number % FRAMES:05}.png"
            image, files = f"JPEGImages/{frame}", {f"Annotations/{frame}": masks[own]}
        else:
            image, files = f"images/{number:012}.png", {f"labels/{number:012}.txt": OUTLINE}
        files[image] = (clean if number % DAMAGED else rolled)[own]
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)


def time_scan(folder):
    """Return the seconds of a whole scan, those spent on annotations, and the images held back."""
    spent, step = [], diagnose.with_annotations

    def timed(*arguments):
        with stopwatch() as seconds:
            groups = step(*arguments)
        spent.append(seconds())
        return groups

    with mock.patch.object(diagnose, "with_annotations", timed), stopwatch() as whole:
        findings = ungarble.scan(folder, vision=False)
    return whole(), sum(spent), sum(g.count for g in findings.groups if g.annotations)


def added_time():
    count = scaled(100_000, 20)
    header("Annotations", "Images", "Damaged and annotated", "Scan, s", "Annotations, s", "Added")
    for layout in ("DAVIS masks", "YOLO outlines"):
        with tempfile.TemporaryDirectory() as folder:
            write_set(Path(folder), count, layout)
            whole, spent, held = time_scan(folder)
        added = f"{spent / (whole - spent):.0%}"
        row(layout, f"{count:,}", held, f"{whole:.1f}", f"{spent:.2f}", added)


if __name__ == "__main__":
    run(added_time)
