"""Read each sample once, and keep the little that the tensor checks need."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from ungarble._core import Array
from ungarble._threads import threaded
from ungarble.datasets import Source, batches, chunked, readable
from ungarble.datasets.annotations import names_mask, split_words
from ungarble.datasets.items import Keys, title_of
from ungarble.datasets.samples import Sample, Split
from ungarble.diagnosis.annotations.alignment import is_mask

PROBE, THUMBNAIL, CENTRE = 32, 24, 160  # pixels along a side
SHOWN = 8  # images from which a column's role is judged


@dataclass(frozen=True, eq=False)
class Picture:
    """A summary of one image.

    Attributes:
        index: Its place in the source.
        axes: The order in which the source stores it, such as "chw".
        probe: An even grid of its pixels, with their very values, as (rows, columns, channels).
        thumbnail: Its brightness, averaged over a coarse grid.
        low, high: Its extremes, which are not finite if any sample is not.
        is_blank: Every pixel is the same.
        sharpness: The log ratio of its finest detail to the next finest.
    """

    index: int
    sample: Sample
    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]
    axes: str
    probe: Array
    thumbnail: Array
    low: float
    high: float
    is_blank: bool
    sharpness: float
    digest: int

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.high - self.low))

    @property
    def pixels(self) -> Array:
        return self.probe.reshape(-1, self.shape[2])

    @cached_property
    def levels(self) -> list[Array]:
        """List the distinct values of each channel of the probe."""
        return [np.unique(channel).astype(float) for channel in self.pixels.T]


@dataclass(frozen=True, eq=False)
class Column:
    """The pictures that a split has in one place of its items, with one number of channels."""

    split: Split
    keys: Keys
    pictures: list[Picture]

    @cached_property
    def sound(self) -> list[Picture]:
        """List the pictures that are finite and not blank."""
        return [each for each in self.pictures if each.is_finite and not each.is_blank]


@dataclass(frozen=True, eq=False)
class Contents:
    """A split's images are sorted by role. Its masks and boxes belong to the first column."""

    split: Split
    columns: list[Column]
    masks: list[Keys]
    others: list[Keys]  # images that are neither pictures nor masks, such as depth maps


def list_indices(pictures: Sequence[Picture]) -> Array:
    return np.sort(np.array([each.index for each in pictures], np.int64))


def read_contents(split: Split) -> Contents:
    """Tell the pictures of a split from its masks, and summarise the pictures."""
    places: dict[Keys, dict[int, Sample]] = defaultdict(dict)
    for sample in split.samples:
        for keys, indices in sample.images.items():
            places[keys] |= dict.fromkeys(indices, sample)
    shown = {
        keys: [x for batch in batches(split.source, [*own][:SHOWN]) for x in batch.images]
        for keys, own in places.items()
    }
    # Beside a stored image, the floats that were made of it are what the model receives.
    ranks = {
        keys: (names_mask(str(keys)), own[0].dtype.kind != "f" or own[0].shape[2] != 3)
        for keys, own in shown.items()
        if own
    }
    ranked = sorted(ranks, key=lambda keys: (_names_noise(keys), ranks[keys]))
    contents = Contents(split, [], [], [])
    for keys in ranked:
        first, own = shown[ranked[0]][0], shown[keys][0]
        is_alike = (own.dtype, own.shape[2]) == (first.dtype, first.shape[2])
        may_be_mask = names_mask(str(keys)) or own.shape[2] == 1 or not is_alike
        if keys != ranked[0] and may_be_mask and np.mean([*map(is_mask, shown[keys])]) > 0.5:
            contents.masks.append(keys)
        elif keys == ranked[0] or (is_alike and not _names_noise(keys)):
            contents.columns.extend(_read_columns(split, keys, places[keys]))
        else:
            contents.others.append(keys)
    return contents


def _names_noise(keys: Keys) -> bool:
    """Test for the noise that a diffusion model is given beside each picture."""
    return "noise" in split_words(title_of(keys))


def _read_columns(split: Split, keys: Keys, samples: dict[int, Sample]) -> Iterator[Column]:
    def summarise(chunk: Array) -> list[Picture]:
        return [*_summarise_chunk(split.source, chunk, samples)]

    by_channels: dict[int, list[Picture]] = defaultdict(list)
    for part in threaded(summarise, chunked(split.source, [*samples])):
        for picture in sorted(part, key=lambda each: each.index):
            by_channels[picture.shape[2]].append(picture)
    for pictures in sorted(by_channels.values(), key=len, reverse=True):
        yield Column(split, keys, pictures)


def _summarise_chunk(source: Source, chunk: Array, samples: dict[int, Sample]) -> Iterator[Picture]:
    for batch in readable(source, chunk):
        for index, image in zip(batch.indices.tolist(), batch.images, strict=True):
            with np.errstate(all="ignore"):
                yield _summarise(index, samples[index], image, batch.form.axes)


def _summarise(index: int, sample: Sample, image: Array, axes: str) -> Picture:
    rows, columns = (((np.arange(PROBE) + 0.5) * n / PROBE).astype(int) for n in image.shape[:2])
    probe = image[rows[:, None], columns].astype(np.promote_types(image.dtype, np.float32))
    plane = np.ascontiguousarray(image[..., min(image.shape[2] - 1, 1)], np.float32)
    thumbnail = Image.fromarray(plane).resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BOX)
    return Picture(
        index,
        sample,
        image.shape,
        image.dtype,
        axes,
        probe,
        np.asarray(thumbnail),
        float(image.min()),
        float(image.max()),
        bool((probe == probe[0, 0]).all() and (image == image[0, 0]).all()),
        _measure_sharpness(plane),
        zlib.crc32(plane.data, zlib.crc32(probe.tobytes())),
    )


def _measure_sharpness(plane: Array) -> float:
    """Compare second differences over one pixel and over two. Aliasing raises the ratio."""
    top, left = (max(side - CENTRE, 0) // 2 for side in plane.shape)
    centre, sums = plane[top : top + CENTRE, left : left + CENTRE], np.full(2, 1e-20)
    for x in (centre, centre.T):
        for k, lag in enumerate((1, 2)):
            sums[k] += np.abs(x[2 * lag :] + x[: -2 * lag] - 2 * x[lag:-lag]).sum()
    return float(np.log(sums[0] / sums[1]))
