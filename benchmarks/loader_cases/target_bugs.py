"""Build loaders whose masks or boxes disagree with their images."""

import albumentations as A
import cv2
import numpy as np
import torch

from benchmarks.loader_cases import sources


def serve_masks(prepare, seed, finish):
    """Serve the images and masks that `prepare(record, rng)` gives, with colour jitter."""
    colour = A.Compose([A.ColorJitter()])

    def fetch(record, rng):
        image, mask = prepare(record, rng)
        image = sources.normalise(
            sources.augment(colour, rng, np.ascontiguousarray(image))["image"]
        )
        return {"image": finish(image), "mask": torch.from_numpy(mask.astype(np.int64))}

    return sources.serve(sources.pick("camvid pairs", seed), fetch, seed)


def crop_pair(record, rng, mask_record=None):
    """Crop and flip a street scene together with a label map."""
    transform = A.Compose(sources.list_train_steps(160))
    out = sources.augment(
        transform, rng, sources.read(record), mask=sources.read_mask(mask_record or record)
    )
    return out["image"], out["mask"]


def flip_mask_apart(seed, broken=True, finish=sources.keep):
    """Decide separately whether to flip the image and the mask."""

    def prepare(record, rng):
        image, mask = crop_pair(record, rng)
        first, second = rng.choice([-1, 1], 2)
        return image[:, ::first], mask[:, :: second if broken else first]

    return serve_masks(prepare, seed, finish)


def transpose_mask(seed, broken=True, finish=sources.keep):
    """Swap the rows and columns of square masks."""

    def prepare(record, rng):
        image, mask = crop_pair(record, rng)
        return image, mask.T if broken else mask

    return serve_masks(prepare, seed, finish)


def crop_mask_apart(seed, broken=True, finish=sources.keep):
    """Draw the crop's position separately for the image and the mask."""
    resize = A.Compose([A.Resize(168, 224), A.HorizontalFlip()])

    def prepare(record, rng):
        out = sources.augment(resize, rng, sources.read(record), mask=sources.read_mask(record))
        first, second = rng.integers(0, [25, 33], (2, 2))
        (y, x), (top, left) = first, second if broken else first
        mask = out["mask"][top : top + 144, left : left + 192]
        return out["image"][y : y + 144, x : x + 192], mask

    return serve_masks(prepare, seed, finish)


def mispair_masks(seed, broken=True, finish=sources.keep):
    """Pair images and masks from two listings that are in different orders."""
    records = sources.pick("camvid pairs", seed)
    partners = dict(zip(sorted(records), records, strict=True)) if broken else {}

    def prepare(record, rng):
        return crop_pair(record, rng, partners.get(record))

    return serve_masks(prepare, seed, finish)


def interpolate_mask(seed, broken=True, finish=sources.keep):
    """Resize label maps bilinearly."""
    method = cv2.INTER_LINEAR if broken else cv2.INTER_NEAREST
    transform = A.Compose(sources.list_train_steps(192), mask_interpolation=method)

    def prepare(record, rng):
        out = sources.augment(transform, rng, sources.read(record), mask=sources.read_mask(record))
        return out["image"], out["mask"]

    return serve_masks(prepare, seed, finish)


def serve_boxes(seed, finish, rescale=True, flip=True, coco_share=0):
    """Resize and flip street scenes, with switches for each step that their boxes need."""
    transform = A.Compose([A.Resize(192, 256), A.RandomBrightnessContrast()])

    def fetch(record, rng):
        original = sources.read(record)
        image = sources.augment(transform, rng, original)["image"]
        boxes, labels = sources.find_boxes(sources.read_mask(record))
        if rng.random() < 0.5:
            image = image[:, ::-1]
            if flip:
                boxes[:, [0, 2]] = original.shape[1] - boxes[:, [2, 0]]
        if rescale:
            boxes = boxes * image.shape[1] / original.shape[1]
        if rng.random() < coco_share:
            boxes[:, 2:] -= boxes[:, :2]
        return finish(sources.to_tensor(image) / 255), sources.make_target(boxes, labels)

    return sources.serve(
        sources.pick("camvid pairs", seed), fetch, seed, collate_fn=sources.collate_tuples
    )


def leave_boxes_unscaled(seed, broken=True, finish=sources.keep):
    """Resize the images but not their boxes."""
    return serve_boxes(seed, finish, rescale=not broken)


def leave_boxes_unflipped(seed, broken=True, finish=sources.keep):
    """Flip half of the images but not their boxes."""
    return serve_boxes(seed, finish, flip=not broken)


def mix_box_formats(seed, broken=True, finish=sources.keep):
    """Give widths and heights in place of the far corners for some of the images."""
    return serve_boxes(seed, finish, coco_share=0.3 if broken else 0)
