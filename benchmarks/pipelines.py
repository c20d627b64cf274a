"""Recovering pipelines that were written with the real Pillow, OpenCV and torch."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import RELEASE, header, release, row, run, stopwatch
from tests.libraries import run_script
from tests.recipes import IMAGENET, Drawing, compiled
from training.data import files
from training.tiny import few, scaled
from ungarble.devices import fit

FIRST_SEED = 6000  # the search was developed on lower seeds
SHORTER = "x = pil(x, lambda i: i.resize((w * 256 // min(h, w), h * 256 // min(h, w)), 2))"
CENTRE = "t, l = round((h - 224) / 2), round((w - 224) / 2); x = x[t:t + 224, l:l + 224]"
NORMALISE = "x = ((x / 255 - {}) / {}).astype('f4').transpose(2, 0, 1)".format(*IMAGENET)
NOISE = "np.random.default_rng(x.sum()).normal(0, {}, x.shape)"
UNKNOWN = {
    "median filter": "x = cv2.medianBlur(x, 3)",
    "bilateral filter": "x = cv2.bilateralFilter(x, 5, 20, 3)",
    "motion blur": "x = cv2.filter2D(x, -1, np.eye(5) / 5)",
    "dilation": "x = cv2.dilate(x, np.ones((2, 2)))",
    "noise of 3 levels": f"x = (x + {NOISE.format(3)}).round().clip(0, 255).astype('u1')",
    "noise of 0.4 levels": f"x = (x + {NOISE.format(0.4)}).round().clip(0, 255).astype('u1')",
    "equalisation": "x = pil(x, ImageOps.equalize)",
    "autocontrast": "x = pil(x, lambda i: ImageOps.autocontrast(i, 1))",
    "7 bits": "x = x & 0xFE",
    "hue": "x = cv2.cvtColor(x, cv2.COLOR_RGB2HSV); x[..., 0] += 3; x = cv2.cvtColor(x, 55)",
    "WebP": "x = cv2.imdecode(cv2.imencode('.webp', x, [64, 95])[1], -1)",
    "a changing stamp": "x = cv2.putText(x.copy(), str(x.sum()), (100, 120), 0, 0.3, (255,) * 3)",
}


def photographs(seed, count, size=None):
    """Those of `photos_more`, which are small, enlarged to mixed sizes or to one."""
    rng, paths = np.random.default_rng(seed), files("photos_more")
    for k in rng.permutation(len(paths))[:count]:
        with Image.open(paths[k]) as file:
            scale = rng.uniform(250, 400) / min(file.size)
            own = [round(side * scale * rng.uniform(1, 1.1)) for side in file.size]
            yield np.asarray(file.convert("RGB").resize(size or own, Image.LANCZOS))


def worst_error(script, function, images):
    """The largest mean error on one image, in 8-bit levels."""

    def error(x):
        made, real = run_script(script, x), function(x)
        if (made.shape, made.dtype) != (real.shape, real.dtype):
            return np.inf
        level = np.ptp(real) / 255 if real.dtype.kind == "f" else 1
        return np.abs(made.astype(float) - real).mean() / level

    return max(map(error, images)) if script else np.inf


def _drawn(pairs):
    header("Seed", "Stages", "Fits", "Worst error", "Doubts", "Seconds")
    results = []
    for seed in few(range(FIRST_SEED, FIRST_SEED + 30)):
        function = compiled(lines := Drawing(seed).lines())
        images = list(photographs(seed, pairs + 8))
        with stopwatch() as seconds:
            device = fit(images[:pairs], [function(x) for x in images[:pairs]])
        error = worst_error(device.script, function, images[pairs:])
        row(seed, len(lines), device.fits, f"{error:.3f}", len(device.doubts), f"{seconds():.1f}")
        results.append((error <= 0.1, device.fits, seconds()))
    right, fitting, times = np.transpose(results)
    print(
        f"\nFrom {pairs} pairs: {right.sum():.0f} right, and {fitting.sum():.0f} fit their pairs."
    )
    print(f"The median takes {np.median(times):.0f} s, and the slowest {times.max():.0f} s.")


def from_ten():
    _drawn(scaled(10, 2))


def from_three():
    _drawn(scaled(3, 2))


def unknown():
    """Each stage goes before the resize or after the crop, in turn."""
    header("Unknown stage", "Fits", "Resize, crop and normalisation named", "Seconds")
    for seed, (name, line) in enumerate(few(UNKNOWN.items()), FIRST_SEED):
        lines = [SHORTER, CENTRE, line] if seed % 2 else [line, SHORTER, CENTRE]
        function = compiled(scaled([*lines, NORMALISE], [line]))
        images = list(photographs(seed, *scaled((10, None), (2, (40, 32)))))
        with stopwatch() as seconds:
            device = fit(images, [function(x) for x in images])
        named = [words in device.summary for words in ("side to 256", "crop 224x224", "ImageNet")]
        row(name, device.fits, sum(named), f"{seconds():.0f}")


def speed():
    """Whole processes, each run once beforehand. The release takes only one size, and bytes."""
    images = list(photographs(FIRST_SEED, scaled(10, 2), (500, 375)))
    with tempfile.TemporaryDirectory() as folder, release() as old:
        np.save(Path(folder, "before.npy"), images)
        header("Version", "Stages", "Seconds")
        for version, lines in ((RELEASE, [SHORTER, CENTRE]), ("now", [SHORTER, CENTRE, NORMALISE])):
            np.save(Path(folder, "after.npy"), list(map(compiled(lines), images)))
            words = ["device", "fit", "before.npy", "after.npy", "-o", "fit.npz", "--overwrite"]
            command = [sys.executable, "-c", "from ungarble.cli import main; main()", *words]
            options = {"cwd": folder, "env": os.environ | (old if version == RELEASE else {})}
            for _ in few(range(2)):
                with stopwatch() as seconds:
                    subprocess.run(command, **options, check=True, capture_output=True)
            row(version, len(lines), f"{seconds():.1f}")


if __name__ == "__main__":
    run(from_ten, from_three, unknown, speed)
