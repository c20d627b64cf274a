"""Read the images of the loader cases and wrap them in seeded data sets."""

import albumentations as A
import cv2
import numpy as np
import torch
from albumentations.pytorch import ToTensorV2
from PIL import Image
from torch.utils.data import DataLoader, Dataset, IterableDataset, get_worker_info

from training import data

COUNT = 128
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)
BOX_CLASSES = (6, 8, 9)  # Signs, cars and pedestrians.


class Samples(Dataset):
    """Serve `fetch(record, rng)`, with fresh draws for each sample, worker and epoch.

    Each sample has a generator of its own, so that a bug cannot change later samples' draws.
    """

    def __init__(self, records, fetch, seed, reseed_workers=True):
        self.records, self.fetch = records, fetch
        self.rng = np.random.default_rng([seed, 1])
        self.needs_worker_seed = reseed_workers

    def __len__(self):
        return len(self.records)

    def __getitem__(self, index):
        worker = get_worker_info()
        if worker is not None and self.needs_worker_seed:
            self.rng, self.needs_worker_seed = np.random.default_rng(worker.seed), False
        return self.fetch(self.records[index], np.random.default_rng(self.rng.integers(2**63)))


class Stream(IterableDataset):
    """Stream samples in order, giving each worker its share if `sharded` is true."""

    def __init__(self, samples, sharded=True):
        self.samples, self.sharded = samples, sharded

    def __iter__(self):
        worker = get_worker_info()
        start, step = (worker.id, worker.num_workers) if worker else (0, 1)
        for index in range(0, len(self.samples), step):
            yield self.samples[index + start if self.sharded else index]


def keep(image):
    """Return the image unchanged."""
    return image


def make_loader(dataset, seed, batch_size=16, **options):
    """Build a seeded loader, which forks its workers because the data sets hold closures."""
    if options.get("num_workers"):
        options["multiprocessing_context"] = "fork"
    return DataLoader(dataset, batch_size, generator=torch.Generator().manual_seed(seed), **options)


def serve(records, fetch, seed, shuffle=True, **options):
    """Build a loader that gives `fetch(record, rng)` for each record."""
    return make_loader(Samples(records, fetch, seed), seed, shuffle=shuffle, **options)


def pick(source, seed, count=COUNT):
    """Choose distinct (image or path, label) records, labelling files by their folder."""
    if source in ("cifar10", "medical64", "mnist"):
        items, labels = data.load(source), data.load(source, "labels")
    else:
        items = sorted(data.files(source))
        if source == "blood cells":
            items = [path for path in items if path.suffix == ".bmp"]
        if source == "camvid pairs":
            items = [path for path in items if path.parent.name == "test"]
        labels = np.unique([path.parent.name for path in items], return_inverse=True)[1]
        if not labels.any():  # A single folder has no classes, so use placeholders.
            labels = np.arange(len(items)) % 10
    order = np.random.default_rng(seed).permutation(len(items))[:count]
    return [(items[index], int(labels[index])) for index in order]


def read(record):
    """Read a record's image, decoding very large JPEG files at a reduced size."""
    if isinstance(record[0], np.ndarray):
        return record[0].copy()
    with Image.open(record[0]) as image:
        image.draft("RGB", (512, 512))
        return np.array(image.convert("RGB"))


def read_grey(record):
    """Read a record's colour image as one grey plane."""
    return cv2.cvtColor(read(record), cv2.COLOR_RGB2GRAY)


def read_deep(record, rng):
    """Simulate a 12-bit scan in 16-bit storage by dithering an 8-bit scan."""
    image = read(record).astype(np.uint16)
    return image * 16 + rng.integers(0, 16, image.shape, dtype=np.uint16) * (image > 0)


def read_mask(record):
    """Read the label map of a CamVid record."""
    with Image.open(record[0].parent.parent / "testannot" / record[0].name) as image:
        return np.array(image)


def find_boxes(mask):
    """Derive pixel corner boxes and their classes from a label map's connected regions."""
    boxes, labels = [], []
    for label, value in enumerate(BOX_CLASSES, 1):
        regions = cv2.connectedComponentsWithStats((mask == value).astype(np.uint8))[2]
        for x, y, width, height, area in regions[1:]:
            if area >= 80 and min(width, height) >= 6:
                boxes.append([x, y, x + width, y + height])
                labels.append(label)
    return np.array(boxes, np.float32).reshape(-1, 4), labels


def augment(transform, rng, image, **targets):
    """Apply a composed transform with draws that come from `rng`."""
    transform.set_random_seed(int(rng.integers(2**31)))
    return transform(image=image, **targets)


def to_tensor(image):
    """Convert an array with its channels last, or with none, to a channels-first tensor."""
    return torch.from_numpy(np.atleast_3d(image).transpose(2, 0, 1).copy())


def normalise(image):
    """Convert an RGB array in 0..255 to a tensor standardised with ImageNet's statistics."""
    return to_tensor((image.astype(np.float32) / 255 - MEAN) / STD)


def list_train_steps(size):
    """List the usual random crop and flip."""
    return [A.RandomResizedCrop((size, size), scale=(0.35, 1)), A.HorizontalFlip()]


def list_eval_steps(size):
    """List the usual resize and centre crop."""
    return [
        A.SmallestMaxSize(size * 8 // 7, interpolation=cv2.INTER_AREA),
        A.CenterCrop(size, size),
    ]


def classify(records, steps, seed, finish=keep, reader=read, **options):
    """Build a loader of (image, label) tuples from a list of transforms."""
    transform = A.Compose([*steps, ToTensorV2()])

    def fetch(record, rng):
        return finish(augment(transform, rng, reader(record))["image"]), record[1]

    return serve(records, fetch, seed, **options)


def compose_with_boxes(steps, box_format="pascal_voc"):
    """Compose transforms that move boxes with the image and drop the mostly hidden ones."""
    boxes = A.BboxParams(box_format, label_fields=["labels"], min_visibility=0.3, clip=True)
    return A.Compose(steps, bbox_params=boxes)


def make_target(boxes, labels):
    """Build a detection target from boxes and their classes."""
    boxes = torch.tensor(np.array(boxes), dtype=torch.float32).reshape(-1, 4)
    return {"boxes": boxes, "labels": torch.tensor(np.array(labels)).long()}


def collate_tuples(batch):
    """Collate detection samples as a tuple of images and a tuple of targets."""
    return tuple(zip(*batch, strict=True))
