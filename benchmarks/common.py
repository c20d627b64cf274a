"""What the benchmarks share."""

import sys
import time
from contextlib import contextmanager

import numpy as np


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


def run(*parts):
    """Run the parts named on the command line, or all of them."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
