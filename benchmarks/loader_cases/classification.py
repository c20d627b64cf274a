"""Build healthy loaders of images with class labels."""

from dataclasses import dataclass

import albumentations as A
import cv2
import numpy as np
import torch
from torch.nn.functional import one_hot
from torch.utils.data import WeightedRandomSampler, default_collate

from benchmarks.loader_cases import sources


@dataclass
class Pages:
    """Hold one page, or a batch of pages."""

    pixel_values: torch.Tensor
    label: torch.Tensor


def evaluate_photos(seed):
    """Resize, crop and normalise photographs as for ImageNet evaluation."""
    steps = [*sources.list_eval_steps(224), A.Normalize()]
    return sources.classify(sources.pick("photos_more", seed), steps, seed, shuffle=False)


def jitter_photos(seed):
    """Crop, flip and jitter photographs in two workers."""
    steps = [
        *sources.list_train_steps(160),
        A.ColorJitter(0.4, 0.4, 0.4, 0.1, p=0.8),
        A.Normalize(),
    ]
    return sources.classify(sources.pick("photos_more", seed), steps, seed, num_workers=2)


def randaugment_photos(seed):
    """Apply two operations of a RandAugment-like policy to each photograph."""
    policy = [
        A.AutoContrast(p=1),
        A.Equalize(p=1),
        A.InvertImg(p=1),
        A.Solarize(threshold_range=(0.4, 0.9), p=1),
        A.Posterize((3, 6), p=1),
        A.Sharpen(p=1),
        A.Rotate(30, fill=128, p=1),
        A.Affine(shear=(-17, 17), fill=128, p=1),
        A.Affine(translate_percent=(-0.3, 0.3), fill=128, p=1),
        A.RandomBrightnessContrast(0.3, 0.4, p=1),
        A.HueSaturationValue(0, 60, 0, p=1),
    ]
    steps = [*sources.list_train_steps(128), A.SomeOf(policy, n=2), A.Normalize()]
    return sources.classify(sources.pick("photos_more", seed), steps, seed)


def erase_photos(seed):
    """Fill a random rectangle with normal noise after normalisation."""
    transform = A.Compose(sources.list_train_steps(128))

    def fetch(record, rng):
        image = sources.normalise(sources.augment(transform, rng, sources.read(record))["image"])
        if rng.random() < 0.5:
            height, width = rng.integers(20, 72, 2)
            y, x = rng.integers(128 - height), rng.integers(128 - width)
            noise = rng.standard_normal((3, height, width), np.float32)
            image[:, y : y + height, x : x + width] = torch.from_numpy(noise)
        return image, record[1]

    return sources.serve(sources.pick("photos_more", seed), fetch, seed)


def mix_up_photos(seed):
    """Blend each batch with its reverse and give soft labels."""
    rng = np.random.default_rng([seed, 2])

    def collate(batch):
        images, labels = default_collate(batch)
        share, labels = float(rng.beta(0.8, 0.8)), one_hot(labels, 10).float()
        return images.flip(0).lerp(images, share), labels.flip(0).lerp(labels, share)

    steps = [*sources.list_train_steps(128), A.Normalize()]
    return sources.classify(sources.pick("photos_more", seed), steps, seed, collate_fn=collate)


def cut_mix_aerial(seed):
    """Paste a square from the neighbouring sample into each aerial scene."""
    rng = np.random.default_rng([seed, 2])

    def collate(batch):
        images, labels = default_collate(batch)
        side = int(128 * np.sqrt(1 - rng.beta(1, 1)))
        y, x = rng.integers(0, 129 - side, 2)
        images[..., y : y + side, x : x + side] = images.roll(1, 0)[..., y : y + side, x : x + side]
        return images, labels, labels.roll(1), 1 - (side / 128) ** 2

    steps = [*sources.list_train_steps(128), A.VerticalFlip(), A.Normalize()]
    return sources.classify(sources.pick("aerial scenes", seed), steps, seed, collate_fn=collate)


def contrast_two_views(seed):
    """Give two strongly augmented views of each photograph, as SimCLR does."""
    colour = [A.ColorJitter(0.8, 0.8, 0.8, 0.2, p=0.8), A.ToGray(p=0.2), A.GaussianBlur()]
    transform = A.Compose([A.RandomResizedCrop((96, 96)), A.HorizontalFlip(), *colour])

    def fetch(record, rng):
        image = sources.read(record)
        return [
            sources.normalise(sources.augment(transform, rng, image)["image"]) for _ in range(2)
        ], record[1]

    return sources.serve(sources.pick("photos_more", seed), fetch, seed)


def scale_for_diffusion(seed):
    """Give unlabelled photographs in -1..1."""
    transform = A.Compose(
        [A.SmallestMaxSize(64, interpolation=cv2.INTER_AREA), A.CenterCrop(64, 64)]
    )

    def fetch(record, rng):
        return (
            sources.to_tensor(sources.augment(transform, rng, sources.read(record))["image"])
            / 127.5
            - 1
        )

    return sources.serve(sources.pick("photos_more", seed), fetch, seed)


def halve_clip_inputs(seed):
    """Give half-precision photographs with CLIP's statistics."""
    steps = [
        *sources.list_eval_steps(224),
        A.Normalize((0.481, 0.458, 0.408), (0.269, 0.261, 0.276)),
    ]
    return sources.classify(
        sources.pick("photos_more", seed), steps, seed, finish=torch.Tensor.half
    )


def split_photos(seed):
    """Split photographs into augmented training and plain validation loaders."""
    records = sources.pick("photos_more", seed, 2 * sources.COUNT)
    train = [*sources.list_train_steps(128), A.RandomBrightnessContrast(), A.Normalize()]
    val = [*sources.list_eval_steps(128), A.Normalize()]
    return {
        "train": sources.classify(records[: sources.COUNT], train, seed),
        "val": sources.classify(records[sources.COUNT :], val, seed, shuffle=False),
    }


def pad_and_crop_cifar(seed):
    """Apply the usual CIFAR padding, crop, flip and cutout."""
    steps = [A.Pad(4), A.RandomCrop(32, 32), A.HorizontalFlip()]
    steps += [A.Normalize((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010))]
    steps += [A.CoarseDropout((1, 1), (8, 16), (8, 16))]
    return sources.classify(sources.pick("cifar10", seed), steps, seed, batch_size=32)


def distort_digits(seed):
    """Rotate and shift digits and normalise them with MNIST's statistics."""
    steps = [A.Pad(2), A.Affine(translate_percent=(-0.1, 0.1), rotate=(-15, 15), p=0.8)]
    return sources.classify(
        sources.pick("mnist", seed), [*steps, A.Normalize(0.1307, 0.3081)], seed
    )


def balance_aerial(seed):
    """Oversample rare aerial classes with replacement."""
    records = sources.pick("aerial scenes", seed, 400)
    records = [record for i, record in enumerate(records) if record[1] < 4 or i % 4 == 0]
    labels = np.array([label for _, label in records])
    generator = torch.Generator().manual_seed(seed)
    sampler = WeightedRandomSampler(
        1 / np.bincount(labels)[labels], sources.COUNT, generator=generator
    )
    steps = [
        *sources.list_train_steps(96),
        A.D4(),
        A.Normalize((0.37, 0.39, 0.35), (0.17, 0.16, 0.16)),
    ]
    return sources.classify(records, steps, seed, shuffle=False, sampler=sampler)


def keep_aerial_bytes(seed):
    """Give uint8 tiles with their channels last, to be normalised in the model."""
    transform = A.Compose([A.RandomCrop(192, 192), A.RandomRotate90()])

    def fetch(record, rng):
        tile = sources.augment(transform, rng, sources.read(record))["image"]
        return {"image": np.ascontiguousarray(tile), "label": record[1], "name": record[0].name}

    return sources.serve(sources.pick("aerial scenes", seed), fetch, seed)


def stream_aerial(seed):
    """Stream aerial scenes that are sharded over two workers."""
    steps = [A.Resize(128, 128, cv2.INTER_AREA), A.D4(), A.ToFloat()]
    samples = sources.classify(sources.pick("aerial scenes", seed), steps, seed).dataset
    return sources.make_loader(sources.Stream(samples), seed, num_workers=2)


def window_scans(seed):
    """Map simulated Hounsfield units to three clipped windows, one in each channel."""
    transform = A.Compose([A.Rotate(10), A.HorizontalFlip()])

    def fetch(record, rng):
        units = sources.read_deep(record, rng).astype(np.float32) / 2 - 1024
        windows = [(40, 400), (-600, 1500), (400, 1800)]
        planes = [np.clip((units - level) / width + 0.5, 0, 1) for level, width in windows]
        return sources.to_tensor(
            sources.augment(transform, rng, np.dstack(planes))["image"]
        ), record[1]

    return sources.serve(sources.pick("medical64", seed), fetch, seed)


def scale_deep_scans(seed):
    """Scale 12-bit scans in 16-bit storage to 0..1."""
    transform = A.Compose([A.ToFloat(4095), A.Affine(scale=(0.9, 1.1)), A.RandomGamma()])

    def fetch(record, rng):
        image = sources.augment(transform, rng, sources.read_deep(record, rng))["image"]
        return {"image": sources.to_tensor(image), "label": record[1]}

    return sources.serve(sources.pick("medical64", seed), fetch, seed)


def standardise_scans(seed):
    """Deform scans and standardise each with its own mean and deviation."""
    steps = [A.ElasticTransform(20, 5), A.Rotate(15), A.Normalize(normalization="image")]
    return sources.classify(sources.pick("medical64", seed), steps, seed, finish=torch.Tensor.float)


def split_scans(seed):
    """Repeat grey scans over three channels for training and validating an ImageNet model."""
    records = sources.pick("medical64", seed, 2 * sources.COUNT)
    val = [A.Resize(128, 128), A.ToRGB(), A.Normalize()]
    train = [A.CLAHE(2, (4, 4), p=0.3), A.Rotate(10), A.RandomBrightnessContrast(), *val]
    return {
        "train": sources.classify(records[: sources.COUNT], train, seed),
        "val": sources.classify(records[sources.COUNT :], val, seed, shuffle=False),
    }


def jitter_stains(seed):
    """Turn stained cells and vary their stain."""
    steps = [A.Resize(112, 112), A.D4(), A.HueSaturationValue(10, 20, 10), A.Blur(3, p=0.2)]
    return sources.classify(
        sources.pick("blood cells", seed), [*steps, A.Normalize(0.5, 0.5)], seed
    )


def pad_receipts(seed):
    """Fit receipts on a white page and give them as dataclasses."""
    steps = [A.LongestMaxSize(256, interpolation=cv2.INTER_AREA), A.PadIfNeeded(256, 256, fill=255)]
    transform = A.Compose([*steps, A.Rotate(3, fill=255), A.ImageCompression("jpeg", (60, 95))])

    def fetch(record, rng):
        image = sources.augment(transform, rng, sources.read(record))["image"]
        return Pages(sources.to_tensor(image) / 127.5 - 1, torch.tensor(record[1]))

    def collate(pages):
        return Pages(*default_collate([(page.pixel_values, page.label) for page in pages]))

    return sources.serve(sources.pick("receipts", seed), fetch, seed, collate_fn=collate)


def binarise_receipts(seed):
    """Threshold grey receipts to black and white."""

    def fetch(record, rng):
        page = cv2.resize(sources.read_grey(record), (160, 256), interpolation=cv2.INTER_AREA)
        page = cv2.threshold(page, 0, 255, cv2.THRESH_BINARY + cv2.THRESH_OTSU)[1]
        return sources.to_tensor(page) / 255, record[1]

    return sources.serve(sources.pick("receipts", seed), fetch, seed, shuffle=False)
