import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ungarble
from tests.files import read_csv, read_image, snapshot, write_folder
from tests.planted import placed, scramble
from tests.real import cifar

ORIGINAL = cifar()[:120]
DAMAGED = np.concatenate([scramble(ORIGINAL[:40], 0), ORIGINAL[40:100], ORIGINAL[100:] ^ 0x80])


def test_the_demo_really_repairs(run):
    result = run("demo", "-o", "demo", "--json")
    assert [group["fault"] for group in result["groups"]] == [
        "permutation",
        "permutation",
        "layout",
    ]
    assert (result["restored"] + result["mirrored"], result["clean_changed"]) == (400, 0)
    assert read_image("demo/repair.png").shape == (408, 816, 3)


def test_a_folder_goes_through_scan_repair_and_apply(run):
    before = snapshot(write_folder("in", DAMAGED))
    Path("in/labels.txt").write_bytes(before.setdefault("labels.txt", b"cat\r\ndog"))
    scanned = run("scan", "in", "-o", "found", "--json", status=1)
    assert [(g["name"], g["count"]) for g in scanned["groups"]] == [
        ("permutation-1", 40),
        ("sign-1", 20),
    ]
    assert scanned["skipped"][0]["name"] == "labels.txt"
    rows = read_csv("found/images.csv")
    assert [row["name"] for row in rows] == [f"{i}.png" for i in range(120)]
    assert [row["group"] for row in rows] == ["permutation-1"] * 40 + [""] * 60 + ["sign-1"] * 20

    write_folder("true", {"a=b": ORIGINAL[3]})
    run("repair", "in", "-o", "out", "--findings", "found", "--known", "3.png=true/a=b.png")
    assert all((read_image(f"out/{i}.png") == ORIGINAL[i]).all() for i in range(120))
    after = snapshot("out")
    assert after.keys() == before.keys()
    assert sum(after[name] == before[name] for name in before) == 61
    assert [row["repair"] for row in read_csv("out.manifest.csv")] == ["exact"] * 60
    assert snapshot("in") == before
    run("scan", "out")

    np.save("more.npy", scramble(cifar()[500:550], 0))
    run("apply", "found/permutation-1.npz", "more.npy", "-o", "more-out.npy", "--undo")
    assert placed(np.load("more-out.npy"), cifar()[500:550]) == 1


@pytest.mark.parametrize("choice", [("--only", "sign-1"), ("--skip", "permutation-1")])
@pytest.mark.slow
def test_groups_can_be_chosen(run, choice):
    np.save("in.npy", DAMAGED)
    assert run("repair", "in.npy", "-o", "out.npy", *choice, "--json")["changed"] == 20
    assert (np.load("out.npy") == np.concatenate([DAMAGED[:40], ORIGINAL[40:]])).all()


def test_a_fault_is_applied_by_name(run):
    np.save("in.npy", ORIGINAL)
    run("apply", "bgr", "in.npy", "-o", "out.npy")
    assert (np.load("out.npy") == ORIGINAL[..., ::-1]).all()
    assert "neither a saved transform nor" in run("apply", "bgx", "in.npy", "-o", "x.npy", status=2)


@pytest.mark.slow
def test_findings_for_other_data_are_refused(run):
    np.save("in.npy", DAMAGED)
    run("scan", "in.npy", "-o", "found", status=1)
    for other, cause in ((ORIGINAL, "the image '0' differs"), (DAMAGED[1:], "120 images, not 119")):
        np.save("other.npy", other)
        assert cause in run("repair", "other.npy", "-o", "out.npy", "--findings", "found", status=2)
    record = json.loads(Path("found/findings.json").read_text())
    Path("found/findings.json").write_text(json.dumps(record | {"version": 99}))
    assert "newer" in run("repair", "in.npy", "-o", "out.npy", "--findings", "found", status=2)
    assert not Path("out.npy").exists()


def test_one_bad_file_never_stops_a_scan(run):
    write_folder("in", {"good": ORIGINAL[0], "dot": ORIGINAL[0, :1, :1], "flat": ORIGINAL[0] * 0})
    write_folder("in", {"cut": ORIGINAL[1]}, ".jpg")
    Path("in/cut.jpg").write_bytes(Path("in/cut.jpg").read_bytes()[:700])
    Path("in/cut.png").write_bytes(Path("in/good.png").read_bytes()[:60])
    Path("in/text.png").write_text("not a picture")
    Path("in/empty.png").touch()
    Path("in/nowhere.png").symlink_to("missing")
    result = run("scan", "in", "--json", status=1)
    reasons = {each["name"]: each["reason"] for each in result["skipped"]}
    assert (result["groups"], len(reasons)) == ([], 7)
    assert "1x1" in reasons["dot.png"]
    assert "cut short" in reasons["cut.png"]
    run("repair", "in", "-o", "out")
    assert snapshot("out") == snapshot("in")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("missing", lambda path: None, "does not exist"),
        ("empty", Path.mkdir, "it is empty"),
        ("none.npy", lambda path: np.save(path, ORIGINAL[:0]), "is empty"),
        ("words.npy", lambda path: np.save(path, [["a"]]), "not real numbers"),
        ("pickled.npy", lambda path: np.save(path, np.array([{}])), "the type object"),
        ("cut.npy", lambda path: path.write_bytes(b"\x93NUMPY\1\0v\0{'descr"), "cannot be read"),
        ("cut.npz", lambda path: path.write_bytes(b"PK"), "cannot be read as .npz"),
        ("notes.txt", lambda path: path.write_text("hello"), "not a folder, an image file or"),
    ],
)
def test_a_source_that_cannot_be_used_gets_one_message(run, name, make, cause):
    make(Path(name))
    message = run("scan", name, status=2)
    assert cause in message
    assert name in message
    assert message.count("\n") == 1


def test_names_stay_text(run):
    write_folder("[red]in", {"=cmd()": DAMAGED[100], "a": DAMAGED[101]})
    Path("[red]in/[bold]\x1b[2J.png").touch()
    printed = run("scan", "[red]in", "-o", "found", status=1)
    assert "[bold]\\x1b[2J.png" in printed
    assert "ungarble repair '[red]in' -o '[red]in-repaired' --findings found" in printed
    assert read_csv("found/images.csv")[0]["name"] == "'=cmd().png"


def after_running(*words):
    """What the command printed, and the modules that it had imported by its end."""
    probe = (
        "import atexit, sys, ungarble.cli;"
        "atexit.register(lambda: print(*sys.modules)); ungarble.cli.main()"
    )
    printed = subprocess.check_output([sys.executable, "-c", probe, *words], text=True)
    *lines, modules = printed.splitlines()
    return lines, set(modules.split())


@pytest.mark.parametrize(
    ("option", "first"),
    [("--help", "Usage: ungarble"), ("--version", f"ungarble {ungarble.__version__}")],
)
def test_help_and_version_import_nothing_heavy(option, first):
    lines, modules = after_running(option)
    assert lines[0].startswith(first)
    assert not modules & {"numpy", "scipy", "rich"}


@pytest.mark.slow
def test_a_scan_for_json_loads_only_what_it_needs(tmp_path):
    np.save(tmp_path / "in.npy", ORIGINAL[:4])
    _, modules = after_running("scan", tmp_path / "in.npy", "--json")
    assert "ungarble.cli.images" in modules
    assert not modules & {"ungarble.cli.devices", "rich.table", "pandas", "pydantic"}


def test_files_that_are_skipped_alike_share_a_line(run):
    write_folder("in", ORIGINAL[:2])
    for name in (*(f"{k}.cls" for k in range(30)), "z.png"):
        Path("in", name).touch()
    assert [line for line in run("scan", "in", status=1).splitlines() if "Skipped" in line] == [
        "Skipped z.png: the file is empty",
        "Skipped 0.cls, 1.cls, 2.cls, 3.cls and 26 more: not an image file",
    ]
