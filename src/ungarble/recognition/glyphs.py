"""A small convolutional network for glyphs. It needs torch, which is the `cnn` extra."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

import numpy as np

from ungarble._core import Array, InputError, PathLike, Progress, optional
from ungarble._saved import Format

FORMAT = Format("classifier", 1)
LAYERS = ((16, 1), (32, 2), (32, 1), (64, 2), (96, 1))  # the channels and stride of each
BATCH = 64
FEWEST_STEPS = 300  # a small set gets more epochs
HELD_OUT = 10  # one image in so many
JITTER = 2  # pixels by which training images are moved, so that shapes count and not places


def _torch() -> ModuleType:
    return optional("torch", "cnn", "the classifier")


def _network(channels: int, classes: int) -> Any:
    """Five 3x3 convolutions with batch norm, a global average, and one output for each class."""
    nn, layers = _torch().nn, []
    for width, stride in LAYERS:
        layers += [
            nn.Conv2d(channels, width, 3, stride, 1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
        ]
        channels = width
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)
    )


def _tensor(images: Array) -> Any:
    """Each image is scaled to its own peak, so that the type does not matter."""
    peaks = np.abs(images).max(axis=(1, 2, 3), keepdims=True).astype(np.float32) + 1e-9
    return _torch().from_numpy(images.astype(np.float32) / peaks).permute(0, 3, 1, 2)


@dataclass(frozen=True, eq=False)
class Classifier:
    """A network that names glyphs by their shape, as `train` gives it.

    Attributes:
        classes: The names of the devices.
        shape: Height, width and channels of the images that it takes.
        accuracy: On images that were held out of training.

    Example:
        >>> glyphs = np.stack([np.eye(8), np.tri(8)] * 10)[..., None]
        >>> keys = [Device(name, ungarble.transforms.Turn("as-is")) for name in "IA"]
        >>> classifier = train(glyphs, keys, labels=["I", "A"] * 10)
        >>> [classifier.classes[k] for k in classifier.log_chances(glyphs[:2]).argmax(axis=1)]
        ['I', 'A']
    """

    classes: tuple[str, ...]
    shape: tuple[int, ...]
    accuracy: float
    weights: Mapping[str, Array] = field(repr=False)

    def _restored(self) -> Any:
        network = _network(self.shape[2], len(self.classes))
        network.load_state_dict(
            {key: _torch().tensor(value) for key, value in self.weights.items()}
        )
        return network.eval()

    def log_chances(self, images: Array) -> Array:
        """(images, classes), for images of (n, height, width, channels)."""
        if images.shape[1:3] != self.shape[:2] or images.shape[3] < self.shape[2]:
            raise InputError(f"the classifier takes images of {self.shape}, not {images.shape[1:]}")
        torch, network = _torch(), self._restored()
        with torch.no_grad():
            parts = _tensor(images[..., : self.shape[2]]).split(256)
            return torch.cat([network(part) for part in parts]).log_softmax(1).numpy()

    def as_json(self) -> dict[str, Any]:
        """What `ungarble device train --json` prints."""
        return {"classes": self.classes, "shape": self.shape, "accuracy": self.accuracy}

    def save(self, path: PathLike) -> None:
        """Write it to an `.npz` file, which `read` takes."""
        FORMAT.save(path, self.as_json(), self.weights)


def load_classifier(path: PathLike) -> Classifier:
    _torch()
    with FORMAT.opened(path) as (notes, arrays):
        weights = {key: arrays[key] for key in arrays if key != "metadata"}
        classifier = Classifier(
            tuple(notes["classes"]), tuple(notes["shape"]), notes["accuracy"], weights
        )
        try:
            classifier._restored()
        except RuntimeError:
            raise InputError("its weights do not fit the network") from None
        return classifier


def train_classifier(examples: Mapping[str, Array], epochs: int, progress: Progress) -> Classifier:
    """`examples` holds the images of each class, all of one shape."""
    torch, rng = _torch(), np.random.default_rng(0)
    if len({each.shape[1:] for each in examples.values()}) > 1:
        raise InputError("the classes must have images of one shape")
    images = np.concatenate(list(examples.values()))
    if len(images) < 2 * HELD_OUT or epochs < 1:
        raise InputError(
            f"training needs an epoch and {2 * HELD_OUT} images, and has {len(images)}"
        )
    labels = np.arange(len(examples)).repeat([len(each) for each in examples.values()])
    held, used = np.split(rng.permutation(len(images)), [len(images) // HELD_OUT])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = _network(images.shape[3], len(examples))
    batches = math.ceil(len(used) / BATCH)
    epochs = max(epochs, FEWEST_STEPS // batches)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 0.01, total_steps=epochs * batches + 1
    )
    for epoch in range(epochs):
        for number, batch in enumerate(np.array_split(rng.permutation(used), batches)):
            progress("Training", epoch * batches + number, epochs * batches)
            moved = np.roll(images[batch], rng.integers(-JITTER, JITTER + 1, 2), (1, 2))
            loss = torch.nn.functional.cross_entropy(
                network(_tensor(moved)), torch.tensor(labels[batch])
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    weights = {key: value.numpy() for key, value in network.state_dict().items()}
    classifier = Classifier(tuple(examples), images.shape[1:], math.nan, weights)
    right = classifier.log_chances(images[held]).argmax(axis=1) == labels[held]
    return replace(classifier, accuracy=float(right.mean()))
