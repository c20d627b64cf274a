"""What the benchmarks share."""

import argparse
import compileall
import io
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager

import numpy as np

from training import command, tiny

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
    """Yield the settings under which Python runs release 0.1.0, with nothing compiled yet.

    Tiny mode runs the current code in its place, since a checkout may lack the history.
    """
    if tiny.scratch():
        yield {}
        return
    archive = subprocess.run(["git", "archive", RELEASE, "src"], capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        compileall.compile_dir(folder, quiet=1)
        yield {"PYTHONPATH": f"{folder}/src"}


def run(*parts, **flags):
    """Run the parts named on the command line, or all. `flags` has the help of further flags."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    for name, text in flags.items():
        parser.add_argument(f"--{name}", action="store_true", help=text)
    options = command.parse(parser, parts)
    with tiny.mode(options.tiny):
        if options.tiny:
            print("This is a tiny run: neither its figures nor the counts in its labels hold.")
        for part in options.parts:
            print(f"\n## {part.__name__}", flush=True)
            part()
