from pathlib import Path

import numpy as np
import pytest

from tests.files import read_csv
from ungarble.demo.examples import walk
from ungarble.motion import Cycloid, Track, compare, fit_gait

WALK = walk("steady")
ROWS = np.column_stack([WALK.time, WALK.forward, WALK.height])[:300]


def table(header, rows=ROWS, separator=",", point="."):
    lines = (separator.join(f"{value:.5f}".replace(".", point) for value in row) for row in rows)
    return "\n".join([header, *lines])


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


@pytest.mark.parametrize(
    "text",
    [
        table("T;X;Z", separator=";", point=","),
        table("Walk 3, left heel\n\nTime (ms)\tHeel X (mm)\tHeel Z (mm)", ROWS * 1000, "\t"),
        table("t,x,z", ROWS * (1, 1000, 1000)),
        table("z x time", ROWS[:, ::-1] * (1, -1, 1) + 5, " "),
        table("t,x,y,z", np.insert(ROWS, 2, 0, axis=1)),
        table("t,x,z", np.delete(ROWS, np.s_[120:140], axis=0)),
        table(
            "t,x,z", np.where(np.arange(300)[:, None] % 9, ROWS, ROWS * (1, np.nan, np.nan))
        ).replace("nan", ""),
    ],
)
def test_a_track_is_read_as_people_export_it(run, text):
    Path("walk.csv").write_text(text, "utf-16", newline="\r\n")
    (gait,) = run("gait", "walk.csv", "--json")["tracks"]
    assert (gait["stride_length"], gait["stride_time"]) == pytest.approx((1.4, 1.05), 2e-3)
    assert gait["departures"] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "walk.csv has no line of titles"),
        (table("t,x,z").replace("0.05000", "soon"), "walk.csv, line 7: 'soon'"),
        (table("t,x,z", point=","), "decimal commas"),
        (table("t,x,z", ROWS[:90]), "no stride that repeats"),
        (table("t,x,z", ROWS * (1, 0, 1)), "does not move forward"),
    ],
)
def test_a_malformed_track_is_named(run, text, message):
    Path("walk.csv").write_text(text)
    assert message in run("gait", "walk.csv", status=2)


def test_the_demo_finds_its_stumble(run):
    assert [len(each["departures"]) for each in run("demo", "gait", "--json")["tracks"]] == [0, 1]


def test_real_walks_are_fitted_to_millimetres(data):
    known = [
        each for each in read_csv(data / "gait_strides.csv") if each["condition"] in ("C4", "C5")
    ]
    gaits = [fit_gait(data / "gait" / each["file"]) for each in known]
    times = [float(each["stride_end_s"]) - float(each["stride_start_s"]) for each in known]
    assert np.median([gait.rms for gait in gaits]) < 0.005
    assert np.isclose([gait.stride_time for gait in gaits], times, rtol=0.03).mean() >= 0.9
