"""A repaired Hugging Face data set serves the repaired rows, as the library itself reads it."""

import json
import shutil

import numpy as np
import pytest

import ungarble
from tests.datasets.containers import encoded
from tests.files import snapshot, write_folder
from tests.planted import same
from tests.real import cifar

datasets = pytest.importorskip("datasets")
pytestmark = pytest.mark.slow
ORIGINAL = cifar()[:12]
DAMAGED = ORIGINAL ^ 0x80


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)


def of_files(files):
    cells = [{"bytes": data, "path": None} for data in files]
    return datasets.Dataset.from_dict({"image": cells}).cast_column("image", datasets.Image())


def of_images(images):
    return of_files(map(encoded, images))


def add_pixels(row):
    return {"pixels": np.asarray(row["image"]).ravel()}


def mapped(data_set, **options):
    rows = data_set.map(add_pixels, **options)
    return np.array([row["pixels"] for row in rows], "u1").reshape(-1, 32, 32, 3)


@pytest.mark.parametrize("options", [{}, {"num_proc": 2}, {"new_fingerprint": "mine"}])
def test_a_saved_folder_maps_the_repaired_rows(tmp_path, options):
    of_images(DAMAGED).save_to_disk(tmp_path / "in", num_shards=2)
    assert same(mapped(old := datasets.load_from_disk(tmp_path / "in"), **options), DAMAGED)
    before = snapshot(tmp_path / "in")
    result = ungarble.repair(tmp_path / "in", out=tmp_path / "out")
    lacking = set(before) - set(snapshot(result.out))
    assert lacking == {each.name for each in result.findings.skipped if "cached" in each.reason}
    assert (result.changed, result.missing, snapshot(tmp_path / "in")) == (12, (), before)
    assert same(mapped(new := datasets.load_from_disk(result.out), **options), ORIGINAL)
    assert new._fingerprint != old._fingerprint
    assert same(np.array(ungarble.repair(tmp_path / "in")), ORIGINAL)


def test_only_the_changed_split_loses_its_cache_and_fingerprint(tmp_path):
    splits = {"train": of_images(DAMAGED), "test": of_images(cifar()[12:24])}
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "in")
    for split in datasets.load_from_disk(tmp_path / "in").values():
        mapped(split)
    out = ungarble.repair(tmp_path / "in", out=tmp_path / "out").out
    assert snapshot(out / "test") == snapshot(tmp_path / "in" / "test")
    assert same(mapped(datasets.load_from_disk(out)["train"]), ORIGINAL)


def test_different_changes_get_different_fingerprints(tmp_path):
    of_images(ORIGINAL).save_to_disk(tmp_path / "in")
    faults = enumerate(["bgr", "flip", "bgr"])
    outs = [
        ungarble.apply(fault, tmp_path / "in", out=tmp_path / str(k)).out for k, fault in faults
    ]
    first, second, third = (json.loads((out / "state.json").read_text()) for out in outs)
    assert first == third != second


def test_a_cache_folder_maps_the_repaired_rows(tmp_path):
    of_images(DAMAGED).to_parquet(tmp_path / "rows.parquet")

    def load():
        files, cache = str(tmp_path / "rows.parquet"), str(tmp_path / "cache")
        return datasets.load_dataset("parquet", data_files=files, cache_dir=cache, split="train")

    assert same(mapped(load()), DAMAGED)
    ungarble.repair(tmp_path / "cache", out=tmp_path / "out")
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "out").rename(tmp_path / "cache")
    assert same(mapped(load()), ORIGINAL)


def test_a_lone_arrow_file_loses_the_fingerprint_in_its_schema(tmp_path):
    of_images(DAMAGED).map(lambda _: {"n": 1}, cache_file_name=str(tmp_path / "in.arrow"))
    assert same(mapped(datasets.Dataset.from_file(str(tmp_path / "in.arrow"))), DAMAGED)
    ungarble.repair(tmp_path / "in.arrow", out=tmp_path / "out.arrow")
    assert same(mapped(datasets.Dataset.from_file(str(tmp_path / "out.arrow"))), ORIGINAL)


def test_a_result_in_memory_maps_the_repaired_rows(tmp_path):
    datasets.DatasetDict({"train": of_images(DAMAGED)}).save_to_disk(tmp_path / "in")
    splits = datasets.load_from_disk(tmp_path / "in")
    assert same(mapped(splits["train"]), DAMAGED)
    for rows in (ungarble.repair(splits)["train"], ungarble.repair(splits["train"])):
        assert same(mapped(datasets.Dataset.from_list(rows)), ORIGINAL)


def test_files_that_only_have_such_names_are_kept(tmp_path):
    folder = write_folder(tmp_path / "in", DAMAGED)
    of_images(DAMAGED).map(lambda _: {"n": 1}, cache_file_name=str(folder / "rows.arrow"))
    shutil.copy(folder / "rows.arrow", folder / "cache-photos.arrow")
    (folder / "state.json").write_text("[1]")
    result = ungarble.repair(folder, out=tmp_path / "out")
    assert (result.changed, list(snapshot(result.out))) == (36, list(snapshot(folder)))
    assert (result.out / "state.json").read_text() == "[1]"


@pytest.mark.parametrize("form", [None, "numpy"])
def test_a_corrupt_jpeg_that_the_library_decodes_is_found(form):
    files = [encoded(image, "JPEG", quality=95) for image in ORIGINAL[:4]]
    files[0] = files[0][:-200] + b"\xff\xd9"
    (unread,) = ungarble.scan(of_files(files).select([3, 2, 1, 0]).with_format(form)).unread
    assert (unread.name, "corrupt or missing" in unread.reason) == ("3", True)


def test_the_objects_of_a_mapped_folder_move_with_their_images(tmp_path):
    objects = [{"bbox": [[20.0, 2.0, 8.0, 4.0]], "category": [k]} for k in range(12)]
    of_images(ORIGINAL).add_column("objects", objects).save_to_disk(tmp_path / "in")
    mapped(datasets.load_from_disk(tmp_path / "in"))
    out = ungarble.apply("flip", tmp_path / "in", out=tmp_path / "out", annotations="move").out
    new = datasets.load_from_disk(out)
    assert same(mapped(new), ORIGINAL[:, ::-1])
    assert [row["objects"] for row in new] == [x | {"bbox": [[20, 26, 8, 4]]} for x in objects]
