"""The shape of the code."""

import ast
import graphlib
from pathlib import Path

import pytest

import ungarble

ROOT = Path(ungarble.__file__).parent
MODULES = {
    ".".join(("ungarble", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(
        ".__init__"
    ): path
    for path in ROOT.rglob("*.py")
}


def imported(path):
    """The modules of ours that a file imports, wherever in it."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names if each.name in MODULES)
        elif isinstance(node, ast.ImportFrom) and node.module in MODULES:
            inner = (f"{node.module}.{each.name}" for each in node.names)
            yield from (name if name in MODULES else node.module for name in inner)


@pytest.mark.slow
def test_no_circle_of_imports_among_modules_or_packages():
    modules = {name: set(imported(path)) for name, path in MODULES.items()}
    assert "ungarble.diagnosis.steps.score" in modules["ungarble.diagnosis.diagnose"]
    graphlib.TopologicalSorter(modules).prepare()
    for depth in (2, 3):
        packages = {}
        for name, others in modules.items():
            if name.count(".") >= depth - 1:
                own, *theirs = (tuple(each.split(".")[:depth]) for each in (name, *others))
                packages.setdefault(own, set()).update(set(theirs) - {own})
        graphlib.TopologicalSorter(packages).prepare()


def test_readings_are_weighed_without_a_search_for_repairs():
    readings = (path for name, path in MODULES.items() if ".diagnosis.readings" in name)
    used = {name.split(".")[2] for p in readings for name in imported(p) if ".diagnosis." in name}
    assert "evidence" in used
    assert not used & {"search", "steps"}


def test_the_bundled_detector_stays_small():
    assert (ROOT / "models/detector.onnx").stat().st_size < 2_000_000
