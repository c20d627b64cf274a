"""Loops are compiled ahead of time, and called without Numba."""

import importlib
import os
import subprocess
import sys

import numpy as np
import pytest

import ungarble
from ungarble._compiled import Loop, loading, store
from ungarble._compiled.calling import link
from ungarble.diagnosis.evidence.measures import measure

LOOPS = """
import numpy as np
from ungarble._compiled import compiled, inner

STEP = {step}

@compiled("f4[hw], changed i8[n], i8, f4, b1")
def every_kind(plane, counts, rows, scale, negative):
    counts[0] += _step()
    return (plane[:rows] * scale)[::-1, 1:], len(plane), -0.5 if negative else 0.5

@compiled("u1[n]")
def largest(samples):
    return samples.max()

@inner
def _step():
    return STEP
"""


def module_with(step, folder, monkeypatch):
    (folder / f"loops_{step}.py").write_text(LOOPS.format(step=step))
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, f"loops_{step}", raising=False)
    return importlib.import_module(f"loops_{step}")


@pytest.fixture
def loops(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    return module_with(1, tmp_path, monkeypatch)


def test_a_scan_compiles_nothing_and_imports_nothing_heavy(tmp_path):
    script = (
        "import sys, ungarble; from ungarble.demo.garbled import cifar\n"
        "image = cifar()[0].transpose(2, 0, 1).reshape(32, 32, 3)\n"
        "print(ungarble.scan(image).groups[0].fault, *sys.modules)"
    )
    settings = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=settings, text=True)
    fault, *modules = printed.split()
    assert fault == "layout"
    assert not {"numba", "scipy", "matplotlib", "highspy", "torch"} & set(modules)
    assert not (tmp_path / "ungarble").exists()


@pytest.mark.slow
def test_every_loop_was_compiled_with_the_package():
    from ungarble._compiled.compiler import all_loops

    built = {path.name for path in (store.BUILT / store.edition()).iterdir()}
    assert measure in all_loops()
    assert [loop.name for loop in all_loops() if loop.digest not in built] == []


def test_a_new_loop_is_compiled_once_and_gives_what_python_does(loops, tmp_path, monkeypatch):
    plane = np.arange(24, dtype="f4").reshape(4, 6).T
    for given in (plane, plane[::-2], plane.astype(">f8")):
        counts = np.zeros(1, np.int64)
        part, *numbers = loops.every_kind(given, counts, np.int16(2), 1.5, True)
        assert np.array_equal(part, (given[:2] * 1.5)[::-1, 1:])
        assert (numbers, counts[0], part.flags.writeable) == ([len(given), -0.5], 1, True)
    for counts in (np.zeros(1, np.int32), np.zeros(4, np.int64)[::2]):
        loops.every_kind(plane, counts, 2, 1, True)
        assert counts[0] == 1
    with pytest.raises(TypeError, match="changes only writable"):
        loops.every_kind(plane, np.broadcast_to(0, 1), 2, 1, True)
    with pytest.raises(TypeError, match="given 1 axes where it takes 2"):
        loops.every_kind(plane[0], counts, 2, 1, True)
    monkeypatch.setattr(store, "compile_loops", None)
    again = Loop(loops.every_kind.function, loops.every_kind.parameters)
    assert again(plane, np.zeros(1, np.int64), 1, 1, False)[2] == 0.5


@pytest.mark.slow
def test_loops_run_where_no_cache_can_be_written_and_raise_their_errors(loops, tmp_path):
    (tmp_path / "cache").touch()
    assert loops.largest(np.array([3, 200, 7])) == 200
    with pytest.raises(ValueError, match="zero-size array"):
        loops.largest(np.zeros(0, np.uint8))


def test_the_digest_follows_a_constant_of_an_inner_function(loops, tmp_path, monkeypatch):
    other = module_with(2, tmp_path, monkeypatch)
    assert other.largest.digest == loops.largest.digest
    assert other.every_kind.digest != loops.every_kind.digest


def test_llvm_loads_the_same_code_to_the_same_effect(monkeypatch):
    images = np.random.default_rng(0).integers(256, size=(3, 20, 30, 3), dtype=np.uint8)
    expected = measure(images)
    monkeypatch.setattr(loading, "WITHOUT_LLVM", False)
    again = link(store.machine_code(measure.name, measure.digest), measure.parameters)
    assert all(map(np.array_equal, again(images), expected))


def test_an_install_that_was_built_for_another_processor_says_so(monkeypatch):
    monkeypatch.setattr(store, "processor", lambda: "another")
    monkeypatch.setattr(store.util, "find_spec", lambda name: None)
    with pytest.raises(ungarble.InputError, match=r"not built for .*another: install it again"):
        store.machine_code(measure.name, measure.digest)
