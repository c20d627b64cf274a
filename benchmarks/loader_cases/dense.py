"""Build healthy loaders for detection, segmentation and restoration."""

import albumentations as A
import cv2
import numpy as np
import torch

from benchmarks.loader_cases import sources


def detect_in(transform, rng, record, **targets):
    """Transform a street scene together with its boxes."""
    boxes, labels = sources.find_boxes(sources.read_mask(record))
    return sources.augment(
        transform, rng, sources.read(record), bboxes=boxes, labels=labels, **targets
    )


def segment_streets(seed):
    """Scale, rotate and crop street scenes and their masks, ignoring the padding."""
    transform = A.Compose(
        [
            A.RandomScale((-0.6, -0.1), p=1),
            A.Rotate(10, fill_mask=255),
            A.PadIfNeeded(192, 192, fill_mask=255),
            A.RandomCrop(192, 192),
            A.HorizontalFlip(),
            A.ColorJitter(),
        ]
    )

    def fetch(record, rng):
        out = sources.augment(transform, rng, sources.read(record), mask=sources.read_mask(record))
        return sources.normalise(out["image"]), torch.from_numpy(out["mask"].astype(np.int64))

    return sources.serve(sources.pick("camvid pairs", seed), fetch, seed)


def segment_roads(seed):
    """Distort street scenes and give a binary float mask of the road."""
    transform = A.Compose([A.Resize(128, 160), A.GridDistortion(), A.HorizontalFlip()])

    def fetch(record, rng):
        out = sources.augment(transform, rng, sources.read(record), mask=sources.read_mask(record))
        mask = sources.to_tensor(out["mask"] == 3).float()
        return {"image": sources.to_tensor(out["image"]) / 255, "mask": mask}

    return sources.serve(sources.pick("camvid pairs", seed), fetch, seed)


def detect_streets(seed):
    """Give tuples of images and corner boxes, as Faster R-CNN takes them."""
    steps = [A.RandomResizedCrop((192, 256), scale=(0.5, 1)), A.HorizontalFlip(), A.RandomGamma()]
    transform = sources.compose_with_boxes(steps)

    def fetch(record, rng):
        out = detect_in(transform, rng, record)
        return sources.to_tensor(out["image"]) / 255, sources.make_target(
            out["bboxes"], out["labels"]
        )

    return sources.serve(
        sources.pick("camvid pairs", seed), fetch, seed, collate_fn=sources.collate_tuples
    )


def convert_to_centres(boxes, height, width):
    """Convert pixel corner boxes to centres and sizes relative to the image."""
    boxes = boxes / torch.tensor([width, height, width, height])
    return torch.cat([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]], 1)


def letterbox_streets(seed):
    """Letterbox street scenes in grey and give YOLO's rows of sample, class and box."""
    steps = [A.LongestMaxSize(256), A.PadIfNeeded(256, 256, fill=114), A.HorizontalFlip()]
    transform = sources.compose_with_boxes([*steps, A.HueSaturationValue(3, 40, 30)])

    def fetch(record, rng):
        out = detect_in(transform, rng, record)
        target = sources.make_target(out["bboxes"], out["labels"])
        rows = [target["labels"][:, None], convert_to_centres(target["boxes"], 256, 256)]
        return sources.to_tensor(out["image"]), torch.cat(rows, 1)

    def collate(batch):
        images, targets = sources.collate_tuples(batch)
        rows = [torch.cat([torch.full((len(t), 1), i), t], 1) for i, t in enumerate(targets)]
        return torch.stack(images), torch.cat(rows)

    return sources.serve(sources.pick("camvid pairs", seed), fetch, seed, collate_fn=collate)


def tile_mosaics(seed):
    """Join crops of four street scenes around a random centre."""
    records = sources.pick("camvid pairs", seed)

    def fetch(record, rng):
        x, y = rng.integers(80, 177, 2).tolist()
        cells = [(0, 0, x, y), (x, 0, 256, y), (0, y, x, 256), (x, y, 256, 256)]
        parts = [record, *(records[i] for i in rng.choice(len(records), 3, replace=False))]
        canvas, boxes, labels = np.empty((256, 256, 3), np.uint8), [], []
        for part, (left, top, right, bottom) in zip(parts, cells, strict=True):
            steps = [A.Resize(180, 240), A.RandomCrop(bottom - top, right - left)]
            out = detect_in(sources.compose_with_boxes(steps), rng, part)
            canvas[top:bottom, left:right] = out["image"]
            boxes.extend(np.reshape(out["bboxes"], (-1, 4)) + np.array([left, top, left, top]))
            labels.extend(out["labels"])
        return sources.to_tensor(canvas) / 255, sources.make_target(boxes, labels)

    return sources.serve(records, fetch, seed, collate_fn=sources.collate_tuples)


def pad_like_detr(seed):
    """Pad images of several sizes to the batch's largest and mark the real pixels."""
    steps = [A.HorizontalFlip(), A.RandomCrop(300, 300, p=0.5), A.SmallestMaxSize([128, 160, 192])]
    transform = sources.compose_with_boxes(steps)

    def fetch(record, rng):
        out = detect_in(transform, rng, record)
        target = sources.make_target(out["bboxes"], out["labels"])
        target["boxes"] = convert_to_centres(target["boxes"], *out["image"].shape[:2])
        return sources.normalise(out["image"]), target

    def collate(batch):
        images, targets = sources.collate_tuples(batch)
        size = np.max([image.shape[1:] for image in images], 0)
        values, mask = torch.zeros(len(batch), 3, *size), torch.zeros(len(batch), *size).long()
        for index, image in enumerate(images):
            values[index, :, : image.shape[1], : image.shape[2]] = image
            mask[index, : image.shape[1], : image.shape[2]] = 1
        return {"pixel_values": values, "pixel_mask": mask, "labels": list(targets)}

    return sources.serve(
        sources.pick("camvid pairs", seed), fetch, seed, batch_size=8, collate_fn=collate
    )


def pair_resolutions(seed):
    """Pair aerial crops with reduced copies for super-resolution."""
    transform = A.Compose([A.RandomCrop(128, 128), A.D4()])

    def fetch(record, rng):
        high = sources.augment(transform, rng, sources.read(record))["image"]
        low = cv2.resize(high, (32, 32), interpolation=cv2.INTER_AREA)
        return {"lr": sources.to_tensor(low) / 255, "hr": sources.to_tensor(high) / 255}

    return sources.serve(sources.pick("aerial scenes", seed), fetch, seed)


def pair_noisy_pages(seed):
    """Pair noisy grey receipts with their clean originals for denoising."""
    transform = A.Compose(
        [A.SmallestMaxSize(256, interpolation=cv2.INTER_AREA), A.RandomCrop(160, 160)]
    )

    def fetch(record, rng):
        clean = (
            sources.to_tensor(sources.augment(transform, rng, sources.read_grey(record))["image"])
            / 255
        )
        return clean + torch.from_numpy(rng.normal(0, 15 / 255, clean.shape)).float(), clean

    return sources.serve(sources.pick("receipts", seed), fetch, seed)
