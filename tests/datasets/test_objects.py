"""In Python, images come back as the kind of thing that they were given as."""

import io
from collections import namedtuple

import numpy as np
import pytest
from PIL import Image

import ungarble
from tests.datasets.containers import encoded
from tests.files import read_image
from tests.planted import same
from tests.real import cifar

ORIGINAL = cifar()[:12]
DAMAGED = ORIGINAL ^ 0x80
Sample = namedtuple("Sample", "label image")


class DataSet:
    """No sequence of Python's, as those of PyTorch are not."""

    def __init__(self, item):
        self.item = item

    def __len__(self):
        return len(DAMAGED)

    def __getitem__(self, index):
        if index == 5:
            raise OSError("the disk failed")
        return self.item(Image.fromarray(DAMAGED[index]), index)


@pytest.mark.parametrize(
    ("item", "key"),
    [
        (lambda image, label: (image, label), 0),
        (lambda image, label: Sample(label, image), 1),
        (lambda image, label: {"label": label, "image": image}, "image"),
    ],
)
def test_any_indexable_data_set_is_a_source(item, key):
    findings = ungarble.scan(DataSet(item))
    assert [(each.name, each.reason) for each in findings.skipped] == [("5", "the disk failed")]
    repaired = ungarble.repair(DataSet(item), findings)
    assert repaired[5] is None
    assert same(np.asarray(repaired[7][key]), ORIGINAL[7])
    assert repaired[7] == item(repaired[7][key], 7)
    assert type(repaired[7]) is type(item(None, 7))


def test_tensors_stay_tensors():
    torch = pytest.importorskip("torch")
    planar = torch.tensor(DAMAGED).permute(0, 3, 1, 2)
    assert torch.equal(ungarble.repair(planar), torch.tensor(ORIGINAL).permute(0, 3, 1, 2))
    assert same(planar.permute(0, 2, 3, 1).numpy(), DAMAGED)
    pairs = torch.utils.data.TensorDataset(planar, torch.arange(12))
    image, label = ungarble.repair(pairs)[3]
    assert (same(image.permute(1, 2, 0).numpy(), ORIGINAL[3]), label) == (True, 3)
    brief = (planar / 255).bfloat16().requires_grad_()
    assert torch.equal(ungarble.apply("flip", brief), brief.flip(2))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F", "I;16"])
def test_a_pillow_image_keeps_its_mode(mode):
    image = Image.fromarray(ORIGINAL[0]).convert("L" if mode == "I;16" else "RGB").convert(mode)
    image.info["note"] = "kept"
    flipped = ungarble.apply("flip", image)
    assert (flipped.mode, flipped.info["note"]) == (mode, "kept")
    assert same(np.asarray(flipped), np.asarray(image)[::-1])


def test_a_mapped_file_is_an_input_too(tmp_path):
    np.save(path := tmp_path / "in.npy", DAMAGED)
    with pytest.raises(ungarble.InputError, match="is the input"):
        ungarble.repair(np.load(path, mmap_mode="r+"), out=path, overwrite=True)
    assert same(ungarble.repair(np.load(path, mmap_mode="r+")), ORIGINAL)
    assert same(np.load(path), DAMAGED)


BOXES = np.arange(40.0).reshape(10, 4)


def test_every_image_of_an_item_has_a_name_and_no_annotation_has():
    items = [
        {
            "boxes": BOXES,
            "left": Image.fromarray(clean),
            "views": [damaged, encoded(damaged)],
            "target": {"keypoints": np.ones((10, 17, 3), "u1"), "labels": np.eye(32, 40)},
        }
        for clean, damaged in zip(ORIGINAL, DAMAGED, strict=True)
    ]
    findings = ungarble.scan(items)
    assert findings.names[:4] == ["0/left", "0/views/0", "0/views/1", "1/left"]
    assert [each.name for each in findings.skipped] == [
        *("*/boxes", "*/target/keypoints", "*/target/labels")
    ]
    views = ungarble.repair(items, findings)[4]["views"]
    assert same(np.stack([views[0], read_image(io.BytesIO(views[1]))]), ORIGINAL[[4, 4]])


@pytest.mark.parametrize("other", [BOXES, BOXES.tolist(), np.ones((10, 17, 3)), np.eye(12, 10)])
def test_apply_leaves_what_is_no_image_as_it_is(other):
    items = [(other, image) for image in ORIGINAL]
    for item in ungarble.apply("mirror", items, annotations="stay")[:1]:
        assert (item[0] is other, same(item[1], ORIGINAL[0, :, ::-1])) == (True, True)


def test_a_dict_of_splits_is_a_source():
    splits = {"train": DataSet(lambda x, k: {"image": x, "label": k}), "test": [(DAMAGED[0], 1)]}
    findings = ungarble.scan(splits)
    assert (findings.names[11:], findings.examined) == (["train/11", "test/0"], 12)
    repaired = ungarble.repair(splits, findings)
    assert same(np.asarray(repaired["train"][3]["image"]), ORIGINAL[3])
    assert same(repaired["test"][0][0], ORIGINAL[0])


@pytest.mark.parametrize("images", [DAMAGED.transpose(0, 3, 1, 2), DAMAGED[..., 1]])
@pytest.mark.parametrize(
    ("batch", "key"),
    [
        (lambda x: [x, np.arange(12), np.eye(12, 10)], 0),
        (lambda x: {"boxes": np.ones((12, 9, 4)), "x": x, "y": np.arange(12)}, "x"),
    ],
)
def test_a_batch_of_a_loader_is_a_source(images, batch, key):
    given = batch(images)
    assert ungarble.scan(given).names == [f"{key}/{k}" for k in range(12)]
    assert ungarble.scan([given, given]).examined == 24
    flipped = ungarble.apply("flip", given, annotations="stay")
    assert same(flipped[key], images[..., ::-1, :])
    keys = range(3) if key == 0 else given
    assert [k for k in keys if flipped[k] is not given[k]] == [key]


def test_an_image_may_be_lists_of_numbers():
    assert ungarble.scan([image.tolist() for image in ORIGINAL[:2]]).examined == 2


def test_grey_batches_are_known_by_their_labels_and_by_the_batches_before():
    grey = ORIGINAL[..., 1]
    batches = [(grey[:9], np.eye(9, 10)), (grey[9:], np.eye(3, 10))]
    assert same(np.concatenate([x for x, _ in ungarble.apply("flip", batches)]), grey[:, ::-1])


def test_a_detection_batch_is_a_source():
    batch = tuple(zip(*[(image, {"boxes": BOXES}) for image in ORIGINAL], strict=True))
    assert ungarble.scan(batch).tally == (12, 0, 0, 0, 0)


def test_what_is_not_read_fails_a_scan():
    assert ungarble.scan({"train": ORIGINAL, "test": iter(DAMAGED)}).tally == (12, 0, 0, 0, 1)
    pairs = [
        {"left": encoded(x), "right": encoded(x) if k else b"404"} for k, x in enumerate(ORIGINAL)
    ]
    assert [each.name for each in ungarble.scan(pairs).unread] == ["0/right"]


@pytest.mark.parametrize("key", ["labeled_image", "viewpoint_1", "class_image", "label"])
def test_a_key_alone_does_not_hide_an_image(key):
    assert ungarble.scan([{"image": ORIGINAL[0], key: ORIGINAL[1]}]).examined == 2
    assert ungarble.scan([{key: ORIGINAL[1]}]).examined == 1


def test_a_change_of_channels_passes_over_a_mask():
    ((image, mask),) = ungarble.apply("bgr", [(ORIGINAL[0], ORIGINAL[1, ..., 0])])
    assert (same(image, ORIGINAL[0, ..., ::-1]), same(mask, ORIGINAL[1, ..., 0])) == (True, True)
