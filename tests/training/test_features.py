"""Each bundled model records the version of its features, and those have not changed since."""

import json
import shutil
from importlib import resources

import numpy as np
import pytest

from training import features, records
from training.features import find_changes, read_reference, update_reference
from training.features.probes import PROBES, Unavailable
from ungarble.diagnosis.evidence import detector_inputs, measures
from ungarble.diagnosis.evidence.reference import features as appearance
from ungarble.recognition import poses

SETS = [
    pytest.param(name, marks=[pytest.mark.slow] if name == "backbone_tokens" else [])
    for name in PROBES
]
ALWAYS_ZERO = {"trait 163"}  # the log of the fit between rows at no shift, divided by itself


def changes(name):
    return find_changes(read_reference(name)[1], PROBES[name]())


@pytest.mark.parametrize("name", SETS)
def test_the_features_are_those_of_their_recorded_version(name):
    try:
        changed = changes(name)
    except Unavailable as error:
        pytest.skip(f"{name} cannot be computed: {error}")
    models = [model for model, sets in records.FEATURES.items() if name in sets]
    assert not changed, (
        f"These features of {name} have changed: {', '.join(changed)}. If that is intended, "
        f"run `python -m training.features` to record a new version, and refit {', '.join(models)}."
    )


@pytest.mark.parametrize("model", records.FEATURES)
def test_a_model_records_the_current_version_of_its_features(model):
    assert set(records.read_record(model)) == set(records.FEATURES[model])
    assert not records.find_outdated(model), f"refit {model}: see docs/models.md"


def test_every_bundled_model_and_every_probe_is_listed():
    bundled = {each.name for each in resources.files("ungarble.models").iterdir()}
    listed = {f"{model}.onnx" for model in records.FEATURES.keys() - records.IN_MODULES.keys()}
    assert {name for name in bundled if name.endswith(".onnx")} == listed
    assert {name for sets in records.FEATURES.values() for name in sets} == set(PROBES)


@pytest.mark.parametrize("name", PROBES)
def test_the_probes_make_every_feature_vary(name):
    values = read_reference(name)[1]
    assert values
    assert {key for key, row in values.items() if np.ptp(np.nan_to_num(row)) < 1e-3} <= ALWAYS_ZERO


@pytest.mark.parametrize("name", PROBES)
def test_rounding_passes_and_one_percent_in_any_one_feature_does_not(name):
    values, rng = read_reference(name)[1], np.random.default_rng(0)
    rounded = {key: row * rng.uniform(0.9999, 1.0001, row.shape) for key, row in values.items()}
    assert find_changes(values, rounded) == []
    for key in values.keys() - ALWAYS_ZERO:
        assert find_changes({key: values[key]}, {key: values[key] * 1.01}) == [key]


def test_a_new_or_moved_feature_and_a_lost_value_are_changes():
    one, two = np.array([1.0, 2.0]), np.array([3.0, np.nan])
    assert find_changes({"a": one}, {"a": one, "b": two}) == ["b"]
    assert find_changes({"a": one, "b": two}, {"b": two, "a": one}) == ["the order of the features"]
    assert find_changes({"a": np.array([3.0, 0.0])}, {"a": two}) == ["a"]


def test_a_change_to_the_code_of_one_feature_is_named(monkeypatch):
    weave = measures.weave
    monkeypatch.setattr(measures, "weave", lambda measured: 1.01 * weave(measured))
    assert changes("evidence") == ["weave_before", "weave_after"]


def test_a_change_to_what_the_detector_sees_is_a_change_to_the_evidence_too(monkeypatch):
    monkeypatch.setattr(detector_inputs, "ONE_CROP", 30)
    assert "plane 0" in changes("detector_views")
    assert "odds_before" in changes("evidence")


def test_small_changes_to_the_inputs_of_the_other_networks_are_seen(monkeypatch):
    monkeypatch.setattr(poses, "LUMA", np.float32([0.3, 0.59, 0.11]))
    monkeypatch.setattr(appearance, "to_bytes", lambda x, real=appearance.to_bytes: real(x) & 254)
    assert changes("face_windows")
    assert changes("appearance")


def test_a_change_gets_a_new_version_which_outdates_the_models(monkeypatch, tmp_path):
    monkeypatch.setattr(features, "REFERENCE", shutil.copytree(features.REFERENCE, tmp_path / "r"))
    version = read_reference("evidence")[0]
    assert update_reference("evidence") == version
    monkeypatch.setattr(measures, "flatness", lambda measured: 0.5)
    assert update_reference("evidence") == version + 1
    assert json.loads((tmp_path / "r/evidence.json").read_text())["values"]["flatness"][0] == 0.5
    outdated = [model for model in records.FEATURES if records.find_outdated(model)]
    assert outdated == ["image", "group", "member"]
