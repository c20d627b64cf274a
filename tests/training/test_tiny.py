"""Every benchmark and every training stage runs in tiny mode: `pytest -m tiny`.

Those runs need the extras `benchmarks`, `cnn` and `training`. The tests that none is left out
need no extras, and belong to the usual suite.
"""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.files import snapshot
from training import __main__ as training
from training import features, records
from training.stages import STAGES
from ungarble.diagnosis.evidence.vision.loading import Vision
from ungarble.models import model

ROOT = Path(__file__).parents[2]
PATIENCE = 600  # seconds, after which a run is taken to ignore tiny mode


def read_modules(package):
    paths = sorted(ROOT.glob(f"{package}/**/*.py"))
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    return {
        name.removesuffix(".__init__"): ast.parse(path.read_text(encoding="utf-8"))
        for name, path in zip(names, paths, strict=True)
    }


def find_parts(tree):
    """List the functions that a module gives to `run` under `if __name__ == "__main__"`."""
    guards = (node for node in tree.body if isinstance(node, ast.If))
    calls = (node for guard in guards for node in ast.walk(guard) if isinstance(node, ast.Call))
    return [part.id for call in calls if ast.unparse(call.func) == "run" for part in call.args]


def find_imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{each.name}" for each in node.names))


def find_uncovered(modules, entries):
    """List the modules that no entry point imports, and the functions that nothing refers to."""
    reached, waiting = set(), set(entries)
    while waiting:
        reached |= waiting
        imported = {name for each in waiting for name in find_imports(modules[each])}
        waiting = (imported & modules.keys()) - reached
    nodes = {name: list(ast.walk(modules[name])) for name in reached}
    shared = {name for each in reached for name in find_imports(modules[each])}
    attributes = {ast.unparse(n) for v in nodes.values() for n in v if isinstance(n, ast.Attribute)}
    uncovered = [name for name in modules.keys() - reached if len(modules[name].body) > 1]
    for name in reached:
        used = {node.id for node in nodes[name] if isinstance(node, ast.Name)}
        uncovered += [
            f"{name}.{node.name}"
            for node in modules[name].body
            if isinstance(node, ast.FunctionDef)
            and node.name not in used
            and f"{name}.{node.name}" not in shared
            and f"{name.rpartition('.')[2]}.{node.name}" not in attributes
        ]
    return sorted(uncovered)


MODULES = read_modules("benchmarks") | read_modules("training")
BENCHMARKS = {name: parts for name, tree in MODULES.items() if (parts := find_parts(tree))}
ENTRIES = [*BENCHMARKS, "training.__main__", "training.data.__main__", "training.features.__main__"]


def test_no_benchmark_or_stage_is_left_out_of_the_tiny_runs():
    assert find_uncovered(MODULES, ENTRIES) == [], "give these to `run`, or add them to `STAGES`"
    written = {name for stage in STAGES for name in stage.models}
    assert written == records.FEATURES.keys() - records.IN_MODULES.keys()


def test_a_script_a_part_and_a_stage_that_are_left_out_are_noticed():
    def extend(name):
        return ast.parse(ast.unparse(MODULES[name]) + "\ndef forgotten(): pass")

    modules = MODULES | {name: extend(name) for name in ("benchmarks.gait", "training.__main__")}
    modules["benchmarks.new"] = ast.parse("import time\nprint(time.time())")
    expected = ["benchmarks.gait.forgotten", "benchmarks.new", "training.__main__.forgotten"]
    assert find_uncovered(modules, ENTRIES) == expected


@pytest.mark.parametrize("words", [["--tiny", "--keep", training.BUNDLED], ["--keep", "absent"]])
def test_a_tiny_run_cannot_be_pointed_at_the_bundled_models(words, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["training", *map(str, words)])
    with pytest.raises(SystemExit, match="2"):
        training.main()
    assert "bundled models" in (said := capsys.readouterr().err) or "never writes over" in said


def run_tiny(module, *words):
    """Run a module with no data folder, and return what it printed."""
    if "vision" in (module.rpartition(".")[2], *words) and not Vision().backbone:
        pytest.skip("the backbone cannot be downloaded")
    settings = {key: value for key, value in os.environ.items() if key != "UNGARBLE_DATA"}
    command = [sys.executable, "-m", module, "--tiny", *words]
    options = {"capture_output": True, "encoding": "utf-8", "timeout": PATIENCE}
    result = subprocess.run(command, cwd=ROOT, env=settings | {"PYTHONUTF8": "1"}, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.tiny
@pytest.mark.parametrize("module", BENCHMARKS)
def test_each_part_of_a_benchmark_prints_a_table(module):
    sections = dict(each.split("\n", 1) for each in run_tiny(module).split("\n## ")[1:])
    assert list(sections) == BENCHMARKS[module]
    for part, printed in sections.items():
        rows = [line for line in printed.splitlines() if line.startswith("|")]
        assert len(rows) > 2, f"{part} printed no result"


@pytest.mark.tiny
@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.name)
def test_a_stage_writes_models_like_the_bundled_ones_and_leaves_those_alone(stage, tmp_path):
    import onnxruntime

    def read_protected():
        files = snapshot(training.BUNDLED) | snapshot(features.REFERENCE)
        return {name: data for name, data in files.items() if "__pycache__" not in name}

    def describe(session):
        ends = (*session.get_inputs(), *session.get_outputs())
        return [(each.name, each.type, len(each.shape)) for each in ends]

    before = read_protected()
    printed = run_tiny("training", stage.name, "--keep", tmp_path / "new")
    assert read_protected() == before
    expected_words = {"buffers": "WEIGHTS = Traits(", "calibration": "'slope'"}
    expected_words["rolled_lines"] = "WEIGHTS = "
    assert stage.models or expected_words[stage.name] in printed
    for name in stage.models:
        expected = describe(model(name))
        session = onnxruntime.InferenceSession(tmp_path / "new" / f"{name}.onnx")
        assert describe(session) == expected
        record = json.loads(session.get_modelmeta().custom_metadata_map["fitted_on"])
        assert record == {k: features.read_reference(k)[0] for k in records.FEATURES[name]}
