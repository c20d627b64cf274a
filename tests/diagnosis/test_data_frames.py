"""Findings as a table."""

import sys
from dataclasses import replace

import numpy as np
import pytest

import ungarble
from tests.real import cifar

pandas = pytest.importorskip("pandas")


def test_a_row_tells_of_each_image_and_loaded_findings_give_the_same(tmp_path):
    images = cifar()[:30].copy()
    images[:10], images[20] = ungarble.apply("chw-as-hwc", images[:10]), 7
    findings = ungarble.scan(images, out=tmp_path / "found")
    table, (group,) = findings.to_dataframe(), findings.groups
    assert table.iloc[0].dropna().to_dict() == {
        "name": "0",
        "group": group.name,
        "fault": "layout",
        "repair": "exact",
        "confidence": group.confidence,
        "score": findings.scores[0],
    }
    assert table.iloc[15].dropna().to_dict() == {"name": "15", "score": findings.scores[15]}
    assert table.iloc[20].dropna().to_dict() == {"name": "20", "skipped": "every pixel is the same"}
    assert list(table.select_dtypes("category")) == ["group", "fault", "repair", "skipped"]
    loaded = ungarble.load_findings(tmp_path / "found").to_dataframe()
    pandas.testing.assert_frame_equal(loaded, table, atol=1e-3)


def test_clean_findings_and_a_name_that_is_no_text_give_a_table():
    findings = replace(ungarble.scan(cifar()[:2]), names=["a", "\udcff.png"])
    table = findings.to_dataframe()
    assert (table["name"].tolist(), table["group"].count()) == (["a", "\udcff.png"], 0)


def test_frames_that_were_not_sampled_say_so(monkeypatch, tmp_path):
    sample = np.arange(12) % 5 == 1
    monkeypatch.setattr("ungarble.diagnosis.diagnose.choose_first_frames", lambda _: sample)
    findings = ungarble.scan(cifar()[:12], out=tmp_path / "found")
    for each in (findings, ungarble.load_findings(tmp_path / "found")):
        assert each.to_dataframe()["skipped"].isna().tolist() == sample.tolist()


def test_without_pandas_the_extra_is_named(monkeypatch):
    findings = ungarble.scan(cifar()[:2])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ungarble.InputError, match="needs the tables extra"):
        findings.to_dataframe()
