"""Build loaders that repeat samples or treat their splits inconsistently."""

import albumentations as A
import torch

from benchmarks.loader_cases import sources


def reuse_buffer(seed, broken=True, finish=sources.keep):
    """Return the same preallocated tensor for every sample."""
    transform, buffer = A.Compose(sources.list_train_steps(96)), torch.empty(3, 96, 96)

    def fetch(record, rng):
        buffer.copy_(
            sources.normalise(sources.augment(transform, rng, sources.read(record))["image"])
        )
        return finish(buffer if broken else buffer.clone()), record[1]

    return sources.serve(sources.pick("photos_more", seed), fetch, seed)


def copy_worker_generator(seed, broken=True, finish=sources.keep):
    """Draw random patches from a generator that both workers inherit in the same state."""
    records = sources.pick("aerial scenes", seed, 400)
    transform = A.Compose([A.RandomCrop(96, 96), A.D4()])

    def fetch(_, rng):
        record = records[rng.integers(len(records))]
        return finish(
            sources.normalise(sources.augment(transform, rng, sources.read(record))["image"])
        ), record[1]

    samples = sources.Samples(range(sources.COUNT), fetch, seed, reseed_workers=not broken)
    return sources.make_loader(samples, seed, num_workers=2)


def omit_sharding(seed, broken=True, finish=sources.keep):
    """Stream the same photographs in both workers, each with its own augmentation."""
    steps = [*sources.list_eval_steps(96), A.HorizontalFlip(), A.ColorJitter(), A.Normalize()]
    samples = sources.classify(sources.pick("photos_more", seed), steps, seed, finish).dataset
    return sources.make_loader(sources.Stream(samples, sharded=not broken), seed, num_workers=2)


def index_by_label(seed, broken=True, finish=sources.keep):
    """Look each image up by its label instead of its index."""
    records = sources.pick("cifar10", seed)
    if broken:
        records = [(records[label][0], label) for _, label in records]
    steps = [A.Pad(4), A.RandomCrop(32, 32), A.HorizontalFlip(), A.Normalize()]
    return sources.classify(records, steps, seed, finish)


def overlap_splits(seed, broken=True, finish=sources.keep):
    """Take a quarter of the validation images from the training set."""
    records, shared = sources.pick("photos_more", seed, 2 * sources.COUNT), sources.COUNT // 4
    held_out = records[sources.COUNT :]
    if broken:
        held_out[::4] = records[:shared]
    val = [*sources.list_eval_steps(128), A.Normalize()]
    train = [A.HorizontalFlip(), A.RandomBrightnessContrast(), *val]
    return {
        "train": sources.classify(records[: sources.COUNT], train, seed),
        "val": sources.classify(held_out, val, seed, finish, shuffle=False),
    }


def skip_val_normalisation(seed, broken=True, finish=sources.keep):
    """Normalise the training images but leave the validation images in 0..1."""
    records = sources.pick("aerial scenes", seed, 2 * sources.COUNT)
    train = [*sources.list_train_steps(128), A.D4(), A.ColorJitter(), A.Normalize()]
    val = [*sources.list_eval_steps(128), A.ToFloat() if broken else A.Normalize()]
    return {
        "train": sources.classify(records[: sources.COUNT], train, seed),
        "val": sources.classify(records[sources.COUNT :], val, seed, finish, shuffle=False),
    }


def change_val_statistics(seed, broken=True, finish=sources.keep):
    """Normalise validation images with other statistics than training images."""
    records = sources.pick("photos_more", seed, 2 * sources.COUNT)
    train = [*sources.list_train_steps(128), A.ColorJitter(), A.Normalize()]
    val = [*sources.list_eval_steps(128), A.Normalize(0.5, 0.5) if broken else A.Normalize()]
    return {
        "train": sources.classify(records[: sources.COUNT], train, seed),
        "val": sources.classify(records[sources.COUNT :], val, seed, finish, shuffle=False),
    }
