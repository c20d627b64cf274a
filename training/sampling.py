"""Draw clean images from the corpus, varied in size, channels and type as data sets are."""

import io
import pickle
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import av
import numpy as np
from PIL import Image

from training import corpus
from training.made import KINDS, NO_PICTURES, Canvas
from training.made.canvas import as_bytes, resized
from ungarble._core import Array
from ungarble.datasets import batches
from ungarble.datasets.collections import open_plain
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS

MOST_IMAGES, MOST_BYTES = 3000, 200e6  # of one source, in memory
LONGEST = 512  # a larger image is shrunk or cropped to this
SMALL_SIDES = (16, 16, 20, 22, 24, 28, 28, 32, 32, 32, 32, 32, 32, 40)
LARGE_SIDES = (48, 48, 56, 64, 64, 64, 96, 96, 128, 128, 150, 160, 192, 224, 256, 320)
FRAME_SHAPES = ((240, 320), (288, 352), (360, 480), (360, 640), (480, 640), (540, 720), (512, 512))
SHARES = {"photographs": 0.27, "made": 0.3, "packages": 0.33, "arrays": 0.1}

Rng = np.random.Generator


@dataclass(frozen=True)
class Drawn:
    """Clean images of one source and one shape."""

    source: str
    images: Array
    pictures: bool  # False for arrays such as signals, in which no fault is planted


class Sampler:
    def __init__(self, *roles: corpus.Role) -> None:
        self.pools = {source.name: _pool(source) for source in corpus.gather(*roles)}
        self._alike: dict[str, dict[object, list[Array]]] = {}
        for name, pool in self.pools.items():
            self._alike[name] = defaultdict(list)
            for image in pool:
                self._alike[name][image.shape, image.dtype].append(image)
        packages = [name for role in roles for name in corpus.PACKAGES[role]]
        photographs = [name for name in self.pools if name.startswith("photos")]
        self._sections = {
            "photographs": photographs,
            "made": list(KINDS),
            "packages": packages,
            "arrays": [name for name in self.pools if name not in packages + photographs],
        }
        self._photographs = [
            x for name in photographs for x in self.pools[name] if x.shape[2] == 3 and len(x) > 64
        ]
        self._sprites = [
            x
            for name in packages
            for x in self.pools[name]
            if x.shape[2] == 4 and x.dtype == np.uint8 and max(x.shape) <= 128
        ]

    def source(self, rng: Rng, section: str = "") -> str:
        """The name of a source or of a made kind, from the given section or from any."""
        names = self._sections[section or rng.choice(list(SHARES), p=list(SHARES.values()))]
        return names[rng.integers(len(names))]

    def draw(self, source: str, rng: Rng, count: int = 1, small: bool = True) -> Drawn:
        """Up to `count` images, all varied in one way. `small` ones fit in one crop, mostly."""
        seed, shape = rng.integers(1 << 62), _random_shape(rng, small)
        if source in KINDS:
            images = [self.make(source, shape, seed, rng) for _ in range(count)]
            if source not in NO_PICTURES and rng.random() < 0.5:
                images = [_restyled(x, np.random.default_rng(seed), rng) for x in images]
        else:
            images = self._resampled(source, shape, rng, count, small)
            images = [_restyled(x, np.random.default_rng(seed), rng) for x in images]
        if rng.random() < 0.25 and not source.startswith("photos"):
            images = [x.swapaxes(0, 1) for x in images]
        alike = [x for x in images if (x.shape, x.dtype) == (images[0].shape, images[0].dtype)]
        mirrored = np.array(alike)[:, :, :: rng.choice([1, -1])]
        return Drawn(source, np.ascontiguousarray(mirrored), source not in NO_PICTURES)

    def draw_frame(self, rng: Rng) -> Drawn:
        """Draw one RGB picture of a video's size, whose detail is soft for having been enlarged."""
        shape = np.add(FRAME_SHAPES[rng.integers(len(FRAME_SHAPES))], rng.choice([0, 0, 2, 10]))
        while True:
            section = rng.choice(["photographs", "made", "packages"], p=[0.65, 0.2, 0.15])
            drawn = self.draw(self.source(rng, section), rng, small=False)
            image = drawn.images[0]
            if drawn.pictures and image.dtype == np.uint8 and image.shape[2] == 3:
                frame = _fitted(image, shape, 1, Image.Resampling.BICUBIC, rng)
                return Drawn(drawn.source, frame[None], True)

    def make(self, kind: str, shape: Sequence[int], style: int, rng: Rng) -> Array:
        """One image of a made kind. Those of one `style` belong to one set."""
        return np.atleast_3d(KINDS[kind](self.canvas(shape, style, rng)))

    def canvas(self, shape: Sequence[int], style: int, rng: Rng) -> Canvas:
        return Canvas(*shape, np.random.default_rng(style), rng, self._photographs, self._sprites)

    def _resampled(
        self, source: str, shape: Sequence[int], rng: Rng, count: int, small: bool
    ) -> list[Array]:
        pool = self.pools[source]
        for _ in range(4):  # images at their own size are worth most
            first = pool[rng.integers(len(pool))]
            if fitting := (max(first.shape[:2]) <= 40) == small:
                break
        alike = self._alike[source][first.shape, first.dtype]
        whole = fitting and rng.random() < (0.85 if first.size < 150_000 else 0.3)
        if (whole and len(alike) > count // 2) or first.dtype != np.uint8:
            return _led_by(first, alike, rng, count)
        chosen = [x for x in _led_by(first, pool, rng, 3 * count) if _kind(x) == _kind(first)]
        zoom, kernel = rng.choice([0, 0.5, 1, 1, 1]), int(rng.choice([0, 1, 2, 2, 3, 3, 4]))
        return [_fitted(x, shape, zoom, kernel, rng) for x in chosen[:count]]


def _led_by(first: Array, pool: list[Array], rng: Rng, count: int) -> list[Array]:
    others = (pool[k] for k in rng.permutation(len(pool))[:count]) if count > 1 else ()
    return [first, *(x for x in others if x is not first)][:count]


def _kind(image: Array) -> tuple[int, np.dtype]:
    return image.shape[2], image.dtype


def _random_shape(rng: Rng, small: bool) -> tuple[int, int]:
    sides = SMALL_SIDES if small else LARGE_SIDES
    height = sides[rng.integers(len(sides))]
    if rng.random() < 0.55:
        return height, height
    width = int(np.clip(height * 2 ** rng.uniform(-0.8, 0.9), 12, 40 if small else LONGEST))
    return height, width - width % rng.choice([1, 4, 8])


def _fitted(image: Array, shape: Sequence[int], zoom: float, kernel: int, rng: Rng) -> Array:
    """A part of the image in this shape: a crop at `zoom` 0, and all of it, resized, at 1."""
    sides = [
        min(round(wanted ** (1 - zoom) * side**zoom), side)
        for wanted, side in zip(shape, image.shape, strict=False)
    ]
    top, left = (rng.integers(image.shape[k] - sides[k] + 1) for k in (0, 1))
    return resized(image[top : top + sides[0], left : left + sides[1]], *shape, kernel)


def through_jpeg(image: Array, quality: int) -> Array:
    picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
    picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.atleast_3d(Image.open(file))


def through_video(image: Array, rate_factor: int) -> Array:
    """As a frame of H.264, whose chroma is halved. An odd side is padded for it."""
    height, width, channels = image.shape
    even = np.pad(image, ((0, height % 2), (0, width % 2), (0, 3 - channels)), mode="edge")
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width, encoder.pix_fmt = *even.shape[:2], "yuv420p"
    encoder.options = {"crf": str(rate_factor), "preset": "veryfast"}
    encoder.thread_count = decoder.thread_count = 1
    # A converter of its own, since the threads of PyAV's shared one do not outlive a fork.
    convert = partial(av.video.reformatter.VideoReformatter().reformat, threads=1)
    given = convert(av.VideoFrame.from_ndarray(even), format="yuv420p")
    packets = encoder.encode(given) + encoder.encode(None)
    (frame,) = (frame for packet in (*packets, None) for frame in decoder.decode(packet))
    return convert(frame, format="rgb24").to_ndarray()[:height, :width, :channels]


def compress(images: Array, rng: Rng, video_share: float = 0.3) -> Array:
    """Put grey or RGB bytes through JPEG or H.264, all at one random quality."""
    video = rng.random() < video_share and min(images.shape[1:3]) >= 48
    codec = through_video if video else through_jpeg
    quality = int(rng.integers(18, 32) if video else rng.integers(70, 98))
    return np.array([codec(image, quality) for image in images])


def _restyled(image: Array, style: Rng, rng: Rng) -> Array:
    """Bytes with other channels, with noise, or in another type."""
    if image.dtype != np.uint8 or image.shape[2] > 4:
        return image
    channels, grain, tone, kind = style.random(4)
    if image.shape[2] in (2, 4) and channels < 0.4:
        opacity = image[..., -1:] / 255 if channels < 0.3 else 1
        image = as_bytes(image[..., :-1] * opacity + style.choice([0, 255]) * (1 - opacity))
    if image.shape[2] >= 3 and (channels < 0.06 or channels > 0.8):
        grey = (image[..., :3] @ np.float32([0.299, 0.587, 0.114])).astype(np.uint8)[..., None]
        image = np.dstack([*[grey] * (3 if channels > 0.97 else 1), image[..., 3:]])
    elif image.shape[2] == 3 and channels > 0.74:
        image = np.dstack([image, np.full_like(image[..., 0], 255)])
    elif image.shape[2] >= 3 and channels > 0.68:
        image = image[..., [2, 1, 0, 3][: image.shape[2]]]
    if grain < 0.08 and image.shape[2] in (1, 3):
        image = through_jpeg(image, int(style.integers(40, 96)))
    elif grain < 0.13 and image.shape[2] in (1, 3):
        image = as_bytes(
            image + rng.standard_normal(image.shape, np.float32) * style.uniform(1, 12)
        )
    elif grain < 0.17 and image.shape[2] == 3:  # rightly decoded from a format of video or displays
        raw = Raw.of(FORMATS[style.choice(["nv12", "yuyv422", "rgb565le"])], *image.shape[:2])
        image = raw.undo(raw.apply(image[None]))[0]
    elif grain < 0.22 and image.shape[2] == 3 and min(image.shape[:2]) >= 48:
        image = through_video(image, int(style.integers(18, 36)))
    if tone < 0.04 and image.shape[2] in (1, 3):
        image = ~image
    elif tone < 0.1:
        image = as_bytes(255 * style.uniform(0.3, 1) * (image / 255) ** style.uniform(0.5, 2))
    if kind > 0.16:
        return image
    fine = image + rng.random(image.shape, np.float32) * style.integers(2) * (image > 0)
    if kind < 0.08:
        spread = style.uniform(50, 70, image.shape[2]).astype(np.float32)
        return (fine / 255 if kind < 0.04 else (fine - 2 * spread) / spread).astype(np.float32)
    words = (fine * style.choice([4, 16, 255.99, 255.99])).astype(np.uint16)
    return (
        words if kind < 0.14 else (words // 2).astype(np.int16) - np.int16(style.choice([0, 500]))
    )


def _pool(source: corpus.Source) -> list[Array]:
    """Some of a source's images as a scan reads them, decoded once and kept in the cache."""
    path = source.cache / "pool.pickle"
    if not path.exists():
        opened, rng = open_plain(source.path), np.random.default_rng(0)
        pool: list[Array] = []
        for part in np.array_split(rng.permutation(len(opened.names))[:MOST_IMAGES], 30):
            if sum(image.nbytes for image in pool) < MOST_BYTES:
                images = (image for batch in batches(opened, part) for image in batch.images)
                pool += [_manageable(x, rng) for x in images if min(x.shape[:2]) >= 8]
        path.write_bytes(pickle.dumps([x for x in pool if (x != x[0, 0]).any()]))
    return pickle.loads(path.read_bytes())


def _manageable(image: Array, rng: Rng) -> Array:
    if (longest := max(image.shape[:2])) <= LONGEST:
        return image.copy()
    if image.dtype == np.uint8 and rng.random() < 0.5:
        return resized(image, *(max(side * LONGEST // longest, 8) for side in image.shape[:2]))
    top, left = (rng.integers(max(side - LONGEST, 0) + 1) for side in image.shape[:2])
    return image[top : top + LONGEST, left : left + LONGEST].copy()
