"""No output harms an input, and none appears by halves."""

import errno
from pathlib import Path

import numpy as np
import pytest

from tests.files import snapshot, write_folder
from tests.real import cifar
from ungarble.datasets import codecs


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


def test_an_output_that_exists_needs_overwrite(run, tree):
    write_folder("out", {"old": cifar()[9]})
    assert "--overwrite" in run("repair", "data/raw", "-o", "out", status=2)
    assert list(snapshot("out")) == ["old.png"]
    run("repair", "data/raw", "-o", "out", "--overwrite")
    assert snapshot("out") == snapshot("data/raw")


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
    ("failure", "status"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failure_midway_leaves_the_old_output(run, tree, monkeypatch, failure, status):
    run("apply", "flip", "data/raw", "-o", "out")
    before, names, encode = snapshot("."), set(Path().iterdir()), codecs.encode
    outcomes = iter([False, True])

    def failing(*args, **options):
        if next(outcomes):
            raise failure
        return encode(*args, **options)

    monkeypatch.setattr(codecs, "encode", failing)
    run("apply", "bgr", "data/raw", "-o", "out", "--overwrite", status=status)
    assert (snapshot("."), set(Path().iterdir())) == (before, names)
