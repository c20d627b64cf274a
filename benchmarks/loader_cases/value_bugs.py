"""Build loaders with bugs in the values or the layout of their images."""

import albumentations as A
import cv2
import numpy as np
import torch
from PIL import Image

from benchmarks.loader_cases import sources


def serve_crops(source, size, convert, seed, finish, extra=()):
    """Serve randomly cropped images that `convert(image, rng)` turns into tensors."""
    transform = A.Compose([*sources.list_train_steps(size), *extra])

    def fetch(record, rng):
        return finish(
            convert(sources.augment(transform, rng, sources.read(record))["image"], rng)
        ), record[1]

    return sources.serve(sources.pick(source, seed), fetch, seed)


def divide_twice(seed, broken=True, finish=sources.keep):
    """Scale to 0..1 before a normalisation that divides by 255 itself."""
    steps = [*sources.list_train_steps(128), A.ColorJitter(), A.ToFloat()]
    steps.append(A.Normalize(max_pixel_value=255 if broken else 1))
    return sources.classify(sources.pick("photos_more", seed), steps, seed, finish)


def omit_division(seed, broken=True, finish=sources.keep):
    """Apply statistics meant for 0..1 to values in 0..255."""

    def convert(image, rng):
        return sources.to_tensor(
            (image.astype(np.float32) / (1 if broken else 255) - sources.MEAN) / sources.STD
        )

    return serve_crops("aerial scenes", 128, convert, seed, finish, [A.D4()])


def mix_scales(seed, broken=True, finish=sources.keep):
    """Divide by 255 although a fifth of the images are already floats in 0..1."""

    def convert(image, rng):
        if rng.random() < 0.2:  # Matplotlib reads PNG files like this.
            image = image.astype(np.float32) / 255
        return sources.to_tensor(image) / (255 if broken or image.dtype == np.uint8 else 1)

    return serve_crops("blood cells", 96, convert, seed, finish, [A.D4()])


def wrap_brightness(seed, broken=True, finish=sources.keep):
    """Brighten half of the images in uint8 arithmetic."""

    def convert(image, rng):
        if rng.random() < 0.5:
            shift = np.uint8(rng.integers(20, 70))
            image = image + shift if broken else np.minimum(image, 255 - shift) + shift
        return sources.normalise(image)

    return serve_crops("photos_more", 128, convert, seed, finish)


def clip_normalised(seed, broken=True, finish=sources.keep):
    """Clamp to 0..1 after adding noise to images that are already normalised."""

    def convert(image, rng):
        image = sources.normalise(image)
        image += torch.from_numpy(rng.normal(0, 0.02, image.shape)).float()
        return image.clamp(0, 1) if broken else image

    return serve_crops("photos_more", 128, convert, seed, finish, [A.ColorJitter()])


def cast_normalised(seed, broken=True, finish=sources.keep):
    """Write normalised values back into the uint8 array that held the image."""

    def convert(image, rng):
        out = np.empty_like(image, dtype=None if broken else np.float32)
        # Going through integers makes negative values wrap alike on every processor.
        values = (image / 255 - sources.MEAN) / sources.STD
        out[:] = values.astype(int) if broken else values
        return sources.to_tensor(out).float()

    return serve_crops("cifar10", 32, convert, seed, finish)


def take_log_of_zero(seed, broken=True, finish=sources.keep):
    """Standardise the logarithm of scans, some of which contain zeros."""
    transform = A.Compose([A.HorizontalFlip(), A.RandomGamma()])

    def fetch(record, rng):
        image = sources.to_tensor(
            sources.augment(transform, rng, sources.read(record))["image"]
        ).float()
        image = torch.log(image + (0 if broken else 1))
        return finish((image - image.mean()) / (image.std() + 1e-6)), record[1]

    return sources.serve(sources.pick("medical64", seed), fetch, seed)


def hide_read_errors(seed, broken=True, finish=sources.keep):
    """Replace the files that fail to open, about one in twelve, with black images."""
    records = sources.pick("photos_more", seed)
    missing = {path for path, _ in records[::12]} if broken else set()

    def read(record):
        image = sources.read(record)
        return np.zeros_like(image) if record[0] in missing else image

    steps = [*sources.list_train_steps(128), A.ColorJitter(), A.Normalize()]
    return sources.classify(records, steps, seed, finish, read)


def skip_last_channel(seed, broken=True, finish=sources.keep):
    """Fill only two of the three channels of a zeroed array."""

    def convert(image, rng):
        out = np.zeros(image.shape, np.float32)
        for channel in range(2 if broken else 3):
            out[..., channel] = image[..., channel] / 255
        return sources.to_tensor(out)

    return serve_crops("aerial scenes", 96, convert, seed, finish, [A.RandomRotate90()])


def saturate_deep_scans(seed, broken=True, finish=sources.keep):
    """Convert 16-bit scans with Pillow, which clips them at 255."""
    transform = A.Compose([A.Rotate(10), A.HorizontalFlip(), A.Normalize(0.5, 0.5)])

    def fetch(record, rng):
        scan = sources.read_deep(record, rng)
        scan = np.array(Image.fromarray(scan if broken else scan // 16).convert("L"))
        return finish(sources.to_tensor(sources.augment(transform, rng, scan)["image"])), record[1]

    return sources.serve(sources.pick("medical64", seed), fetch, seed)


def ignore_polarity(seed, broken=True, finish=sources.keep):
    """Leave the quarter of the scans that are stored as negatives inverted."""
    transform = A.Compose([A.Resize(96, 96), A.RandomBrightnessContrast(0.1, 0.1), A.ToFloat()])

    def fetch(record, rng):
        scan = sources.read(record)
        if rng.random() < 0.25 and broken:
            scan = 255 - scan
        return finish(sources.to_tensor(sources.augment(transform, rng, scan)["image"])), record[1]

    return sources.serve(sources.pick("medical64", seed), fetch, seed)


def reshape_channels(seed, broken=True, finish=sources.keep):
    """Move the channels to the front with a reshape."""

    def convert(image, rng):
        image = torch.from_numpy(image.copy())
        return image.reshape(3, 96, 96) if broken else image.permute(2, 0, 1)

    return serve_crops("photos_more", 96, convert, seed, finish, [A.ColorJitter(), A.Normalize()])


def swap_buffer_sides(seed, broken=True, finish=sources.keep):
    """Reshape a page's bytes with Pillow's size, which has the width first."""
    transform = A.Compose([A.Resize(224, 160, cv2.INTER_AREA), A.RandomBrightnessContrast(0.1)])

    def fetch(record, rng):
        page = Image.fromarray(sources.augment(transform, rng, sources.read_grey(record))["image"])
        shape = page.size if broken else (page.height, page.width)
        pixels = np.frombuffer(page.tobytes(), np.uint8).reshape(shape)
        return finish(sources.to_tensor(pixels) / 255), record[1]

    return sources.serve(sources.pick("receipts", seed), fetch, seed)


def transpose_sides(seed, broken=True, finish=sources.keep):
    """Move the channels to the front by reversing all three axes."""

    def convert(image, rng):
        return torch.from_numpy((image.T if broken else image.transpose(2, 0, 1)).copy())

    return serve_crops("photos_more", 128, convert, seed, finish, [A.Normalize()])


def read_bgr(record):
    """Read a record's file with OpenCV, which puts blue first."""
    return cv2.imread(str(record[0]))


def leave_bgr(seed, broken=True, finish=sources.keep):
    """Read photographs with OpenCV and treat them as RGB."""

    def read(record):
        return read_bgr(record) if broken else cv2.cvtColor(read_bgr(record), cv2.COLOR_BGR2RGB)

    steps = [*sources.list_train_steps(160), A.RandomBrightnessContrast(), A.Normalize()]
    return sources.classify(sources.pick("photos_more", seed), steps, seed, finish, read)
