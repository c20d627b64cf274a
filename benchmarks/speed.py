"""How fast a scan is and how it grows, beside CleanVision and beside decoding alone.

Each contestant runs in a new process on the same files, with every core. The clock starts after its
imports and a first run on a few other images.
"""

import contextlib
import io
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import header, row, run, stopwatch
from tests.files import write_folder
from tests.planted import EXACT, scramble
from tests.real import large, photographs

FAULTS = ("planar as interleaved", "Fortran order", "sign bit")


def thumbnails(count, seed=0):
    """Different 32x32 images, a thousand at a time: CIFAR, then crops of shrunken photographs."""
    rng, cifar = np.random.default_rng(seed), large("cifar10")
    sizes = [(48, 64), (72, 96), (108, 144)]
    shrunken = [photo for size in sizes for photo in photographs(size)]
    for start in range(0, count, 1000):
        part = list(cifar[start : start + 1000])
        for photo in (shrunken[i] for i in rng.integers(len(shrunken), size=1000 - len(part))):
            top, left = (rng.integers(side - 31) for side in photo.shape[:2])
            part.append(photo[top : top + 32, left : left + 32][:, :: rng.choice([1, -1])])
        yield np.stack(part)[: count - start]


def a_tenth_damaged(count):
    """Three faults and a permutation, strewn among clean images."""
    rng = np.random.default_rng(1)
    images = rng.permutation(np.concatenate(list(thumbnails(count))))
    *parts, last = rng.permutation(count)[: count // 10].reshape(4, -1)
    for name, part in zip(FAULTS, parts, strict=True):
        images[part] = [EXACT[name][1](image) for image in images[part]]
    images[last] = scramble(images[last], 0)
    return images


def write_photographs(folder, count):
    """Each photograph in several slightly different crops, at quality 90."""
    photos = list(photographs())
    crops = (photos[i % len(photos)][i // len(photos) * 3 :] for i in range(count))
    return write_folder(folder, list(crops), ".jpg", quality=90)


def with_ungarble(path):
    import ungarble

    return [group.count for group in ungarble.scan(path).groups]


def with_cleanvision(path):
    from cleanvision import Imagelab

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        Imagelab(str(path)).find_issues(n_jobs=os.cpu_count())


def decoding(path):
    """With the decoders that a scan uses, and a thread for each core."""
    import imagecodecs

    def decode(files):
        for file in files:
            data = Path(file).read_bytes()
            (imagecodecs.png_decode if file.endswith("png") else imagecodecs.jpeg8_decode)(data)

    files, cores = [entry.path for entry in os.scandir(path)], os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(decode, [files[k::cores] for k in range(cores)]))


def repairing(path):
    import ungarble

    result = ungarble.repair(path, out=path.with_suffix(".out.npy"), overwrite=True)
    return [(group.count, group.repair) for group in result.findings.groups]


def _own_memory():
    """Resident megabytes that no file backs, of this process and its children, on Linux."""
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += (memory := process.memory_info()).rss - memory.shared
    return total / 1e6


def _timed(job, first, path):
    job(first)
    peak, done = [_own_memory()], threading.Event()

    def watch():
        while not done.wait(0.1):
            peak.append(max(peak.pop(), _own_memory()))

    (watcher := threading.Thread(target=watch)).start()
    with stopwatch() as seconds:
        result = job(path)
    done.set()
    watcher.join()
    return seconds(), peak[0], result


def measured(job, first, path):
    """Seconds, the peak of memory, and the result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, job, first, path).result()


def race(name, first, folder):
    count = len(list(folder.iterdir()))
    jobs = (with_ungarble, with_cleanvision, decoding)
    rounds = [[measured(job, first, folder) for job in jobs] for _ in range(3)]
    ours, theirs, bare = np.median([[each[0] for each in one] for one in rounds], axis=0)
    rates = (f"{count / seconds:,.0f}" for seconds in (ours, theirs, bare))
    row(name, *rates, f"{theirs / ours:.1f}", f"{bare / ours:.2f}", rounds[0][0][2])


def peers():
    header("Files", "ungarble", "CleanVision", "Decoding", "To CleanVision", "To decoding", "Found")
    with tempfile.TemporaryDirectory() as scratch:
        first = write_folder(Path(scratch, "first"), a_tenth_damaged(400))
        race("20,000 PNGs", first, write_folder(Path(scratch, "png"), a_tenth_damaged(20_000)))
        race("2,000 JPEGs", first, write_photographs(Path(scratch, "jpeg"), 2000))


def growth():
    header("PNG files", "Seconds", "Megabytes", "Found")
    with tempfile.TemporaryDirectory() as scratch:
        first = write_folder(Path(scratch, "first"), a_tenth_damaged(400))
        for count in (20_000, 200_000):
            folder = write_folder(Path(scratch, str(count)), a_tenth_damaged(count))
            seconds, memory, found = measured(with_ungarble, first, folder)
            row(f"{count:,}", f"{seconds:.1f}", f"{memory:.0f}", found)


def write_array(path, count, damage):
    """Returns the places of the 200 images that were damaged, and their originals."""
    images = np.lib.format.open_memmap(path, "w+", np.uint8, (count, 32, 32, 3))
    for number, part in enumerate(thumbnails(count)):
        images[number * 1000 :][:1000] = part
    hit = np.sort(np.random.default_rng(2).choice(count, 200, replace=False))
    originals = images[hit]
    images[hit] = damage(originals)
    images.flush()
    return hit, originals


def million():
    header("Images", "Fault", "Seconds", "Megabytes", "Found", "Restored", "Clean changed")
    damages = {"permutation": lambda images: scramble(images, 0)}
    for name in ("planar as interleaved", "fields swapped", "roll"):
        damages[name] = lambda images, name=name: [*map(EXACT[name][1], images)]
    with tempfile.TemporaryDirectory() as scratch:
        np.save(first := Path(scratch, "first.npy"), a_tenth_damaged(400))
        for count, name in [(100_000, "permutation"), *((1_000_000, name) for name in damages)]:
            hit, originals = write_array(path := Path(scratch, "all.npy"), count, damages[name])
            seconds, memory, found = measured(repairing, first, path)
            old, new = (np.load(p, mmap_mode="r") for p in (path, path.with_suffix(".out.npy")))
            pairs = zip(np.array_split(old, 1000), np.array_split(new, 1000), strict=True)
            changed = np.concatenate([(a != b).any(axis=(1, 2, 3)) for a, b in pairs])
            right = max((new[hit][:, :, ::s] == originals).all((1, 2, 3)).sum() for s in (1, -1))
            wrong = np.delete(changed, hit).sum()
            row(f"{count:,}", name, f"{seconds:.0f}", f"{memory:.0f}", found, right, wrong)


def start_up():
    def seconds(*words):
        with stopwatch() as elapsed:
            subprocess.run([sys.executable, *words], check=True, capture_output=True)
        return elapsed()

    header("Command", "Seconds, median of 9")
    for words in (("-m", "ungarble", "--help"), ("-c", "import numpy"), ("-c", "pass")):
        row(" ".join(words), f"{statistics.median(seconds(*words) for _ in range(9)):.2f}")


if __name__ == "__main__":
    run(peers, growth, million, start_up)
