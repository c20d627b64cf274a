"""Recordings of real people."""

import numpy as np
import pytest

from tests.motion import walks
from ungarble import InputError
from ungarble.motion import fit_gait


def test_turned_walks_with_standing_give_their_strides(data):
    rng, right, fits = np.random.default_rng(0), [], []
    for _, recording, stride in walks.real_walks(data):
        try:
            gait = walks.measure(*walks.turned(*walks.with_standing(*recording, rng), rng))
        except InputError:
            right.append(False)
            continue
        assert (gait.stride_length, gait.stride_time) == pytest.approx(stride, 0.08)
        right.append((gait.stride_length, gait.stride_time) == pytest.approx(stride, 0.03))
        fits.append(gait.rms)
    assert np.mean(right) >= 0.95
    assert np.median(fits) < 0.005


def test_a_treadmill_walk_is_measured_on_both_feet(run, data):
    tracks = run("gait", data / "gait_lab" / "subject01_walk1.trc", "--json")["tracks"]
    assert [each["stride_time"] for each in tracks] == pytest.approx([1.23, 1.23], abs=0.01)
    assert tracks[0]["belt_speed"] == pytest.approx(tracks[1]["belt_speed"], 0.01)


@pytest.mark.parametrize(
    "marker", ["V.Sacral", "R.Thigh.Front", "R.Shank.Rear", "R.Toe.Tip", "L.Wrist.Lat", "Top.Head"]
)
def test_other_parts_of_that_walker_are_refused(data, marker):
    with pytest.raises(InputError, match=f"#{marker} "):
        fit_gait(data / "gait_lab" / "subject01_walk1.trc", marker=marker)


def test_a_descent_of_stairs_is_read_and_refused(run, data):
    pytest.importorskip("ezc3d")
    message = run("gait", data / "gait_lab" / "Movement_trial.c3d", status=2)
    assert "#LHEE is no level walk" in message
    assert "#RHEE is no level walk" in message


@pytest.mark.parametrize(
    "name",
    [
        "gait.trc",
        "gait_along_y_3deg.csv",
        "gait_diagonal30.csv",
        "gait_hip_then_heel_m.csv",
        "gait_stand2s.csv",
        "gait_treadmill.csv",
        "gait_y_up.csv",
    ],
)
def test_one_walk_gives_its_stride_in_every_form(data, name):
    if not (path := data.parent / "cases" / name).is_file():
        pytest.skip(f"{name} is not beside the larger data sets")
    gait = fit_gait(path)
    assert (gait.stride_length, gait.stride_time) == pytest.approx((1.02, 1.16), 0.02)
