"""Time and memory as a user meets them: whole processes, on the same files, in one run.

The peers are CleanVision at the faster of its settings, decoding alone, and release 0.1.0.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from PIL import Image

from benchmarks.common import header, release, row, run, stopwatch
from tests.files import write_folder
from tests.planted import EXACT, scramble
from training.data import load, read_photographs
from training.tiny import few, scaled

ROOT = Path(__file__).parents[1]
FAULTS = ["planar as interleaved", "Fortran order", "sign bit", "fields swapped", "roll"]
FAULTS += ["interleaved as planar", "interlaced", "patches", "fftshift"]
CLEANVISION = "import sys, cleanvision as c; c.Imagelab(sys.argv[1]).find_issues(n_jobs={})"
DECODING = """
import concurrent.futures, imagecodecs, os, pathlib, sys
decoders = {".png": imagecodecs.png_decode, ".jpg": imagecodecs.jpeg8_decode}
def decode(files):
    for file in files:
        decoders[file.suffix](file.read_bytes())
files, cores = [*pathlib.Path(sys.argv[1]).iterdir()], os.cpu_count()
[*concurrent.futures.ThreadPoolExecutor(cores).map(decode, [files[k::cores] for k in range(cores)])]
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of what no file backs, with the process's children
    printed: str

    @property
    def groups(self):
        return [(each["count"], each["repair"]) for each in json.loads(self.printed)["groups"]]


def timed(*words, python=sys.executable, **settings):
    settings = os.environ | {"UNGARBLE_VISION": "off", "PYTHONDONTWRITEBYTECODE": ""} | settings
    peak, command = 0, [python, *map(str, words)]
    with tempfile.TemporaryFile("w+") as out, stopwatch() as seconds:
        process = psutil.Popen(command, stdout=out, stderr=subprocess.DEVNULL, env=settings)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                used = [each.memory_info() for each in (process, *process.children(True))]
                peak = max(peak, sum(each.rss - each.shared for each in used))
            time.sleep(0.01 + min(seconds() / 50, 0.2))
        # Only ungarble exits with 1 for something other than a failure: it has found damage.
        assert process.returncode in ((0, 1) if "ungarble" in command else (0,)), command
        out.seek(0)
        printed = out.read()
    return Run(seconds(), peak / 1e6, printed)


def scanning(path, **settings):
    return timed("-m", "ungarble", "scan", path, "--json", **settings)


def thumbnails(count, seed=0):
    """Different 32x32 images, a thousand at a time: CIFAR, then crops of shrunken photographs."""
    rng, cifar = np.random.default_rng(seed), load("cifar10")
    sizes = [(48, 64), (72, 96), (108, 144)]
    shrunken = [photo for size in sizes for photo in read_photographs(size)]
    for start in range(0, count, 1000):
        part = list(cifar[start : start + 1000])
        for photo in (shrunken[i] for i in rng.integers(len(shrunken), size=1000 - len(part))):
            top, left = (rng.integers(side - 31) for side in photo.shape[:2])
            part.append(photo[top : top + 32, left : left + 32][:, :: rng.choice([1, -1])])
        yield np.stack(part)[: count - start]


def damage(images, parts):
    """Each of the parts gets a fault, and the last a permutation."""
    for name, part in zip(FAULTS, parts[:-1], strict=False):
        images[part] = [EXACT[name][1](image) for image in images[part]]
    images[parts[-1]] = scramble(images[parts[-1]], 0)


def write_thumbnails(folder, count):
    rng = np.random.default_rng(3)
    images = rng.permutation(np.concatenate(list(thumbnails(count, 1))))
    damage(images, rng.permutation(count)[: count // 10].reshape(4, -1))
    return write_folder(folder, images)


def write_photographs(folder, count):
    """Each photograph in several slightly different crops, at quality 90."""
    photos = list(read_photographs())
    crops = (photos[i % len(photos)][i // len(photos) * 3 :] for i in range(count))
    return write_folder(folder, list(crops), ".jpg", quality=90)


def enlarged(size, first, count):
    colour = list(read_photographs())[scaled(slice(first, first + count), slice(1))]
    return [np.array(Image.fromarray(each).resize(size, Image.BICUBIC)) for each in colour]


def write_garbled(folder):
    return write_folder(folder, [EXACT[FAULTS[0]][1](enlarged((400, 300), 30, 1)[0])])


def race(name, folder, rounds):
    """CleanVision's faster setting is found by one run of each."""
    peer = min(
        few([1, os.cpu_count()]), key=lambda n: timed("-c", CLEANVISION.format(n), folder).seconds
    )
    scripts = (CLEANVISION.format(peer), DECODING)
    runs = [
        [scanning(folder), *(timed("-c", s, folder) for s in scripts)] for _ in few(range(rounds))
    ]
    ours, theirs, bare = np.median([[each.seconds for each in one] for one in runs], axis=0)
    seconds = (f"{each:.2f}" for each in (ours, theirs, bare))
    row(name, *seconds, peer, f"{theirs / ours:.2f}", f"{bare / ours:.2f}", runs[0][0].groups)


def peers():
    header(
        "Files", "Seconds", "CleanVision", "Decoding", "Its jobs", "Rate to it", "To decoding", ""
    )
    with tempfile.TemporaryDirectory() as scratch:
        race("one garbled photograph", write_garbled(Path(scratch, "one")), 7)
        race("20,000 PNGs", write_thumbnails(Path(scratch, "png"), scaled(20_000, 40)), 2)
        race("2,000 JPEGs", write_photographs(Path(scratch, "jpeg"), scaled(2000, 2)), 2)


def install(venv):
    """Install the project into a new environment. Return its settings, and the run of pip."""
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    new = {"python": venv / "bin/python", "PYTHONPATH": "", "XDG_CACHE_HOME": f"{venv}-cache"}
    return new, timed("-m", "pip", "install", ROOT, **new)


def reuse_environment(venv):
    """Stand in for `install` in tiny mode, which downloads no packages."""
    return {}, timed("--version")


def first_runs():
    """In a new environment, with no extras."""
    header("After installing", "Seconds", "Beside", "Its seconds", "Ratio")
    with tempfile.TemporaryDirectory() as scratch, release() as old:
        venv = Path(scratch, "venv")
        new, installing = scaled(install, reuse_environment)(venv)
        size = sum(f.lstat().st_blocks for f in venv.rglob("*")) * 512 / 2**20
        ours = scanning(one := write_garbled(Path(scratch, "one")), **new).seconds
        theirs = min(timed("-c", CLEANVISION.format(1), one).seconds for _ in few(range(3)))
        row("one photograph", f"{ours:.2f}", "CleanVision", f"{theirs:.2f}", f"{ours / theirs:.2f}")
        demo = ["-m", "ungarble", "demo", *scaled([], ["--help"])]
        ours, theirs = (timed(*demo, **each).seconds for each in (new, old))
        row("demo", f"{ours:.1f}", "0.1.0", f"{theirs:.1f}", f"{ours / theirs:.2f}")
        print(f"The install took {installing.seconds:.0f} s, and has {size:.0f} MiB.")


def against_release(job, scratch):
    """The release's run, with its compiled loops cached, unless `--alone` is given."""
    if "--alone" not in sys.argv:
        with release() as old:
            scanning(write_thumbnails(Path(scratch, "small"), scaled(400, 40)), **old)
            theirs = job(**old)
        row("0.1.0", f"{theirs.seconds:.0f}", f"{theirs.megabytes:.0f}", theirs.groups)


def megapixels():
    """Enlarged photographs with the noise of a sensor. The damaged are PNG, and the clean JPEG."""
    header("Twelve photographs of 12 megapixels", "Seconds", "Megabytes", "Found")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "large")).mkdir()
        for k, image in enumerate(enlarged(scaled((4000, 3000), (160, 120)), 40, 12)):
            image = (image + 2 * rng.standard_normal(image.shape, "f4")).clip(0, 255).astype("u1")
            image = EXACT[FAULTS[k % 5]][1](image) if k < 6 else image
            name = f"{k}.png" if k < 6 else f"{k}.jpg"
            Image.fromarray(image).save(folder / name, compress_level=1, quality=92)
        ours = scanning(folder)
        row("now", f"{ours.seconds:.0f}", f"{ours.megabytes:.0f}", ours.groups)
        against_release(lambda **old: scanning(folder, **old), scratch)


def million():
    header("Repairing a million thumbnails with ten faults", "Seconds", "Megabytes", "Found")
    with tempfile.TemporaryDirectory() as scratch:
        path, out = Path(scratch, "all.npy"), Path(scratch, "out.npy")
        images = np.lib.format.open_memmap(path, "w+", np.uint8, (scaled(10**6, 40), 32, 32, 3))
        for number, part in enumerate(thumbnails(len(images), 4)):
            images[number * 1000 :][:1000] = part
        hit = np.random.default_rng(6).choice(len(images), (10, scaled(200, 1)), replace=False)
        originals = images[hit]
        damage(images, hit)
        images.flush()
        repairing = ("-m", "ungarble", "repair", path, "--json", "-o")
        against_release(lambda **old: timed(*repairing, f"{scratch}/old.npy", **old), scratch)
        ours = timed(*repairing, out)
        row("now", f"{ours.seconds:.0f}", f"{ours.megabytes:.0f}", ours.groups)
        new = np.load(out, mmap_mode="r")
        pairs = zip(np.array_split(images, 1000), np.array_split(new, 1000), strict=True)
        changed = np.concatenate([(a != b).any(axis=(1, 2, 3)) for a, b in pairs])
        right = [(new[hit][..., ::s, :] == originals).all((2, 3, 4)).sum(1) for s in (1, -1)]
        print(f"Restored of each 200: {right[0]}, and as their mirror images: {right[1]}")
        print(f"Clean images changed: {np.delete(changed, hit.ravel()).sum()}")


if __name__ == "__main__":
    run(peers, first_runs, megapixels, million, alone="skip the slow runs of the release")
