"""Measured and computed maps: masks, phases, flow, depth, spectra and scans."""

import numpy as np
from scipy import ndimage

from training.made.canvas import Canvas, as_bytes, unit
from ungarble._core import Array


def _surface(c: Canvas) -> Array:
    """Something smooth to measure, from 0 to 1."""
    y, x = c.grid() / max(c.shape)
    match c.pick("terrain", "terrain", "picture", "lens"):
        case "picture":
            return unit(ndimage.gaussian_filter(c.photograph().mean(axis=2), c.pick(1, 2, 4)))
        case "lens":
            terms = np.stack([x, y, x * x, y * y, x * y, np.sin(6 * x) * np.cos(5 * y) / 4])
            return unit(np.tensordot(c.rng.normal(size=6), terms, 1))
    return c.field(c.pick(1.7, 2, 2.5, 3.5))


def label_maps(c: Canvas) -> Array:
    count = c.pick(2, 2, 3, 6, 20)
    if c.chance(0.3):  # cells
        seeds = c.rng.random(c.shape) > 1 - 3 * count / (c.height * c.width)
        rows, columns = ndimage.distance_transform_edt(~seeds, return_indices=True)[1]
        labels = (rows * 7 + columns * 13) % count
    else:
        labels = (_surface(c) ** c.pick(1, 3) * count * 0.999).astype(int)
    if c.chance(0.2):
        labels = np.where(labels != ndimage.maximum_filter(labels, 2), count, labels * c.pick(0, 1))
    numbers = np.append(np.arange(count), 255)
    table = c.pick(numbers, numbers * (255 // count), c.style.integers(256, size=(count + 1, 3)))
    return table[labels].clip(0, 255).astype(c.pick("u1", "u1", "u1", "i4"))


def phase_maps(c: Canvas) -> Array:
    """Wrapped phases, and the angles of gradients."""
    surface = _surface(c)
    if c.chance(0.35):
        surface = c.photograph().mean(axis=2) if c.chance(0.5) else surface
        turns = np.arctan2(*np.gradient(surface)) / np.pi / c.pick(1, 2) + c.pick(0, 0.5)
    else:
        turns = surface * c.pick(0.8, 1.2, 2, 4, 10) + c.rng.random()
        turns += c.rng.normal(0, c.pick(0, 0, 0.01, 0.05), c.shape)
    turns %= 1
    if c.chance(0.6):
        return (turns * c.pick(255, 255.99, 255.99, 179.9)).astype(np.uint8)
    return (
        (turns * 65535).astype(np.uint16).view(c.pick("u2", "i2"))
        if c.chance(0.5)
        else c.stored(turns)
    )


def flow_and_normals(c: Canvas) -> Array:
    down, across = np.gradient(_surface(c) * c.pick(5, 30, 100))
    if c.chance(0.35):
        return np.dstack([down, across]).astype(np.float32)
    normals = np.dstack([across, down, np.ones(c.shape)])
    return as_bytes(127.5 + 127.5 * normals / np.linalg.norm(normals, axis=2, keepdims=True))


def depth_maps(c: Canvas) -> Array:
    depth = unit(_surface(c) + (c.field(2.5) > 0.6) * c.rng.random() + c.grid()[0] / c.height)
    depth[c.field(c.pick(1, 2)) < c.pick(0, 0.25)] = 0
    if c.chance(0.15):  # the returns of a lidar
        depth *= (c.rng.random(c.shape) < 0.5) & (c.grid()[0] % c.pick(1, 2, 4) == 0)
    return c.stored(depth)


def packed_values(c: Canvas) -> Array:
    """A height or a depth whose bytes lie in the channels."""
    heights = (_surface(c) * c.pick(400, 1500, 6000, 65535, 2**20)).astype(int) + c.pick(0, 100_000)
    planes = [heights >> shift & 255 for shift in c.pick((16, 8, 0), (0, 8, 16), (8, 0, 24))]
    return np.dstack(planes).astype(np.uint8)


def spectrograms(c: Canvas) -> Array:
    (y, x), rng = c.grid(), c.rng
    pitch = rng.uniform(3, 4 + c.height / 6) * (1 + c.pick(0, 0.3) * c.field(3)[0])
    voiced = (c.field(1.5)[0] > rng.uniform(0, 0.6)) * np.exp(-y / c.height * rng.uniform(1, 8))
    power = 300 * voiced * np.cos(np.pi * y / pitch) ** 8 + np.exp(
        3 * c.field(2) - 3 * y / c.height
    )
    power += 20 * (x % rng.integers(5, 40) == 0) * c.pick(0, 1)
    power *= ndimage.uniform_filter(rng.exponential(size=c.shape), c.pick(1, 2, 3))
    return c.stored(
        unit(np.log(power + 0.02) if c.chance(0.8) else np.sqrt(power.clip(0)))[:: c.pick(1, -1)]
    )


def spectra(c: Canvas) -> Array:
    """The magnitude of a Fourier transform, centred or not."""
    magnitude = np.log1p(np.abs(np.fft.fft2(c.photograph().mean(axis=2))))
    return c.stored(unit(np.fft.fftshift(magnitude) if c.chance(0.6) else magnitude))


def scans(c: Canvas) -> Array:
    """Slices through a body, under a scanner's noise."""
    y, x = c.grid() / np.array(c.shape)[:, None, None] - 0.5
    body = np.hypot(y * c.rng.uniform(1, 1.5), x) < c.rng.uniform(0.3, 0.5)
    tissue = ndimage.gaussian_filter(body * (1 + np.round(c.field(2) * 3) / 3), 0.8) / 2
    noise = ndimage.gaussian_filter(
        c.rng.normal(0, c.pick(0.01, 0.03, 0.1), c.shape), c.pick(0, 0.7)
    )
    if c.chance(0.5):
        padding = np.hypot(y, x) > c.pick(0.5, 1)
        return np.where(padding, -2000, (tissue + noise) * 2000 - c.pick(0, 1000)).astype(np.int16)
    return c.stored(unit(np.abs(tissue + noise)))


def faint_sources(c: Canvas) -> Array:
    """Stars, cells and speckle, where noise is much of the picture."""
    points = (c.rng.random(c.shape) < c.pick(0.003, 0.02)) * c.rng.exponential(300, c.shape)
    light = ndimage.gaussian_filter(points, c.pick(0.6, 1, 2.5)) + _surface(c) ** 3 * c.pick(3, 30)
    speckle = ndimage.uniform_filter(c.rng.gamma(3, size=c.shape), c.pick(1, 2))
    return c.stored(unit(light * speckle if c.chance(0.3) else c.rng.poisson(light.clip(0) + 1)))


def simulations(c: Canvas) -> Array:
    """Fields on a periodic domain, which any roll would leave as good."""
    planes = [c.field(c.pick(1.5, 2, 3), periodic=True) for _ in range(c.pick(1, 1, 2, 3))]
    field = np.squeeze(np.dstack(planes))
    return c.stored(
        c.pick(field, field, unit(np.tanh(20 * (field - 0.5))), unit(np.sin(20 * field)))
    )


def cubes(c: Canvas) -> Array:
    """Many bands, each a mixture of a few maps."""
    maps = np.dstack([c.photograph() / 255, c.field(1.7)]).astype(np.float32)
    bands = np.abs(c.style.normal(size=(4, c.pick(5, 8, 13))).cumsum(axis=1))
    return c.stored(unit(maps @ bands.astype(np.float32)))


KINDS = (
    *(label_maps, phase_maps, flow_and_normals, depth_maps, packed_values, spectrograms),
    *(spectra, scans, faint_sources, simulations, cubes),
)
