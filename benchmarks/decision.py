"""Does a confidence mean what it says? Scan sets from the test sources, half of them clean."""

from typing import get_args

import numpy as np

from benchmarks.common import header, row, run
from training.sampling import Sampler
from training.scans import run_scans
from training.tiny import scaled
from ungarble.diagnosis.candidate import Scope

EDGES = (0.5, 0.8, 0.95)


def confidence():
    outcomes = run_scans(Sampler("test"), scaled(1200, 8), seed=7)
    header("Scope", "Groups", "Mean confidence", "Damaged", "Difference")
    for scope in get_args(Scope):
        own = [(x.group.confidence, x.damaged) for x in outcomes if x.group.scope == scope]
        stated, damaged = np.reshape([each for each in own if each[0] is not None], (-1, 2)).T
        for part in (np.digitize(stated, EDGES) == k for k in range(len(EDGES) + 1)):
            if part.any():
                mean, share = stated[part].mean(), damaged[part].mean()
                row(scope, part.sum(), f"{mean:.3f}", f"{share:.3f}", f"{share - mean:+.3f}")


if __name__ == "__main__":
    run(confidence)
