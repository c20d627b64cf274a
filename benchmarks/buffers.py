"""Raw buffers: real dumps, every format of the table, bytes that are no picture, and speed."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

import ungarble
from benchmarks.common import header, row, run
from benchmarks.corpus import photographs
from tests.buffers import is_colourful, is_right, no_pictures, random_buffer
from training.data import SOURCES, files, locate
from training.tiny import few, scaled
from ungarble.transforms import NAMED, Raw
from ungarble.transforms.pixel_formats import FORMATS


def group_of(data, **hints):
    return ungarble.scan(data.tobytes(), **hints).groups[0]


def real():
    header("Dump", "Read as", "Right size and frames", "Verdict")
    for each in few(SOURCES["raw"].listing()):
        group = group_of(np.fromfile(locate("raw") / each["file"], "u1"))
        truth = tuple(int(each[key]) for key in ("height", "width", "frames"))
        raw = group.transform
        row(each["format"], raw.pixel_format, (*raw.shape[:2], raw.frames) == truth, group.repair)


def table(draws=2):
    """Each format, with a random choice of odd sizes, stride, header and frames."""
    pool = [x for x in photographs() if is_colourful(x)]
    rng, counts = np.random.default_rng(1), {}
    for number, form in enumerate(few(list(FORMATS.values()) * draws)):
        truth, data = random_buffer(form, pool, rng)
        runs = {
            "none": {},
            "shape": {"shape": truth.shape[:2]},
            "format": {"pixel_format": form.name},
        }
        family = "under 8 bits" if form.model == "grey" and form.bits("Y") < 8 else form.model
        outcomes = Counter(cases=1)
        for name, hints in runs.items() if number < len(FORMATS) else [("none", {})]:
            try:
                group = group_of(data, **hints)
            except ungarble.InputError:  # no reading was found, and the shape alone does not fit
                group = None
            right = bool(group and group.transform and is_right(group.transform, truth, data))
            outcomes[name] = right
            outcomes["wrong and exact"] += bool(group and not right and group.repair == "exact")
            outcomes["hinted"] += name == "shape"
            outcomes["worse"] += outcomes["none"] and not right
        for key in (family, "all"):
            counts[key] = counts.get(key, Counter()) + outcomes
    header(
        "Formats",
        "Buffers",
        "Right",
        "With --shape",
        "With --pixel-format",
        "Worse for a hint",
        "Wrong and exact",
    )
    for family, n in sorted(counts.items(), key=lambda each: each[0] == "all"):
        shares = (n["none"] / n["cases"], n["shape"] / n["hinted"], n["format"] / n["hinted"])
        row(
            family,
            n["cases"],
            *(f"{each:.1%}" for each in shares),
            n["worse"],
            n["wrong and exact"],
        )


def others(draws=10):
    rng = np.random.default_rng(2027)
    buffers = few(data for _ in range(draws) for data in no_pictures(rng).values())
    buffers += [np.fromfile(path, "u1") for path in few(files("photos_more")[:30])]
    header("Sound, text and compressed bytes", "Verdicts")
    row(len(buffers), dict(Counter(group_of(data).repair for data in buffers)))


def speed():
    """Whole processes: the least of three runs, after one that compiles."""
    height, width = scaled((1080, 1920), (72, 128))
    frame = np.asarray(Image.fromarray(photographs()[0]).resize((width, height)))
    pictures = {"clean.png": frame, "damaged.png": NAMED["chw-as-hwc"].apply(frame[None])[0]}
    header("One frame of 1080p", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        for name, picture in pictures.items():
            Image.fromarray(picture).save(Path(folder, name))
        Raw.of(FORMATS["nv12"], height, width).apply(frame[None]).tofile(Path(folder, "frame.raw"))
        for name in (*pictures, "frame.raw"):
            times = []
            for _ in few(range(4)):
                start = time.perf_counter()
                command = [sys.executable, "-m", "ungarble", "scan", Path(folder, name)]
                assert subprocess.run(command, capture_output=True).returncode < 2
                times.append(time.perf_counter() - start)
            row(name, f"{min(times[-3:]):.2f}")


if __name__ == "__main__":
    run(real, table, others, speed)
