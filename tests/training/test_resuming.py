"""A stage repeats only the work whose inputs changed, and resumes after a stop."""

from dataclasses import replace

import numpy as np
import pytest

from training import __main__ as training
from training import checkpoints, fingerprints, inputs, tiny
from training.parallel import on_all_cores
from training.stages import STAGES, Stage
from ungarble.diagnosis.faults import rolls


def note_and_square(task):
    log, number = task
    with log.open("a") as file:
        file.write(f"{number} ")
    return number**2


def test_jobs_that_ended_are_not_run_again_unless_the_inputs_change(tmp_path):
    def run(numbers, checksum):
        (log := tmp_path / "log").write_text("")
        with checkpoints.keeping(tmp_path / "work", checksum):
            results = list(on_all_cores(lambda k: note_and_square((log, k)), numbers))
        assert results == [k**2 for k in numbers]
        return sorted(map(int, log.read_text().split()))

    assert run([1, 2], "a") == [1, 2]
    assert run([1, 2, 3], "a") == [3]
    assert run([1, 2], "b") == [1, 2]


def test_a_training_that_was_stopped_ends_with_the_same_weights(tmp_path):
    torch = pytest.importorskip("torch")

    def train(stop=None):
        torch.manual_seed(0)
        rng, network, run = np.random.default_rng(0), torch.nn.Linear(3, 1), []
        optimiser = torch.optim.AdamW(network.parameters())
        for epoch in checkpoints.resume(train, 4, network, optimiser, rng):
            if epoch == stop:
                raise KeyboardInterrupt
            optimiser.zero_grad()
            (network(torch.rand(3) + rng.random()) ** 2).sum().backward()
            optimiser.step()
            run.append(epoch)
        return network.weight.tolist(), run

    with pytest.raises(KeyboardInterrupt), checkpoints.keeping(tmp_path, ""):
        train(stop=2)
    with checkpoints.keeping(tmp_path, ""):
        resumed = train()
    assert resumed == (train()[0], [2, 3])


def test_comments_and_layout_are_no_change_to_code(tmp_path):
    texts = [
        "def f(x):\n    return x + 1\n",
        'def f(x):\n    """Add."""\n    return (x+1)  # one\n',
    ]
    checksums = []
    for number, text in enumerate([*texts, texts[0].replace("1", "2")]):
        (path := tmp_path / f"{number}.py").write_text(text)
        checksums.append(fingerprints.digest_files([path]))
    assert checksums[0] == checksums[1] != checksums[2]


def test_a_stage_depends_on_the_code_that_it_imports_and_on_no_other():
    found = fingerprints.find_training_code(["training.damage_map.fitting"])
    names = {path.relative_to(fingerprints.ROOT / "training").as_posix() for path in found}
    assert {"damage_map/network.py", "composing/moves.py", "made/screens.py"} <= names
    assert not {"decision.py", "faces/fitting.py"} & names


def test_each_stage_comes_after_those_whose_models_it_needs():
    written = set()
    for stage in STAGES:
        assert {*stage.needs} <= written
        written |= {*stage.models}


def write_note(sampler, folder):
    (folder / "note").write_text("trained")


def test_a_stage_is_skipped_until_one_of_its_inputs_changes(tmp_path, monkeypatch):
    (tmp_path / "earlier.onnx").write_bytes(b"weights")
    (tmp_path / "record").write_text("{}")
    for module in (training, inputs):
        monkeypatch.setattr(module, "BUNDLED", tmp_path)
    monkeypatch.setattr(inputs, "RECORD", tmp_path / "record")
    monkeypatch.setattr(inputs, "PLANTINGS", 1)

    def runs(stage):
        (tmp_path / "note").unlink(missing_ok=True)
        training.run_stage(stage, tmp_path)
        return (tmp_path / "note").exists()

    stage = Stage(write_note, (), needs=("earlier",), plants=True)
    with tiny.mode():
        assert [runs(stage), runs(stage)] == [True, False]
        (tmp_path / "earlier.onnx").write_bytes(b"other weights")
        assert [runs(stage), runs(stage)] == [True, False]
        monkeypatch.setattr(rolls.Rolls, "commonness", 9.0)
        assert [runs(stage), runs(stage)] == [True, False]
        assert runs(replace(stage, roles=("calibration",)))
