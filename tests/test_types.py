"""What a type checker is told of the public functions."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

import ungarble
from ungarble.diagnosis.options import ApplyOptions, RepairOptions

PROGRAM = """
from pathlib import Path
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import ungarble

Array = NDArray[Any]
Bytes = np.ndarray[tuple[int, int, int, int], np.dtype[np.uint8]]


def use(images: Bytes, loose: NDArray[np.uint8], picture: Image.Image, out: Path | None) -> None:
    assert_type(ungarble.__version__, str)
    findings = assert_type(ungarble.check(images, method="spectral"), ungarble.Findings)
    assert_type(findings.tally, ungarble.Tally)
    assert_type(findings.skipped[0], ungarble.Skipped)
    assert_type(ungarble.repair("in", findings, out="out", only=["a"]), ungarble.Repaired)
    assert_type(ungarble.repair(images, out=Path("out.npy")), ungarble.Repaired)
    assert_type(ungarble.repair(loose, out="out.npy"), ungarble.Repaired)
    assert_type(ungarble.repair(images, findings), Array | list[Array])
    assert_type(ungarble.repair(picture), Image.Image)
    assert_type(ungarble.repair("in"), Array | list[Array | None])
    assert_type(ungarble.apply("bgr", loose, out="out.npy", undo=True), ungarble.Applied)
    assert_type(ungarble.apply(ungarble.transforms.Roll(1, 2), images), Array)
    assert_type(ungarble.apply("bgr", images, undo=True), Array | list[Array])
    assert_type(ungarble.apply("bgr", picture), Image.Image)
    assert_type(ungarble.devices.attribute("in", "keys").images[0], ungarble.devices.Trace)
    ungarble.repair([(picture, "a label")], out=out)
    ungarble.check(images, metod="spectral")  # type: ignore[call-arg]
    ungarble.repair(images, method="guess")  # type: ignore[call-overload]
    ungarble.scna(images)  # type: ignore[attr-defined]
"""


@pytest.mark.parametrize(
    ("name", "options", "apart"),
    [("repair", RepairOptions, ("out",)), ("apply", ApplyOptions, ("out", "undo"))],
)
def test_the_typed_options_are_the_keywords_of_the_function(name, options, apart):
    parameters = inspect.signature(getattr(ungarble, name)).parameters.values()
    assert options.__annotations__ == {
        each.name: each.annotation
        for each in parameters
        if each.kind is each.KEYWORD_ONLY and each.name not in apart
    }


def test_check_takes_every_keyword_of_scan():
    scan, check = (inspect.signature(each).parameters for each in (ungarble.scan, ungarble.check))
    assert dict(scan) == {k: v for k, v in check.items() if k not in ("ignore", "tolerate")}


@pytest.mark.slow
def test_mypy_sees_the_type_of_each_result(tmp_path):
    """It is strict, so an `ignore` that silences nothing fails too."""
    pytest.importorskip("mypy")
    (file := tmp_path / "program.py").write_text(PROGRAM)
    root = Path(__file__).parents[1]
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--follow-imports=silent", file],
        cwd=root,
        env=os.environ | {"MYPYPATH": str(root / "src")},
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
