"""`check` on PyTorch's loaders: their indices, their workers, and fixes for tensors."""

import numpy as np
import pytest

import ungarble
from tests.diagnosis.test_check import IMAGES, fail, normalise, prepare, read_fix

torch = pytest.importorskip("torch")
data = torch.utils.data
pytestmark = pytest.mark.slow


def to_tensor(x):
    return torch.tensor(np.float32(x)).permute(2, 0, 1)


def load(dataset, **options):
    return data.DataLoader(dataset, 8, generator=torch.Generator().manual_seed(0), **options)


class Jittered(data.Dataset):
    def __init__(self, reseeds):
        self.rng, self.reseeds = np.random.default_rng(0), reseeds

    def __len__(self):
        return len(IMAGES)

    def __getitem__(self, index):
        if self.reseeds and (worker := data.get_worker_info()):
            self.rng, self.reseeds = np.random.default_rng(worker.seed), False
        return to_tensor(prepare(np.rint(IMAGES[index] * self.rng.uniform(0.6, 1))))


class Streamed(data.IterableDataset):
    def __init__(self, is_sharded):
        self.is_sharded = is_sharded

    def __iter__(self):
        own = IMAGES[data.get_worker_info().id :: 2] if self.is_sharded else IMAGES
        return (to_tensor(prepare(x)) for x in own)


def test_a_shuffled_sample_is_named_by_its_index():
    items = [to_tensor(normalise(x) if k == 17 else prepare(x)) for k, x in enumerate(IMAGES)]
    assert "1 sample, such as dataset[17]" in fail(load(items, shuffle=True))[1]


def test_a_limit_counts_samples_and_not_their_masks():
    items = [(to_tensor(prepare(x)), torch.zeros(32, 32).long()) for x in IMAGES]
    assert ungarble.check(load(items), limit=24).notes[0].startswith("24 samples")


def test_sampling_with_replacement_passes():
    sampler = data.WeightedRandomSampler([1] * 10, 80, generator=torch.Generator().manual_seed(0))
    assert ungarble.check(load([to_tensor(prepare(x)) for x in IMAGES], sampler=sampler)).passed


@pytest.mark.parametrize(
    ("kind", "fault", "words"),
    [(Jittered, "shared-seed", "share a random seed"), (Streamed, "repeats", "Every worker")],
)
def test_workers_must_differ(kind, fault, words):
    assert ungarble.check(load(kind(True), num_workers=2)).passed
    faults, message = fail(load(kind(False), num_workers=2))
    assert faults == [fault] and words in message


@pytest.mark.parametrize("convert", [torch.tensor, np.array])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: normalise(prepare(x)).transpose(2, 0, 1),
        lambda x: prepare(x).reshape(3, 32, 32),
        lambda x: prepare(np.concatenate([x[::2], x[1::2]])).transpose(2, 0, 1),
    ],
)
def test_a_fix_runs_on_the_type_that_the_data_set_returns(convert, spoil):
    items = [convert(spoil(x)) for x in IMAGES]
    fixed = [*map(read_fix(fail(load(items))[1]), items)]
    assert type(fixed[0]) is type(items[0])
    assert np.allclose(np.stack(fixed), prepare(IMAGES).transpose(0, 3, 1, 2), atol=1e-4)
    assert ungarble.check(load(fixed)).passed
