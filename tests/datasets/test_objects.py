"""In Python, images come back as the kind of thing that they were given as."""

from collections import namedtuple

import numpy as np
import pytest
from PIL import Image

import ungarble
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
