"""Files that released versions saved must open whole. They are never made again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ungarble
from tests.planted import padded, patches, scramble
from tests.real import bundled, cifar
from ungarble.demo.examples import portraits
from ungarble.devices.keyboard import Key, pillow_bicubic
from ungarble.transforms import pipelines as p

SAVED = Path(__file__).parent / "saved" / "version-1"
ORIGINAL = cifar()[:80]
DAMAGED = np.concatenate(
    [scramble(ORIGINAL[:60], 0), [*map(patches, ORIGINAL[60:70]), *map(padded, ORIGINAL[70:])]]
)
GLYPHS = bundled("mnist")[:50]
TYPED = {
    str(angle): Key.random((28, 28), angle, pillow_bicubic, np.random.default_rng(angle)).type(
        GLYPHS
    )
    for angle in (1, 9)
}
FACES = portraits(range(3), 1, np.random.default_rng(0))


def test_findings_of_version_1_still_repair():
    findings = ungarble.load_findings(SAVED / "findings")
    assert [(g.count, g.repair) for g in findings.groups] == [
        (60, "up-to-symmetry"),
        (10, "exact"),
        (10, "partial"),
    ]
    assert (findings.examined, findings.groups[0].confidence) == (80, None)
    repaired = ungarble.repair(DAMAGED, findings, known={"0": ORIGINAL[0]})
    assert (repaired[:, :31] == ORIGINAL[:, :31]).all()


def test_findings_of_version_2_still_wait_for_the_user():
    findings = ungarble.load_findings(SAVED.with_name("version-2") / "findings")
    damaged = np.concatenate(
        [[*map(patches, cifar()[:10])], cifar()[10:200], cifar()[200:, ..., ::-1]]
    )
    layout, suspected = findings.groups[:2]
    assert (layout.repair, layout.evidence.gain > 0, suspected.repair) == (
        "exact",
        True,
        "suspected",
    )
    assert (layout.hypothesis.rival, suspected.channels) == (None, 0)
    assert "Next best" not in ungarble.report.to_html(findings)
    assert (ungarble.repair(damaged, findings)[10:] == damaged[10:]).all()
    repaired = ungarble.repair(damaged, findings, accept=suspected.name)
    assert (repaired == cifar()).all(axis=(1, 2, 3)).mean() > 0.98


def test_findings_of_version_3_keep_their_rival():
    findings = ungarble.load_findings(SAVED.with_name("version-3") / "findings")
    (group,) = findings.groups
    assert (group.channels, group.hypothesis.rival[:25]) == (3, "that the image was rolled")
    assert (ungarble.repair(np.roll(ORIGINAL[:12], 9, axis=2), findings) == ORIGINAL[:12]).all()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_findings_before_version_4_have_no_rivals_and_can_be_overwritten(version, tmp_path):
    old = shutil.copytree(SAVED.with_name(f"version-{version}") / "findings", tmp_path / "old")
    findings = ungarble.load_findings(old)
    assert all(group["rivals"] == [] for group in findings.as_json()["groups"])
    assert ("Next best" in ungarble.report.to_html(findings)) == (version == 3)
    ungarble.scan(ORIGINAL[:3], out=old, overwrite=True)
    assert ungarble.load_findings(old).passed


def test_findings_of_version_4_keep_their_rivals():
    findings = ungarble.load_findings(SAVED.with_name("version-4") / "findings")
    (group,), damaged = findings.groups, ORIGINAL[:12] ^ 128
    assert (ungarble.repair(damaged, findings) == ORIGINAL[:12]).all()
    chosen = ungarble.repair(damaged, findings, rival={group.name: 1})
    assert (chosen == ungarble.transforms.Overflow(8).undo(damaged)).all()


def test_a_device_of_version_1_still_types():
    device = ungarble.devices.load_device(SAVED / "keys" / "9.npz")
    assert (device.angle, device.kernel, len(device.rivals)) == (9, "pillow-bicubic", 19)
    assert (
        np.mean((ungarble.apply(device.transform, GLYPHS) * 1.0 - TYPED["9"]) ** 2)
        == device.residual_mse
    )


def test_a_classifier_of_version_1_still_reads():
    pytest.importorskip("torch")
    classifier = ungarble.recognition.glyphs.load_classifier(SAVED / "classifier.npz")
    assert (classifier.log_chances(TYPED["9"][..., None]).argmax(axis=1) == 1).mean() > 0.9


def test_a_gallery_of_version_1_still_identifies():
    matches = ungarble.recognition.identify(list(FACES), SAVED / "gallery.npz")
    assert [match.person for match in matches.images] == ["a", "b", "c"]
    assert matches.threshold == 1.3025398269884916


def test_a_gallery_of_version_1_finds_faces_and_can_be_saved_again(tmp_path):
    ungarble.recognition.load_gallery(SAVED / "gallery.npz").save(tmp_path / "again.npz")
    asked = [np.pad(FACES[1], ((70, 20), (10, 90)), mode="edge"), *cifar()[:5]]
    matches = ungarble.recognition.identify(asked, tmp_path / "again.npz")
    assert [match.person for match in matches.images] == ["b", *[None] * 5]


def test_a_gallery_of_version_2_still_identifies():
    asked = portraits(range(4), 1, np.random.default_rng(1))
    matches = ungarble.recognition.identify(asked, SAVED.with_name("version-2") / "gallery.npz")
    assert [match.person for match in matches.images] == ["a", "b", "c", None]
    assert matches.gallery.recognised == 1


def test_every_stage_of_a_saved_pipeline_opens_as_it_was():
    saved = ungarble.load_transform(SAVED.with_name("version-3") / "stages.npz")
    stages = {stage.name: stage for stage in saved.stages}
    assert len(stages) == 28
    assert stages["resize"] == p.Scale("multiple", (8,))
    assert stages["jpeg"] == p.Jpeg(90, "4:2:2", reversed=True)
    assert stages["overlay"].added.shape == (6, 8, 1)
