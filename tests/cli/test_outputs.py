"""No output harms an input, and none appears by halves."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import ungarble
from tests.files import snapshot, write_folder
from tests.real import cifar
from ungarble.datasets import codecs
from ungarble.diagnosis.scan import LISTING


@pytest.fixture
def tree(run):
    write_folder("data/raw", cifar()[:2])
    write_folder("clean", cifar()[2:4])
    write_folder("elsewhere", cifar()[4:5])
    Path("data/raw/linked.png").symlink_to("../../elsewhere/0.png")
    Path("alias").symlink_to("data/raw")
    Path("links").mkdir()
    Path("links/raw").symlink_to("../data/raw")
    return snapshot(".")


@pytest.mark.parametrize("command", ["scan", "repair"])
@pytest.mark.parametrize(
    ("source", "out", "relation"),
    [
        ("data/raw", "data/raw", "is the input"),
        ("data/raw", "data", "contains the input"),
        ("data/raw", ".", "contains the input"),
        ("data/raw", "data/raw/new", "lies inside the input"),
        ("data/raw", "clean/../data/raw/", "is the input"),
        ("data/raw", "alias", "is the input"),
        ("data/raw", "alias/new", "lies inside the input"),
        ("alias", "data", "contains the input"),
        ("links/raw", "links", "contains the input"),
        ("data/raw", "elsewhere", "contains the input"),
        ("data/raw", "clean", "is the input"),
    ],
)
def test_an_output_that_touches_an_input_is_always_refused(
    run, tree, command, source, out, relation
):
    assert relation in run(
        command, source, "-o", out, "--reference", "clean", "--overwrite", status=2
    )
    assert snapshot(".") == tree


JOBS = [
    ("scan", "data/raw"),
    ("repair", "data/raw"),
    ("apply", "flip", "data/raw"),
    ("device", "probe", "8x8"),
    ("device", "fingerprint", "data"),
]


@pytest.mark.parametrize("job", JOBS)
def test_overwrite_replaces_an_empty_folder_or_an_earlier_output_and_no_other(run, tree, job):
    Path("out/empty").mkdir(parents=True)
    assert "pass --overwrite" in run(*job, "-o", "out", status=2)
    run(*job, "-o", "out", "--overwrite")
    first = snapshot("out")
    Path("out/.DS_Store").touch()
    run(*job, "-o", "out", "--overwrite")
    assert snapshot("out").keys() == first.keys()

    Path("out/thesis.npz").write_text("the only copy")
    before = snapshot(".")
    for out, lost in (("out", "thesis.npz"), ("clean", ".png")):
        for option in ([], ["--overwrite"]):
            message = run(*job, "-o", out, *option, status=2)
            assert (lost in message, "--overwrite" in message) == (True, False)
    assert snapshot(".") == before


def test_a_folder_in_the_place_of_an_earlier_copy_is_not_replaced(run, tree):
    run("repair", "clean", "-o", "out")
    shutil.rmtree("out")
    write_folder("out", cifar()[7:9])
    assert "would lose" in run("repair", "clean", "-o", "out", "--overwrite", status=2)


@pytest.mark.parametrize("out", ["pipe", "link"])
def test_a_special_file_is_never_replaced(run, out):
    np.save("in.npy", cifar()[:2])
    os.mkfifo("pipe")
    Path("link").symlink_to("pipe")
    assert "special" in run("repair", "in.npy", "-o", out, "--overwrite", status=2)
    assert "special" in run("repair", "in.npy", "-o", "a", "--report", out, "--overwrite", status=2)
    assert Path(out).is_fifo()


@pytest.mark.parametrize(
    "report",
    ["elsewhere/0.png", "clean/0.png", "o", "o/a.html", "o.manifest.csv", "o.receipt.json"],
)
def test_a_report_passes_the_same_guard(run, tree, report):
    job = ("repair", "data/raw", "-o", "o", "--known", "0.png=clean/0.png", "--overwrite")
    assert f"the output {report}" in run(*job, "--report", report, status=2)
    assert snapshot(".") == tree


def test_a_page_written_from_python_spares_the_input(run, tree):
    with pytest.raises(ungarble.InputError, match="is the input"):
        ungarble.report.write(ungarble.scan("data/raw"), "elsewhere/0.png")


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("intruder", ["out/thesis.txt", "out.manifest.csv"])
def test_what_appears_during_a_run_is_not_replaced(run, tree, intruder, overwrite):
    def intrude(step, *_):
        if step == LISTING:  # which comes before the output is checked
            return
        Path(intruder).parent.mkdir(exist_ok=True)
        Path(intruder).write_text("mine")

    with pytest.raises(ungarble.InputError, match="appeared while"):
        ungarble.repair("clean", out="out", overwrite=overwrite, progress=intrude)
    assert snapshot(".") == tree | {intruder: b"mine"}


def test_a_copy_keeps_its_permissions(run):
    write_folder("in", {"a": cifar()[0], "locked/b": cifar()[1]})
    np.save("in/locked/c.npy", cifar()[:2])
    modes = {"a.png": 0o640, "locked/c.npy": 0o400, "locked": 0o500, "": 0o700}
    for name, mode in modes.items():
        Path("in", name).chmod(mode)
    run("apply", "flip", "in", "-o", "out")
    run("apply", "bgr", "in", "-o", "out", "--overwrite")
    assert {name: Path("out", name).stat().st_mode & 0o777 for name in modes} == modes


def test_an_error_names_the_output_and_not_the_scratch_folder(run, tree):
    message = run("repair", "clean", "-o", (name := "n" * 250), status=2)
    assert (name in message, ".ungarble" in message) == (True, False)


def test_the_findings_and_the_model_are_inputs_too(run):
    write_folder("in", cifar()[:9] ^ 0x80)
    run("scan", "in", "-o", "found", status=1)
    assert "input" in run(
        "repair", "in", "-o", "found", "--findings", "found", "--overwrite", status=2
    )
    assert "input" in run("apply", "found/sign-1.npz", "in", "-o", "found", "--overwrite", status=2)


def test_the_output_is_of_the_kind_of_the_source(run):
    np.save("in.npy", cifar()[:2])
    Path("folder").mkdir()
    assert "*.npy" in run("repair", "in.npy", "-o", "out.npz", status=2)
    assert "is a folder" in run("repair", "in.npy", "-o", "folder", "--overwrite", status=2)


@pytest.mark.parametrize(
    ("failure", "status"), [(RuntimeError("a bug"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failure_midway_leaves_the_old_output(run, tree, monkeypatch, failure, status):
    run("apply", "flip", "data/raw", "-o", "out")
    before, names, encode = snapshot("."), set(Path().iterdir()), codecs.rewrite
    outcomes = iter([False, True])

    def failing(*args, **options):
        if next(outcomes, True):
            raise failure
        return encode(*args, **options)

    monkeypatch.setattr(codecs, "rewrite", failing)
    run("apply", "bgr", "data/raw", "-o", "out", "--overwrite", status=status)
    assert (snapshot("."), set(Path().iterdir())) == (before, names)
