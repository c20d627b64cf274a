"""Strides of real heel tracks, however they were recorded; and what is no walk."""

from collections import Counter

import numpy as np

from benchmarks.common import header, row, run
from tests.motion import walks
from training.data import locate
from training.tiny import few
from ungarble import InputError
from ungarble.motion import fit_gait, read_tracks

TOLERANCE = 0.03
DRAWS = 5  # of each change, for each track


def real_walks(**options):
    locate("gait")  # the tracks lie beside the list of their strides
    return walks.real_walks(locate("gait_strides").parent, **options)


def noisy(time, points, rng):
    return time, points + rng.normal(0, 0.003, points.shape)


CHANGES = {
    "as recorded": lambda walk, speed, rng: walk,
    "turned, any axis up, any unit": lambda walk, speed, rng: walks.turned(*walk, rng),
    "the same, with standing": lambda walk, speed, rng: walks.turned(
        *walks.with_standing(*walk, rng), rng
    ),
    "turned, on a treadmill": lambda walk, speed, rng: walks.turned(
        *walks.on_treadmill(*walk, speed), rng
    ),
    "turned, with three gaps": lambda walk, speed, rng: walks.turned(
        *walks.with_gaps(*walk, rng), rng
    ),
    "turned, with 3 mm of noise": lambda walk, speed, rng: walks.turned(*noisy(*walk, rng), rng),
    "turned, at 25 Hz": lambda walk, speed, rng: walks.turned(walk[0][::4], walk[1][::4], rng),
}


def outcome(walk, stride):
    try:
        gait = walks.measure(*walk)
    except InputError:
        return "refused"
    error = np.abs(np.divide((gait.stride_length, gait.stride_time), stride) - 1).max()
    return "right" if error <= TOLERANCE else error


def shares(outcomes):
    errors = [each for each in outcomes if not isinstance(each, str)]
    right, refused = (outcomes.count(word) / len(outcomes) for word in ("right", "refused"))
    worst = f" (up to {max(errors):.1%} off)" if errors else ""
    return f"{right:.1%}", f"{refused:.1%}", f"{len(errors) / len(outcomes):.1%}{worst}"


def compare(name, change, **options):
    rng = np.random.default_rng(0)
    results = [
        (known["subject"], outcome(change(walk, stride[0] / stride[1], rng), stride))
        for known, walk, stride in real_walks(**options)
        for _ in few(range(DRAWS))
    ]
    held_out = [result for subject, result in results if subject in walks.HELD_OUT]
    row(name, *shares(held_out), *shares([result for _, result in results]))


def strides():
    header("Tracks", "Held out: right", "Refused", "Off", "All: right", "Refused", "Off")
    for name, change in CHANGES.items():
        compare(name, change)


def listed_lengths():
    """The same figure, with every reference length read at the listed times, even in a landing."""
    header("Reference", "Held out: right", "Refused", "Off", "All: right", "Refused", "Off")
    compare("at the listed times", CHANGES["the same, with standing"], settle=0)


def fits():
    header("Walks", "Measured", "Harmonics, median mm", "Trochoid, median mm", "With a departure")
    for name, conditions in (("natural and fast", ("C4", "C5")), ("slow and medium", ("C1", "C3"))):
        chosen = [each[1:] for each in real_walks() if each[0]["condition"] in conditions]
        gaits = [walks.measure(*each[0]) for each in chosen if outcome(*each) != "refused"]
        errors = np.median([(gait.rms, gait.trochoid_rms) for gait in gaits], axis=0)
        astray = sum(bool(gait.departures) for gait in gaits)
        row(name, f"{len(gaits)} of {len(chosen)}", *(1000 * errors).round(1), astray)


def treadmill():
    header("Track", "Stride, m", "Stride, s", "Belt, m/s")
    for gait in map(fit_gait, read_tracks(locate("treadmill"))):
        row(gait.name, *np.round([gait.stride_length, gait.stride_time, gait.belt_speed], 3))


def refusals(draws=100):
    header("No walk", f"Measured, of {draws}")
    rng, measured = np.random.default_rng(77), Counter()
    for _ in few(range(draws)):
        for name, recording in walks.no_walks(rng).items():
            measured[name] += outcome(walks.turned(*recording, rng), (1, 1)) != "refused"
    for name, count in measured.items():
        row(name, count)


if __name__ == "__main__":
    run(strides, listed_lengths, fits, treadmill, refusals)
