"""Generators, loaders and Hugging Face's data sets, and the check of one line."""

import itertools

import numpy as np
import pytest
from einops import rearrange
from PIL import Image

import ungarble
from tests.datasets.containers import encoded
from tests.planted import same
from tests.real import cifar
from tests.tensors import normalised

ORIGINAL = cifar()[:12]
DAMAGED = ORIGINAL ^ 0x80
PLANAR = normalised(ORIGINAL)
VIEWED = PLANAR.transpose(0, 2, 3, 1).reshape(PLANAR.shape)


def test_a_generator_is_read_once_and_repaired_from_that():
    stream = ({"image": x, "label": k} for k, x in enumerate(DAMAGED))
    repaired = ungarble.repair(stream, ungarble.scan(stream))
    assert same(np.array([item["image"] for item in repaired]), ORIGINAL)
    assert [item["label"] for item in repaired] == list(range(12))


def test_a_stream_may_fill_one_buffer_again_and_again():
    def stream(buffer):
        for buffer[:] in DAMAGED:
            yield buffer

    assert same(np.array(ungarble.repair(stream(np.empty_like(DAMAGED[0])))), ORIGINAL)


def test_an_endless_stream_is_read_up_to_a_limit(monkeypatch):
    findings = ungarble.check(itertools.cycle(cifar()), limit=30)
    assert (findings.examined, "`limit`" in findings.unchecked[-1]) == (30, True)
    assert "`limit`" not in ungarble.scan(iter(ORIGINAL), limit=12).unchecked[-1]
    assert len(ungarble.repair(itertools.cycle(DAMAGED), limit=15)) == 15
    monkeypatch.setattr("ungarble.datasets.streams.MOST_BYTES", 5 * ORIGINAL[0].nbytes)
    assert ungarble.scan(itertools.cycle(ORIGINAL)).examined == 5
    with pytest.raises(ungarble.InputError, match="too long to copy"):
        ungarble.repair(itertools.cycle(DAMAGED))


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        (iter([]), "no images in this list_iterator"),
        ((ORIGINAL[k] for k in (0, 99)), "failed at item 1: IndexError"),
    ],
)
def test_a_stream_that_gives_nothing_or_fails_says_so(stream, message):
    with pytest.raises(ungarble.InputError, match=message):
        ungarble.scan(stream)


@pytest.mark.slow
def test_a_failed_check_says_what_is_wrong_and_shows_the_fix():
    torch = pytest.importorskip("torch")

    def loader(images):
        pairs = torch.utils.data.TensorDataset(torch.tensor(images), torch.arange(12))
        return torch.utils.data.DataLoader(pairs, batch_size=5, shuffle=True)

    torch.manual_seed(0)
    assert ungarble.check(loader(PLANAR)).examined == 12
    with pytest.raises(AssertionError, match=r"12 of 12(?s:.*)where `permute`") as failure:
        ungarble.check(loader(VIEWED))
    fix = str(failure.value).partition("Fix: x = ")[2].splitlines()[0]
    assert same(
        eval(fix, {"x": torch.tensor(VIEWED[0]), "rearrange": rearrange}).numpy(), PLANAR[0]
    )


def test_batches_that_were_mixed_up_one_by_one_make_one_group():
    torch = pytest.importorskip("torch")
    grey = np.ascontiguousarray(ORIGINAL[:, :24, :, 1])

    def collate(images):
        return torch.tensor(np.dstack(images)).reshape(-1, 24, 32)

    loader = torch.utils.data.DataLoader(list(grey), batch_size=7, collate_fn=collate)
    (group,) = (findings := ungarble.scan(loader)).groups
    assert group.code == "rearrange(x.reshape(24, 32, -1), 'h w n -> n h w')"
    assert same(torch.cat(ungarble.repair(loader, findings)).numpy(), grey)


def test_a_check_fails_for_what_could_not_be_read():
    with pytest.raises(AssertionError, match=r"1 could not be examined: the file is cut short"):
        ungarble.check([encoded(ORIGINAL[0]), encoded(ORIGINAL[1])[:200]])


def test_many_channels_may_come_first():
    bands = np.moveaxis(ORIGINAL[..., [0, 1, 2] * 4], 3, 1)
    assert same(np.array(ungarble.apply("flip", iter(bands))), bands[:, :, ::-1])


def test_streamed_splits_are_a_source():
    class IterableDataset:
        """As Hugging Face's, it has a `__getitem__` for its columns."""

        def __getitem__(self, column):
            raise KeyError(column)

        def __iter__(self):
            return ({"image": Image.fromarray(x)} for x in itertools.cycle(DAMAGED))

    findings = ungarble.scan({"train": IterableDataset(), "test": IterableDataset()}, limit=6)
    assert (findings.names[5:7], findings.tally.damaged) == (["train/5", "test/0"], 12)


@pytest.mark.parametrize("kind", ["stream", "file"])
def test_a_folder_that_hugging_face_saved_is_repaired(kind, tmp_path):
    pa = pytest.importorskip("pyarrow")
    rows = [{"image": {"bytes": encoded(x), "path": None}, "label": 3} for x in DAMAGED]
    table = pa.Table.from_pylist(rows).replace_schema_metadata({"huggingface": "{}"})
    (folder := tmp_path / "saved" / "train").mkdir(parents=True)
    (folder / "state.json").write_text("{}")
    with getattr(pa.ipc, f"new_{kind}")(str(folder / "data-0-of-1.arrow"), table.schema) as file:
        file.write_table(table, max_chunksize=5)
    result = ungarble.repair(folder.parent, out=tmp_path / "out")
    copy = getattr(pa.ipc, f"open_{kind}")(result.out / "train" / "data-0-of-1.arrow").read_all()
    assert (copy.schema.metadata, copy["label"]) == (table.schema.metadata, table["label"])
    assert same(np.array(ungarble.repair(result.out)), ORIGINAL)


def test_a_loader_that_lists_its_images_has_not_stacked_them():
    torch = pytest.importorskip("torch")
    items = [(torch.tensor(x), {"boxes": torch.ones(3, 4)}) for x in PLANAR]
    loader = torch.utils.data.DataLoader(items, 3, collate_fn=lambda b: tuple(zip(*b, strict=True)))
    assert ungarble.check(loader).examined == 12


def test_a_limit_holds_for_a_data_set_and_is_refused_for_an_array():
    assert ungarble.scan([*ORIGINAL], limit=4).examined == 4
    with pytest.raises(ungarble.InputError, match="read whole"):
        ungarble.scan(ORIGINAL, limit=4)
