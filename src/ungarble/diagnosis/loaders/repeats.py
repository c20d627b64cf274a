"""Samples that a loader gives more than once, and the likely reason."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from ungarble._core import Array, counted
from ungarble._scipy import ndimage
from ungarble.datasets.items import is_array, leaves
from ungarble.datasets.objects import to_array
from ungarble.datasets.torch_loaders import copy_with_batches, draws_by_index, identify_item
from ungarble.diagnosis.loaders.observations import Observation, propose
from ungarble.diagnosis.loaders.pictures import Column, Picture

FEWEST = 8  # samples that must agree before repeats are given a cause
MOST_COMPARED = 1024  # pictures of a column that are compared by their thumbnails too
ALIKE = 0.995  # the correlation of fine detail between copies, after a flip or a change of tone
OVERLAPPING = 0.8  # the correlation of a thumbnail with the nearest, among crops of one picture
REDRAWN, BY_CHANCE = 32, 0.4  # samples, and the share of others that are nearer than one's own
PROBED, ROUNDS = 8, 4  # samples that each worker is asked for, and how often

ONE_SAMPLE = "they are all one picture: see whether __getitem__ uses its index"
ONE_BUFFER = "each batch holds one picture many times: return a copy of any array that is reused"
WHOLE_SET = (
    "every worker yields the same samples: give each its own share by "
    "torch.utils.data.get_worker_info(), or its own seed if it draws them at random"
)
FEW_SAMPLES = "different indices give the same picture: see how __getitem__ uses its index"
ONE_SEED = (
    "the workers share a random seed, so they all augment alike: seed the data set's own "
    "generator in each worker, from torch.utils.data.get_worker_info().seed"
)


def find_repeats(column: Column) -> Iterator[Observation]:
    """Propose the repeats within one split. An index that is drawn twice is not one."""
    pictures = [*{_identify_draw(each): each for each in column.sound}.values()]
    copies = [own for own in _group_copies(pictures) if len(own) > 1]
    repeated = [each for own in copies for each in own]
    surplus = len(repeated) - len(copies)
    is_common = surplus >= max(FEWEST, 0.45 * len(pictures))
    in_one_batch = [own for own in copies if len({each.sample.batch for each in own}) == 1]
    if _workers_share_seed(column):
        yield propose(column.pictures, "shared-seed", ONE_SEED)
    elif copies and max(map(len, copies)) > max(len(pictures) / 2, 3):
        yield propose(max(copies, key=len), "repeats", ONE_SAMPLE)
    elif is_common and len(in_one_batch) == len(copies) and min(map(len, copies)) > 3:
        yield propose(repeated, "repeats", ONE_BUFFER)
    elif _workers_yield_alike(column, copies):
        yield propose(column.pictures, "repeats", WHOLE_SET)
    elif is_common and pictures[0].sample.key is not None and column.split.given is not None:
        yield propose(repeated, "repeats", FEW_SAMPLES)
    elif _are_alike(pictures) and _ignores_index(column):
        yield propose(column.pictures, "repeats", ONE_SAMPLE)
    elif copies:
        names = " and ".join(each.sample.name for each in copies[0][:2])
        yield f"{counted(surplus, 'sample')} repeated another, such as {names}."


def find_overlap(training: Column, other: Column) -> Iterator[Observation]:
    """Propose the samples of a split that the training split has too."""
    originals = _identify_all(training)
    shared = {each for each in other.pictures if _identify(other, each) in originals}
    ours, alone = {*training.sound}, 0
    for own in _group_copies(training.sound, other.sound):
        theirs = [each for each in own if each not in ours]
        shared.update(theirs if len(theirs) < len(own) else ())
        alone += len({*map(_identify_draw, own)}) > 1 and len(theirs) in (0, len(own))
    remark = f"{training.split.name} has them too"
    if len(shared) > 2 + 2 * alone:  # a set with copies inside its splits has some across them
        yield propose([*shared], "split-overlap", f"{remark}: split the files before any copying")
    elif shared:
        first = min(shared, key=lambda each: each.index).sample.name
        count = counted(len(shared), "sample")
        yield f"{count}, such as {first}, also lay in {training.split.name}."


def _identify_draw(picture: Picture) -> Hashable:
    """Return a key that is equal for pictures that the same index of a data set gave."""
    return id(picture.sample) if picture.sample.key is None else str(picture.sample.key)


def _identify(column: Column, picture: Picture) -> Hashable:
    dataset = getattr(column.split.given, "dataset", column.split.given)
    with suppress(Exception):  # the data set's own code may raise anything
        if picture.sample.key is not None:
            is_loader = hasattr(column.split.given, "batch_sampler")
            return identify_item(dataset if is_loader else column.split.given, picture.sample.key)
    return picture


def _identify_all(column: Column) -> set[Hashable]:
    return {_identify(column, each) for each in column.pictures}


def _group_copies(*columns: Sequence[Picture]) -> list[list[Picture]]:
    """Group the pictures that are equal, or equal but for a flip and a change of tone."""
    compared = [each for own in columns for each in own[:MOST_COMPARED]]
    leaders = {}
    if compared:
        detail = np.array([each.thumbnail for each in compared], float)
        detail -= ndimage.uniform_filter(detail, (1, 3, 3))
        detail /= np.linalg.norm(detail, axis=(1, 2), keepdims=True) + 1e-300
        rows = detail.astype(np.float32).reshape(len(detail), -1)
        likeness = np.eye(len(rows), dtype=np.float32)
        for axes in ((), (1,), (2,), (1, 2)):
            flipped = np.flip(rows.reshape(detail.shape), axes).reshape(rows.shape)
            np.maximum(likeness, rows @ flipped.T, out=likeness)
        firsts = (likeness > ALIKE).argmax(axis=1)
        leaders = {x.digest: compared[k].digest for x, k in zip(compared, firsts, strict=True)}
    groups: dict[int, list[Picture]] = defaultdict(list)
    for picture in itertools.chain(*columns):
        groups[leaders.get(picture.digest, picture.digest)].append(picture)
    return list(groups.values())


def _are_alike(pictures: Sequence[Picture]) -> bool:
    """Test whether most pictures closely resemble another, as crops of one picture do."""
    if len(pictures) < REDRAWN:
        return False
    rows = _standardise(np.array([each.thumbnail.ravel() for each in pictures[:MOST_COMPARED]]))
    likeness = rows @ rows.T / rows.shape[1]
    return bool(np.median((likeness - 2 * np.eye(len(rows))).max(axis=1)) > OVERLAPPING)


def _standardise(rows: Array) -> Array:
    rows = rows - rows.mean(axis=1, keepdims=True, dtype=float)
    return rows / (rows.std(axis=1, keepdims=True) + 1e-300)


def _ignores_index(column: Column) -> bool:
    """Test whether two draws of one index are no more alike than those of different indices."""
    dataset = getattr(column.split.given, "dataset", column.split.given)
    keys = [*{each.sample.key: None for each in column.sound if isinstance(each.sample.key, int)}]
    try:
        draws = [[_find_largest(dataset[key]) for key in keys[:REDRAWN]] for _ in range(2)]
    except Exception:  # the data set's own code may raise anything
        return False
    if len(keys) < REDRAWN or len({x.shape for own in draws for x in own}) > 1:
        return False
    samples = np.array(
        [[x.ravel()[:: x.size // 4096 * 6 + 1] for x in own] for own in draws], float
    )
    for first, second in (samples, np.sort(samples)):  # by their places, and by their values alone
        likeness = _standardise(first) @ _standardise(second).T
        if np.mean(likeness > likeness.diagonal()[:, None]) < BY_CHANCE:
            return False
    return True


def _find_largest(item: object) -> Array:
    return max((to_array(x) for _, x in leaves(item) if is_array(x)), key=np.size)


def _workers_yield_alike(column: Column, copies: Sequence[Sequence[Picture]]) -> bool:
    """Test whether each worker of a stream gave what the others gave. They take turns."""
    workers = getattr(column.split.given, "num_workers", 0)
    if workers < 2 or len(column.sound) < FEWEST or column.sound[0].sample.key is not None:
        return False
    turns = (Counter(each.sample.batch % workers for each in own) for own in copies)
    even = sum(own.total() for own in turns if len(own) == workers and len({*own.values()}) == 1)
    if even > 0.9 * len(column.sound):
        return True
    # Under random augmentation, a sample still has nearly the colour of the same row in the next
    # worker's batch. A stream in sorted order has that of the row before just as much.
    first, second = (
        np.array([x.pixels.mean(axis=0) for x in column.pictures if x.sample.batch % workers == k])
        for k in (0, 1)
    )
    if (count := min(len(first), len(second))) < 2 * FEWEST:
        return False
    same, before = (np.abs(first[1:count] - second[k : count - 1 + k]).sum(axis=1) for k in (1, 0))
    return bool(np.mean(same < before) > 0.5 + 2.2 / np.sqrt(count))


def _workers_share_seed(column: Column) -> bool:
    """Ask every worker for the same samples several times, and compare the first two workers."""
    loader, keys = column.split.given, [each.sample.key for each in column.pictures[:PROBED]]
    if getattr(loader, "num_workers", 0) < 2 or not draws_by_index(loader):
        return False
    try:
        answers = [
            *map(_list_images, copy_with_batches(loader, [keys] * ROUNDS * loader.num_workers))
        ]
    except Exception:  # the loader's own code may refuse such a batch
        return False
    first, second = (answers[k :: loader.num_workers] for k in (0, 1))
    changes = sum(a != b for x, y in itertools.pairwise(first) for a, b in zip(x, y, strict=False))
    return first == second and changes >= FEWEST


def _list_images(batch: object) -> list[int]:
    """List a hash for each image of a batch."""
    arrays: list[Array] = [to_array(x) for _, x in leaves(batch) if is_array(x)]
    stacks = (x if len(x) == PROBED else x[None] for x in arrays if x.ndim > 2)
    return [hash(image.tobytes()) for stack in stacks for image in stack]
