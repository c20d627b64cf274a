"""What is measured of a walk, and what is refused."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.motion import walks
from tests.motion.walks import along, measure, stepping
from ungarble import InputError
from ungarble.demo.examples import walk
from ungarble.motion import Cycloid, Track, compare, fit_gait
from ungarble.report import to_html

WALK = walk("steady")
STRAIGHT = stepping(along(1.3 * np.arange(9)))
SHORT = STRAIGHT[0][50:236], STRAIGHT[1][50:236]  # two peaks, cut off in the air at both ends
LINE = [0, 0, 0, 0.65, 1.95, 3.25, 4.55, 5.2, 5.2]  # from standing to standing
ANGLES = 2 * np.arcsin(1.3 / 2 / 4) * np.arange(22)


def stride(gait):
    return gait.stride_length, gait.stride_time


def test_a_steady_walk_is_measured():
    gait = fit_gait(WALK)
    assert (gait.stride_length, gait.stride_time) == pytest.approx((1.4, 1.05), 1e-3)
    assert (gait.cadence, gait.speed) == pytest.approx((120 / 1.05, 1.4 / 1.05), 1e-3)
    assert gait.rms < 0.005 < gait.trochoid_rms
    assert (len(gait.strides), gait.departures) == (7, ())


def test_a_curtate_cycloid_is_its_own_fit():
    points = Cycloid(0.2, 0.1).points(2 * np.pi * WALK.time / 1.1)
    gait = fit_gait(Track(WALK.time, *points.T))
    assert (gait.trochoid.radius, gait.trochoid.arm, gait.trochoid_rms) == pytest.approx(
        (0.2, 0.1, 0), abs=1e-4
    )


def test_a_stumble_is_pointed_out_once():
    ((start, stop),) = fit_gait(walk("stumble", stumble_at=4.5)).departures
    assert 4.2 < start < 4.5 < stop < 4.8


def test_two_walks_are_compared():
    apart = compare(fit_gait(WALK), fit_gait(walk("slower", 1.25)))
    assert (apart["stride_time"], apart["shape_rms"]) == pytest.approx((0.2, 0), abs=0.005)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("belt", [0, 1.3 / 1.1])
def test_a_short_walk_is_measured_at_any_angle_with_any_axis_up_and_standing_added(seed, belt):
    rng = np.random.default_rng(seed)
    gait = measure(*walks.turned(*walks.with_standing(*walks.on_treadmill(*SHORT, belt), rng), rng))
    assert stride(gait) == pytest.approx((1.3, 1.1), 0.015)
    assert (gait.belt_speed or 0, gait.stride_count) == pytest.approx((belt, 1), 0.015)


@pytest.mark.parametrize(
    "footfalls",
    [
        pytest.param(along(LINE), id="from standing to standing"),
        pytest.param([(0, 0.2, 0), *along(1.3 * np.arange(4))], id="after a step to the side"),
        pytest.param(along([0, 0, 0.65, 1.95, 2.6, 2.6]), id="one stride between half steps"),
        pytest.param(along([*LINE, *LINE[::-1], *LINE]), id="there and back"),
        pytest.param(along(1.3 * np.r_[0:4, 2:-1:-1]), id="back without a stop"),
        pytest.param(
            1.3 * np.c_[[0, 1, 2, 3, 3, 3, 3], [0, 0, 0, 0, 1, 2, 3], [0] * 7], id="corner"
        ),
        pytest.param(4 * np.c_[np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES], id="round a circle"),
        pytest.param(np.outer(np.arange(8), (1.3, 0, 0.1)), id="up a ramp"),
    ],
)
def test_stops_and_turns_are_left_out(footfalls):
    gait = measure(*walks.turned(*stepping(footfalls), np.random.default_rng(0)))
    assert stride(gait) == pytest.approx((1.3, 1.1), 0.01)
    assert (gait.departures, gait.belt_speed) == ((), None)
    assert gait.rms < 0.01


def test_a_stumble_on_the_way_back_is_found():
    time, points = stepping(along(1.3 * np.r_[0:8, 6:0:-1]))
    height = points[:, 2] + 0.15 * np.exp(-(((time - 11.3) / 0.12) ** 2))
    ((start, stop),) = fit_gait(Track(time, points[:, 0], height)).departures
    assert 11 < start < 11.3 < stop < 11.6


def test_a_pace_that_drifts_is_followed():
    time, points = stepping(along(1.3 * np.arange(40)))
    gait = measure(time + 0.25 * np.sin(time / 6.8), points)
    assert stride(gait) == pytest.approx((1.3, 1.1), 0.02)
    assert (gait.rms < 0.005, gait.departures) == (True, ())


def test_an_inclined_treadmill_gives_its_speed():
    time, points = walks.on_treadmill(*STRAIGHT, 1.3 / 1.1)
    gait = measure(time, Rotation.from_euler("y", 0.1).apply(points))
    assert (*stride(gait), gait.belt_speed) == pytest.approx((1.3, 1.1, 1.3 / 1.1), 0.005)


@pytest.mark.parametrize("belt", [0, 1.3 / 1.1])
@pytest.mark.parametrize("written", [np.nan, 0])
def test_a_hidden_swing_and_a_stray_frame_change_nothing(belt, written):
    time, points = walks.on_treadmill(*STRAIGHT, belt)
    points[370:450], points[600] = written, points[600] + 0.5
    gait = measure(time, points)
    assert stride(gait) == pytest.approx((1.3, 1.1), 0.005)
    assert (gait.stride_count, gait.departures) == (5, ())
    assert gait.rms < 0.005


@pytest.mark.parametrize("samples", [np.s_[20:175], np.s_[90:240]], ids=["rise", "landing"])
def test_part_of_a_second_swing_is_enough(samples):
    assert stride(measure(*(each[samples] for each in STRAIGHT))) == pytest.approx((1.3, 1.1), 0.01)


def test_a_lone_swing_is_timed_only_between_heel_strikes():
    time, points = stepping(along([0, 1.3, 1.3]))
    time, points = time[:130] - 0.1, np.vstack([points[:1].repeat(10, axis=0), points[:120]])
    with pytest.raises(InputError, match="no stride that repeats"):
        measure(time, points)
    for strike in (0.02, 1.12):
        points[:, 2] -= 0.006 * np.exp(-(((time - strike) / 0.05) ** 2))
    assert stride(measure(time, points)) == pytest.approx((1.3, 1.1), 0.015)


@pytest.mark.parametrize("seed", range(3))
def test_what_is_no_walk_is_refused(seed):
    rng = np.random.default_rng(seed)
    for recording in walks.no_walks(rng).values():
        with pytest.raises(InputError):
            measure(*walks.turned(*recording, rng))
        with pytest.raises(InputError):
            measure(*recording, "m")


NO_WALKS = walks.no_walks(np.random.default_rng(4))
TWO_PACES = np.r_[STRAIGHT[0], 8.8 + 1.6 * STRAIGHT[0]], stepping(along(1.3 * np.arange(17)))[1]


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (NO_WALKS["standing"], "stands still"),
        (NO_WALKS["jumping on the spot"], "does not move forward"),
        ((SHORT[0][:140], SHORT[1][:140] * (0, 0, 1)), "does not move forward"),
        (NO_WALKS["a hip"], "never stands on the floor"),
        (NO_WALKS["a wrist"], "never stands on the floor"),
        (NO_WALKS["a toe"], "as a toe is"),
        (NO_WALKS["stairs"], "as on stairs"),
        (NO_WALKS["a step forth and back"], "turns at every step"),
        (stepping(along([0, 1.3, 1.3, 1.3, 2.6, 2.6])), "stands between its steps"),
        (TWO_PACES, "no steady gait"),
        ((STRAIGHT[0] / 3, STRAIGHT[1]), "unit of time"),
        ((STRAIGHT[0], STRAIGHT[1] * 100), "unit of length"),
        ((STRAIGHT[0] * 1e4, STRAIGHT[1]), "the limit is 10800 s"),
        ((STRAIGHT[0], STRAIGHT[1] * np.nan), "0 samples"),
    ],
)
def test_a_refusal_names_its_cause(recording, cause):
    with pytest.raises(InputError, match=f"^walk .*{cause}"):
        measure(*recording, "m")


def test_the_demo_finds_its_stumble(run):
    assert [len(each["departures"]) for each in run("demo", "gait", "--json")["tracks"]] == [0, 1]


def test_the_report_says_which_track_left_its_gait():
    page = to_html(fit_gait(walk("tripped", stumble_at=4.5)))
    assert "tripped leaves its own gait</h1>" in page
    assert "leaves it from 4." in page
