"""The manifest of data sources, and the command that compares a data folder with it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from training import corpus, data, tiny
from training.data import standins
from training.data.__main__ import find_problem, main
from training.data.manifest import HERE, SOURCES, Role, checksum

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(data.SETTING, str(tmp_path))
    return tmp_path


def place(name, folder):
    """Write a stand-in, and return a source whose checksum is that of the stand-in."""
    standins.write(source := SOURCES[name], folder / source.path)
    return replace(source, sha256=checksum(source, folder / source.path))


def test_every_source_is_described_in_full():
    for name, source in SOURCES.items():
        assert source.origin and source.licence and source.layout, name
        assert source.roles and set(source.corpus) <= set(source.roles) <= {*get_args(Role)}, name
        assert len(source.roles) == 1 or source.use, name
        assert [*map(bool, (source.path, source.packages, source.hub))].count(True) == 1, name
        assert source.packages or re.fullmatch("[0-9a-f]{64}", source.sha256), name
    assert {path.stem for path in (HERE / "files").iterdir()} <= set(SOURCES)


def test_every_source_in_the_data_folder_has_a_stand_in():
    needed = {name for name, source in SOURCES.items() if source.path and not source.debian}
    assert needed == set(standins.WRITERS)


def test_no_benchmark_or_stage_finds_data_without_the_manifest():
    bypass = re.compile(r"\bDATA\b|UNGARBLE_DATA|tests\.real import .*\blarge\b")
    paths = [*ROOT.glob("benchmarks/**/*.py"), *ROOT.glob("training/**/*.py")]
    found = [path for path in paths if bypass.search(path.read_text(encoding="utf-8"))]
    assert {path.parent for path in found} == {ROOT / "training" / "data"}


def test_a_missing_source_is_reported_with_its_origin_and_layout(folder, capsys):
    assert main(["cifar10", "gimp-data"]) == 1
    printed = capsys.readouterr().out
    assert f"cifar10 (calibration, test): missing: there is no {folder / 'cifar10.npz'}" in printed
    assert "Krizhevsky" in printed and "8,000 images of 32x32x3" in printed
    assert "--fetch" in printed and "0 of 2 sources match" in printed


def test_matching_data_gives_status_0(folder, monkeypatch, capsys):
    monkeypatch.setitem(SOURCES, "solver", place("solver", folder))
    assert main(["solver"]) == 0
    assert "solver (calibration, test): matches" in capsys.readouterr().out


def test_arrays_match_however_they_were_saved_but_not_with_one_sample_changed(folder):
    source, path = place("mnist", folder), folder / "mnist.npz"
    with np.load(path) as file:
        arrays = dict(file)
    np.savez_compressed(path, **arrays)
    assert find_problem(source, folder) == ""
    arrays["images"][0, 0, 0] ^= 1
    np.savez(path, **arrays)
    assert find_problem(source, folder).startswith("differs: its checksum is")
    path.write_bytes(path.read_bytes()[:100])
    assert "cannot be read" in find_problem(source, folder)


def test_a_folder_is_compared_without_its_hidden_and_unused_files(folder):
    source = place("solver", folder)
    for name in (".DS_Store", "optima.csv"):
        (folder / "solver" / name).write_text("other")
    assert find_problem(source, folder) == ""
    problem = find_problem(SOURCES["solver"], folder)
    assert "it lacks att48.tsp, bayg29.tsp, bays29.tsp (29 in all)" in problem
    assert "it has unlisted five.tsp, knapsack.mps (2 in all)" in problem


def test_another_version_of_a_python_package_is_reported(folder):
    source = replace(SOURCES["lfw"], packages={"numpy": "0.1"})
    assert find_problem(source, folder) == f"differs: numpy is {np.__version__}, not 0.1"
    source = replace(source, packages={"absent": "1"})
    assert find_problem(source, folder) == "missing: install absent"


def test_a_run_stops_on_missing_data_and_warns_of_other_data(folder, monkeypatch, capsys):
    with pytest.raises(SystemExit, match=r"mnist\.npz is missing: `python -m training\.data`"):
        data.load("mnist")
    place("mnist", folder)
    assert data.load("mnist").shape[1:] == (28, 28)
    assert "mnist.npz differs from the manifest" in capsys.readouterr().err
    monkeypatch.delenv(data.SETTING)
    with pytest.raises(SystemExit, match="set UNGARBLE_DATA"):
        data.load("mnist")


def test_tiny_mode_keeps_to_its_own_temporary_folder(folder):
    with tiny.mode():
        scratch = tiny.scratch()
        even, odd = (corpus.find("photos_more", role) for role in ("calibration", "test"))
        names = [{path.name for path in each.path.iterdir()} for each in (even, odd)]
        assert all(each.is_relative_to(scratch) for each in (odd.path, odd.cache))
    assert len(names[0]) == len(names[1]) == len(names[0] - names[1]) > 0
    assert not scratch.exists() and not any(folder.iterdir())
    assert (tiny.scaled(5, 1), tiny.few("abc")) == (5, ["a", "b", "c"])
