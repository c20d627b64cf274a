"""What the benchmarks share."""

import compileall
import io
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager

import numpy as np

RELEASE = "9b0579c"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def drawn(images, count, seed):
    return images[np.random.default_rng(seed).permutation(len(images))[:count]]


@contextmanager
def stopwatch():
    """Yields a function that gives the seconds so far, or in all once the block has ended."""
    times = [time.perf_counter()]
    yield lambda: (times[1] if len(times) > 1 else time.perf_counter()) - times[0]
    times.append(time.perf_counter())


@contextmanager
def release():
    """Yields the settings under which Python runs release 0.1.0, with nothing compiled yet."""
    archive = subprocess.run(["git", "archive", RELEASE, "src"], capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        compileall.compile_dir(folder, quiet=1)
        yield {"PYTHONPATH": f"{folder}/src"}


def run(*parts):
    """Run the parts named on the command line, or all of them."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
