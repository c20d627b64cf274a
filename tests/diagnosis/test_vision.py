"""Turns and false colours, seen by the real backbone."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage import data

import ungarble
from tests.files import write_folder
from tests.looks import mosaic, names, struck
from tests.planted import scramble
from tests.real import bundled, cifar, snapshots
from ungarble.diagnosis.evidence.vision import loading
from ungarble.diagnosis.runs import backbone, chain
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS

torch = pytest.importorskip("torch", reason="the vision extra is not installed")
hub = pytest.importorskip("huggingface_hub", reason="the vision extra is not installed")

ASTRONAUT = np.asarray(Image.fromarray(data.astronaut()).resize((256, 240), Image.BICUBIC))


@pytest.fixture(autouse=True)
def _backbone(monkeypatch):
    monkeypatch.delenv(loading.SETTING)
    if not loading.Vision().backbone:
        pytest.skip("the backbone cannot be downloaded")


def in_subfolders(folder, images, size=50):
    return write_folder(folder, {f"part{i // size}/{i}": x for i, x in enumerate(images)})


@pytest.mark.parametrize("name", ["BGR", "negative", "upside down", "turned right"])
def test_a_whole_set_is_suspected_and_changed_only_if_accepted(name):
    damaged = np.array(struck(name, cifar()[:100]))
    findings = ungarble.scan(damaged)
    (group,) = findings.groups
    assert (names(name, group), group.repair, group.count) == (True, "suspected", 100)
    assert (findings.vision, findings.unchecked) == (loading.NAME, ())
    assert (ungarble.repair(damaged, findings) == damaged).all()
    assert (ungarble.repair(damaged, findings, accept=group.name) == cifar()[:100]).all()


@pytest.mark.parametrize("name", ["U for V", "Bayer phase"])
def test_false_colours_are_named_and_mended(name):
    damaged = np.array(struck(name, snapshots()))
    findings = ungarble.scan(damaged)
    (group,) = findings.groups
    assert (names(name, group), group.repair) == (True, "suspected")
    repaired = ungarble.repair(damaged, findings, accept=group.name)
    assert np.abs(repaired * 1.0 - snapshots()).mean() < 5


@pytest.mark.parametrize(
    ("name", "others"), [("BGR", 0), ("negative", 0), ("upside down", 3), ("turned left", 3)]
)
def test_one_photograph_is_suspected_alone_or_among_a_few(name, others):
    (group,) = ungarble.scan([*struck(name, [ASTRONAUT]), *snapshots()[2:][:others]]).groups
    assert (names(name, group), group.repair, group.indices.tolist()) == (True, "suspected", [0])


@pytest.mark.parametrize("name", ["BGR", "upside down", "turned left"])
def test_a_small_subfolder_is_repaired_where_the_comparison_agrees(name, tmp_path):
    damaged = cifar()[:600].copy()
    damaged[200:250] = struck(name, damaged[200:250])
    findings = ungarble.scan(in_subfolders(tmp_path, damaged))
    group = findings.groups[0]
    assert (names(name, group), group.caveat) == (True, "")
    assert set(range(200, 250)) >= {*group.indices} and group.count >= 48


def test_clean_images_inside_a_damaged_subfolder_are_not_changed(tmp_path):
    damaged = cifar()[:400].copy()
    hit = [k for k in range(200, 300) if k % 4]
    damaged[hit] = struck("upside down", damaged[hit])
    findings = ungarble.scan(in_subfolders(tmp_path, damaged, 100))
    changed = (np.array(ungarble.repair(tmp_path, findings)) != damaged).any(axis=(1, 2, 3))
    assert findings.groups
    assert not np.delete(changed, hit).any()


@pytest.mark.parametrize("start", [200, 222])
def test_a_subfolder_in_bgr_is_told_from_its_neighbour_with_u_for_v(start, tmp_path):
    original = cifar()[start : start + 22]
    folders = {
        "a": cifar()[:22],
        "b": struck("BGR", original),
        "c": struck("U for V", cifar()[22:132]),
    }
    write_folder(tmp_path, {f"{k}/{i}": x for k in folders for i, x in enumerate(folders[k])})
    findings = ungarble.scan(tmp_path)
    found = {group.fault: group.indices.tolist() for group in findings.groups}
    assert found == {"channel-order": [*range(22, 44)], "chroma-swap": [*range(44, 154)]}
    repaired = ungarble.repair(tmp_path, findings, accept="channel-order-1")
    assert (np.array(repaired[22:44]) == original).all()


@pytest.mark.parametrize("name", ["BGR", "U for V"])
def test_bgr_and_u_for_v_are_rivals_where_they_are_close(name):
    (group,) = ungarble.scan(struck(name, cifar()[10:14])).groups
    (rival,) = group.rivals
    assert {group.transform.name, rival.transform.name} == {"bgr", "u-for-v"}
    assert "fits nearly as well" in group.summary


def test_one_camera_of_each_item_is_found():
    items = [{"top": a, "wrist": b[..., ::-1]} for a, b in cifar()[:80].reshape(40, 2, 32, 32, 3)]
    findings = ungarble.scan(items)
    found = {findings.names[k] for group in findings.groups for k in group.indices}
    assert found == {name for name in findings.names if "wrist" in name}


def test_a_negative_that_is_also_bgr_is_not_exact():
    (group,) = ungarble.scan(255 - cifar()[:60, ..., ::-1]).groups
    assert (group.fault, "still look false" in group.hypothesis.doubt) == ("negative", True)


def test_a_reference_says_how_the_images_are_meant():
    bgr = cifar()[..., ::-1]
    assert ungarble.scan(bgr[:60], reference=bgr[60:70]).groups == ()
    (group,) = ungarble.scan(bgr[:12], reference=cifar()[100:]).groups
    assert (names("BGR", group), group.caveat) == (True, "")


def crops(image, side=96):
    corners = np.random.default_rng(0).integers(0, np.array(image.shape[:2]) - side, (40, 2))
    return np.array([image[y : y + side, x : x + side] for y, x in corners])


NO_VIEW = {
    "digits": lambda: bundled("mnist")[:60],
    "clothes": lambda: bundled("fashion")[:60],
    "gravel": lambda: crops(data.gravel()),
    "tissue": lambda: crops(data.immunohistochemistry()),
    "galaxies": lambda: crops(data.hubble_deep_field()),
}


@pytest.mark.parametrize("kind", NO_VIEW)
def test_it_says_so_where_it_has_no_view(kind):
    images = NO_VIEW[kind]()
    for shown in (images, 255 - images[:, ::-1], images[..., ::-1]):
        findings = ungarble.scan(shown)
        assert not [group for group in findings.groups if group.transform]
        assert "do not look like pictures" in findings.unchecked[0]


def test_normalised_floats_are_seen_as_pictures():
    def normalised(images):
        return ((images / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).astype("f4")

    assert ungarble.scan(normalised(cifar()[:60])).groups == ()
    assert names("BGR", *ungarble.scan(normalised(cifar()[:60, ..., ::-1])).groups)


def test_near_copies_count_as_one_image():
    from ungarble.diagnosis.evidence.vision.observer import Observer
    from ungarble.diagnosis.evidence.vision.views import portrait

    def odds(images):
        vision = loading.open_vision(True)
        observer = Observer(vision, lambda ks: ((k, portrait(images[k])) for k in ks))
        observer.look(range(len(images)))
        return -observer.pool(range(len(images)))[2, 0]

    frames = [ASTRONAUT[k:, 2 * k :] for k in range(12)]
    assert 0 < odds(frames) < 1.5 * odds(frames[:1])


def test_a_turn_that_an_exif_tag_undoes_is_none(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(ASTRONAUT)).save(tmp_path / "tagged.jpg", exif=exif)
    Image.fromarray(ASTRONAUT).save(tmp_path / "twice.jpg", exif=exif)
    findings = ungarble.scan(tmp_path)
    (group,) = findings.groups
    assert (group.fault, group.repair, findings.names[group.indices[0]]) == (
        "exif",
        "none",
        "twice.jpg",
    )


def test_a_shuffle_comes_back_upright_with_only_the_mirror_open():
    damaged = scramble(cifar()[:200], 3)
    findings = ungarble.scan(damaged)
    assert findings.groups[0].hypothesis.open == ("mirror",)
    repaired = ungarble.repair(damaged, findings)
    assert any((each == cifar()[:200]).mean() > 0.99 for each in (repaired, repaired[:, :, ::-1]))


@pytest.mark.parametrize("name", ["nv12", "nv21", "rgb24", "bgr24", "bayer_rggb8", "bayer_bggr8"])
def test_the_colours_of_a_raw_buffer_are_picked(name, tmp_path):
    picture = ASTRONAUT
    if name.startswith("bayer"):
        picture = mosaic(picture[..., :: 1 if "rggb" in name else -1])[..., None]
    Raw.of(FORMATS[name], *picture.shape[:2]).apply(picture[None]).tofile(tmp_path / "dump.bin")
    (group,) = ungarble.scan(tmp_path / "dump.bin", raw=True).groups
    assert group.transform.pixel_format == name
    assert f"--pixel-format {name})" not in group.summary


def test_the_command_records_the_backbone_and_can_go_without(run, tmp_path):
    write_folder(tmp_path / "set", cifar()[:40, ..., ::-1])
    assert "--accept channel-order-1" in run("scan", "set", "-o", "found", status=1)
    assert ungarble.load_findings("found").vision == loading.NAME
    without = run("scan", "set", "--no-vision", "--json")
    assert (without["vision"], "were not checked" in without["unchecked"][0]) == (None, True)


def test_a_folder_must_hold_the_very_backbone(tmp_path):
    from safetensors.torch import save_file

    damaged = cifar()[:40, ..., ::-1]
    with pytest.raises(ungarble.InputError, match=r"there is no model\.safetensors"):
        ungarble.scan(damaged, vision=tmp_path)
    (tmp_path / loading.FILE).write_bytes(b"cut short")
    with pytest.raises(ungarble.InputError, match="cannot be read"):
        ungarble.scan(damaged, vision=tmp_path)
    save_file({"weight": torch.zeros(3)}, tmp_path / loading.FILE)
    with pytest.raises(ungarble.InputError, match="does not hold the weights"):
        ungarble.scan(damaged, vision=tmp_path)
    shutil.copy(loading._from_hub(), tmp_path)
    seed = torch.get_rng_state()
    assert names("BGR", *ungarble.scan(damaged, vision=tmp_path).groups)
    assert torch.equal(seed, torch.get_rng_state())


def test_offline_all_else_works(tmp_path):
    write_folder(tmp_path / "set", cifar()[:10])
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "ungarble", "scan", str(tmp_path / "set")]
    result = subprocess.run(command, env=offline, capture_output=True, text=True, check=True)
    assert ("go online" in result.stdout, result.stderr) == (True, "")
    assert subprocess.run([*command, "--vision"], env=offline, capture_output=True).returncode == 2


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Empty the hub's cache, and give a function that puts the true or other weights into it."""
    true, folder = loading._from_hub(), tmp_path / "models--facebook--dinov2-small"
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))

    def put(commit, *, right=True, main=False):
        (file := folder / "snapshots" / commit / loading.FILE).parent.mkdir(parents=True)
        if right:
            file.symlink_to(true)
        else:
            pytest.importorskip("safetensors.torch").save_file({"weight": torch.zeros(3)}, file)
        if main:
            (folder / "refs").mkdir()
            (folder / "refs" / "main").write_text(commit)
        return file

    return put


def test_the_pinned_revision_is_downloaded_once_whatever_main_holds(cache, monkeypatch, caplog):
    cache("0" * 40, right=False, main=True)
    asked = []
    monkeypatch.setattr(hub, "is_offline_mode", lambda: False)
    monkeypatch.setattr(hub, "get_hf_file_metadata", asked.append)
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, revision: cache(revision))
    assert all(loading.open_vision(None).backbone for _ in range(2))
    assert [url.split("/")[-2] for url in asked] == [loading.REVISION]
    assert caplog.messages == [loading.DOWNLOADING]


@pytest.mark.parametrize("commit", [loading.REVISION, "0" * 40])
def test_weights_that_were_cached_from_main_serve_offline(cache, monkeypatch, commit):
    file = cache(commit, main=True)
    monkeypatch.setattr(hub, "is_offline_mode", lambda: True)
    assert loading._from_hub() == file


def test_other_weights_at_main_do_not_stop_a_scan(cache, monkeypatch):
    cache("0" * 40, right=False, main=True)
    monkeypatch.setattr(hub, "is_offline_mode", lambda: True)
    assert "go online" in ungarble.scan(cifar()[:10]).unchecked[0]


def test_the_backbone_is_not_loaded_where_it_has_nothing_to_judge():
    code = (
        "import sys, ungarble; from ungarble.demo.garbled import cifar;"
        "found = ungarble.scan(cifar()[:30, :12, :12]);"
        "print(found.vision, 'torch' in sys.modules, 'no view' in found.unchecked[0])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.split() == ["None", "False", "True"]


def test_unseen_subfolders_are_counted_beside_one_that_is_found(tmp_path, monkeypatch):
    for name, value in {"MOST_PARTS": 2, "SPREAD": 2, "CELLS": 1}.items():
        monkeypatch.setattr(backbone, name, value)
    monkeypatch.setattr(chain, "FURTHER", 0)
    damaged = cifar()[:400].copy()
    damaged[100:120] = struck("negative", damaged[100:120])
    findings = ungarble.scan(in_subfolders(tmp_path, damaged, 20))
    assert names("negative", findings.groups[0])
    assert "The backbone saw no image of" in findings.unchecked[0]
