"""The files that people have, through the command."""

import sys
from pathlib import Path

import numpy as np
import pytest

from tests.motion.walks import along, on_treadmill, stepping
from ungarble import InputError
from ungarble.motion import fit_gait, read_track, read_tracks

TIME, LEFT = stepping(along(1.4 * np.arange(4)), 1.05)
RIGHT = stepping(along(1.2 * np.arange(5)), 1.05)[1][50 : 50 + len(TIME)] + np.array([0, 0.2, 0])
HIP = np.column_stack([TIME * 1.3, 0 * TIME, 0.9 + 0.02 * np.cos(12 * TIME)])
ROWS = np.column_stack([TIME, LEFT[:, ::2]])
FRAMES = np.arange(1, len(TIME) + 1)
BODY = 1000 * np.column_stack([HIP, LEFT, RIGHT])
BODY[100:106, 3:6] = np.nan


def table(header, rows=ROWS, separator=",", point="."):
    lines = (separator.join(f"{value:.5f}".replace(".", point) for value in row) for row in rows)
    return "\n".join([header, *lines]).replace("nan", "")


def turned(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.column_stack([TIME, cos * LEFT[:, 0], sin * LEFT[:, 0], LEFT[:, 2]])


def write_trc(path, names=("V.Sacral", "L.Heel", "R.Heel")):
    head = [
        "PathFileType\t4\t(X/Y/Z)\twalk.trc",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits",
        f"100\t100\t{len(TIME)}\t3\tmm",
        "Frame#\tTime\t" + "\t\t\t".join(names),
        "\t\t" + "\t".join(f"{axis}{k}" for k in (1, 2, 3) for axis in "XYZ") + "\n",
    ]
    y_up = BODY[:, [0, 2, 1, 3, 5, 4, 6, 8, 7]]
    Path(path).write_text(table("\n".join(head), np.column_stack([FRAMES, TIME, y_up]), "\t"))


def write_vicon(path):
    plates = "Devices\n1000\n,,Plate - Force,,\nFrame,Sub Frame,Fx,Fy,Fz\n,,N,N,N\n1,0,1,2,3\n\n"
    head = "Trajectories\n100\n,,Ann:SACR,,,Ann:LHEE,,,Ann:RHEE,,\nFrame,Sub Frame"
    rows = np.column_stack([FRAMES, 0 * FRAMES, BODY])
    angles = "\n\nModel Outputs\n100\n,,Ann:LHipAngles,,\nFrame,Sub Frame,X,Y,Z\n1,0,1,2,3\n"
    text = plates + table(head + ",X,Y,Z" * 3 + "\n," + ",mm" * 9, rows) + angles
    Path(path).write_text(text, "utf-8-sig")


def write_c3d(path):
    file = pytest.importorskip("ezc3d").c3d()
    point = file["parameters"]["POINT"]
    point["RATE"]["value"], point["UNITS"]["value"] = [100], ["mm"]
    point["LABELS"]["value"] = ["SACR", "L_FCC", "R_FCC"]
    file["data"]["points"] = np.pad(BODY.reshape(-1, 3, 3).T, ((0, 1), (0, 0), (0, 0)))
    file.write(path)


def write_stacked(path):
    head = "Take,walk\nType" + ",Marker" * 9 + "\nName,hip,,,LHeel,,,RHeel,,\nTime (Seconds)"
    Path(path).write_text(table(head + ",X,Y,Z" * 3, np.column_stack([TIME, BODY])))


def write_wide(path):
    titles = [f"{name}_{axis}" for name in ("hip", "leftHeel", "heel_R") for axis in "xyz"]
    Path(path).write_text(table(",".join(["time", *titles]), np.column_stack([TIME, BODY])))


@pytest.mark.parametrize(
    ("write", "path", "names"),
    [
        (write_trc, "walk.trc", ["L.Heel", "R.Heel"]),
        (write_vicon, "walk.csv", ["Ann:LHEE", "Ann:RHEE"]),
        (write_c3d, "walk.c3d", ["L_FCC", "R_FCC"]),
        (write_stacked, "walk.csv", ["LHeel", "RHeel"]),
        (write_wide, "walk.csv", ["leftHeel", "heel_R"]),
    ],
)
def test_each_foot_gives_a_track(run, write, path, names):
    write(path)
    tracks = run("gait", path, "--json")["tracks"]
    assert [each["name"] for each in tracks] == [f"{path}#{name}" for name in names]
    strides = [each[key] for each in tracks for key in ("stride_length", "stride_time")]
    assert strides == pytest.approx([1.4, 1.05, 1.2, 1.05], 0.005)
    (right,) = run("gait", path, "--marker", names[1].split(":")[-1].lower(), "--json")["tracks"]
    assert right == tracks[1]


def test_where_no_marker_is_a_heel_the_user_is_asked(run):
    write_trc("walk.trc", ("M1", "M2", "wheel"))
    assert "--marker from M1, M2, wheel" in run("gait", "walk.trc", status=2)
    assert "no marker 'M3': it has M1" in run("gait", "walk.trc", "--marker", "M3", status=2)
    assert "#M1 never stands" in run("gait", "walk.trc", "--marker", "M1", status=2)
    assert fit_gait("walk.trc", marker="M2").stride_length == pytest.approx(1.4, 0.005)


def test_python_gives_both_heels_or_asks_which(tmp_path):
    write_trc(tmp_path / "walk.trc")
    left, _ = read_tracks(tmp_path / "walk.trc")
    assert (np.ptp(left.forward), left.height.max()) == pytest.approx((4.2, 0.25), 0.01)
    with pytest.raises(InputError, match="several heels"):
        read_track(tmp_path / "walk.trc")


def test_one_bad_heel_does_not_lose_the_other(run):
    write_trc("walk.trc", ("LHEE", "RHEE", "other"))
    result = run("gait", "walk.trc", "--json")
    assert [each["name"] for each in result["tracks"]] == ["walk.trc#RHEE"]
    assert result["refused"][0].startswith("walk.trc#LHEE never stands")
    assert "Not measured: walk.trc#LHEE" in run("gait", "walk.trc")


TABLES = {
    "decimal commas": table("T;X;Z", separator=";", point=","),
    "units": table("Walk 3\n\nTime (ms)\tHeel X (mm)\tHeel Z (mm)", ROWS * 1000, "\t"),
    "a row of units": table("t,x,z\ns,in,in", ROWS / (1, 0.0254, 0.0254)),
    "mixed units": table("t_ms,x_m,z_cm", ROWS * (1000, 1, 100)),
    "no units": table("t,x,z", ROWS * (1, 1000, 1000)),
    "spaces": table("z x time", ROWS[:, ::-1] * (1, -1, 1) + 5, " "),
    "words": table("time,forward distance,heel height"),
    "other columns": table(
        "t,force_x,force_z,x,z", np.column_stack([TIME, HIP[:, :2], ROWS[:, 1:]])
    ),
    "remarks": table("# Time [sec],X (left heel),Z (up)"),
    "an empty axis": table("t,x,y,z", turned(0) * (1, 1, np.nan, 1)),
    "missing rows": table("t,x,z", np.delete(ROWS, np.s_[120:140], axis=0)),
    "empty cells": table("t,x,z", np.where(FRAMES[:, None] % 9, ROWS, ROWS * (1, np.nan, np.nan))),
    "placeholders": table(
        "t,x,z", np.column_stack([TIME, np.where(FRAMES[:, None] % 90 < 85, LEFT[:, ::2], -9999)])
    ),
    "other times": table("t_norm,step time,time_sec,x,z", np.c_[TIME / 2, 0 * TIME, ROWS]),
    "row numbers": "t x z\n" + "".join(f"{k} {t} {x} {z}\n" for k, (t, x, z) in enumerate(ROWS)),
    "thousands": "t;x;z\n" + "".join(f"{t};{1e3 * x:,.0f};{1e3 * z:.1f}\n" for t, x, z in ROWS),
    "nearly along y": table("time,x,y,z", turned(87)),
    "diagonal": table("time,x,y,z", turned(30)),
    "y up": table("time,x,y,z", turned(0)[:, [0, 1, 3, 2]]),
    "y down": table("time,x,y", ROWS * (1, 1, -1)),
    "treadmill": table("time,x,y,z", np.column_stack(on_treadmill(TIME, LEFT, 1.4 / 1.05))),
    "a hip first": table(
        "time,hip_x (m),hip_z (m),heel_vel_x,heel_vel_z,heel_x (m),heel_z (m)",
        np.column_stack([TIME, HIP[:, ::2], HIP[:, ::2], LEFT[:, ::2]]),
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_read_as_people_export_it(run, name):
    Path("walk.csv").write_text(TABLES[name], "utf-16", newline="\r\n")
    (gait,) = run("gait", "walk.csv", "--json")["tracks"]
    assert (gait["stride_length"], gait["stride_time"]) == pytest.approx((1.4, 1.05), 2e-3)
    assert gait["departures"] == []


MALFORMED = {
    "walk.csv has no line of titles": "",
    "walk.csv, line 7: 'soon'": table("t,x,z").replace("0.05000", "soon"),
    "decimal commas": table("t,x,z", point=","),
    "no stride that repeats": table("t,x,z", ROWS[:90]),
    "does not move forward": table("t,x,z", ROWS * (1, 0, 1)),
    "may be cm or in": table("t,x,z", ROWS / (1, 0.0254, 0.0254)),
    "may be ft": table("t,x,z", ROWS / (1, 0.3048, 0.3048)),
    "is in 'px'": table("t,x (px),y (px)", ROWS * (1, 200, 200)),
    "time in 'frames'": table("time (frames),x,z"),
    "counts in ones": table("t,x,z", np.column_stack([FRAMES, LEFT[:, ::2]])),
    "has a sample every 10 s": table("t,x,z", ROWS * (1e6, 1, 1)),
    "is a clock's time": "t,x,z\n12:00:01.5,0,0",
    "share a title": table("t,x,z,x,z", np.column_stack([ROWS, HIP[:, ::2]])),
    "a second sample at one time": table("t,x,z", np.vstack([ROWS, ROWS * (1, 2, 1)])),
    "no section of Trajectories": "Devices\n1000\n,,Plate\nFrame,Sub Frame,Fx\n1,0,5",
    "line 4: Vicon's export has": "Trajectories\n100",
    "line 4: a TRC file has": "PathFileType\t4",
}


@pytest.mark.parametrize("message", MALFORMED)
def test_a_malformed_table_is_named(run, message):
    Path("walk.csv").write_text(MALFORMED[message])
    assert message in run("gait", "walk.csv", status=2)


@pytest.mark.parametrize(
    ("size", "message"),
    [(100, "not a C3D"), (700, "before its first"), (9000, "of its 315 frames")],
)
def test_a_c3d_file_that_is_cut_short_is_named(run, size, message):
    write_c3d("walk.c3d")
    Path("cut.c3d").write_bytes(Path("walk.c3d").read_bytes()[:size])
    assert message in run("gait", "cut.c3d", status=2)


def test_c3d_names_its_extra(run, monkeypatch):
    write_c3d("walk.c3d")
    monkeypatch.setitem(sys.modules, "ezc3d", None)
    assert "needs the gait extra" in run("gait", "walk.c3d", status=2)
