"""A camera's fingerprint is the uneven sensitivity of its pixels (PRNU).

It is estimated from the noise of the camera's photographs, as Chen, Fridrich, Goljan and Lukas
(2008) do, and is looked for by correlation. Each sample counts by its brightness, which the gain
multiplies, and less where the scene's own detail leaks into the noise.
"""

import numpy as np
import pywt

from ungarble._core import Array, InputError, PathLike, Progress, dimensions, silent
from ungarble._scipy import fft, ndimage, special
from ungarble.datasets import Batch, Images
from ungarble.datasets.collections import open_plain, subfolders
from ungarble.devices.device import Device, claim_folder, save_all
from ungarble.transforms import Sensitivity

SIGMA = 5.0  # grey levels: the noise that the denoiser is told to expect
GREY = np.array([0.3, 0.6, 0.1], np.float32)
SMALLEST = 32
BLOCK = 8  # what repeats at this period is JPEG's or the colour filter's, and not this sensor's


def fingerprint(
    photographs: Images,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Device]:
    """Learn the sensor noise of cameras from their photographs.

    Args:
        photographs: A folder with a subfolder for each camera, or the images of one camera. Bright,
            plain ones, such as sky, are best.
        out: A folder to save the devices in.
        overwrite: Replace `out` if it is a file, or an earlier output.
        progress: Called with a step's name, the units done and the units in all.

    Returns:
        A device for each camera, which `attribute` takes.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> skies = rng.normal(1, 0.02, (64, 64, 1)) * rng.normal(180, 2, (9, 64, 64, 3))
        >>> (camera,) = fingerprint(skies[:8].astype(np.uint8))
        >>> attribute(skies[8:].astype(np.uint8), camera).images[0].device
        'camera'
    """
    source = open_plain(photographs)
    output = None if out is None else claim_folder(out, source.origin.paths, overwrite)
    cameras = subfolders(source.names, source.origin, "camera")
    sums: dict[str, Array] = {}
    left_out: dict[str, list[str]] = {}
    for index, name in enumerate(source.names):
        progress("Extracting sensor noise", index, len(source.names))
        camera, (item,) = cameras[index], source.read([index])
        if not isinstance(item, Batch) or not np.isfinite(item.images).all():
            left_out.setdefault(camera, []).append(name)
            continue
        terms = np.stack(_weighted_noise(item.images[0]))
        if terms.shape != sums.setdefault(camera, terms * 0).shape:
            sizes = [dimensions(each.shape[1:]) for each in (terms, sums[camera])]
            raise InputError(f"{name} is {sizes[0]}, and the others of its camera are {sizes[1]}")
        sums[camera] += terms
    if missing := left_out.keys() - sums.keys():
        raise InputError(f"no photograph of {min(missing)} can be read")
    devices = [
        Device(camera, Sensitivity(_gains(*terms)), left_out=tuple(left_out.get(camera, ())))
        for camera, terms in sums.items()
    ]
    if output:
        save_all(devices, output)
    return devices


def _gains(noise: Array, weight: Array) -> Array:
    gains = _whitened(noise / (weight + 0.05 * weight.mean() + 1e-12))
    return gains.clip(-0.5, 0.5).astype(np.float32)


def _weighted_noise(image: Array) -> tuple[Array, Array]:
    """For the model noise = brightness x gain + the rest: the two sums of its least squares."""
    if min(image.shape[:2]) < SMALLEST:
        raise InputError(f"sensor noise needs {SMALLEST}x{SMALLEST} pixels, not {image.shape[:2]}")
    white = np.iinfo(image.dtype).max if image.dtype.kind != "f" else 1 if image.max() <= 1 else 255
    colours = image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)
    colours = colours * np.float32(255 / white)
    grey = colours @ GREY
    noise = np.dstack([_noise(colours[..., channel]) for channel in range(3)]) @ GREY
    brightness = (grey - noise).clip(0) * (colours.max(axis=2) < 253)
    spread = np.sqrt(ndimage.uniform_filter(noise**2, 9) + 0.05)
    return noise * brightness / spread, brightness**2 / spread


def _noise(grey: Array) -> Array:
    """What a Wiener filter in the wavelet domain takes out (Mihcak and others, 1999)."""
    smooth, *bands = pywt.wavedec2(
        grey, "db4", level=min(4, pywt.dwtn_max_level(grey.shape, "db4"))
    )
    kept = [tuple(_shrunk(band, band**2, SIGMA**2) for band in level) for level in bands]
    return pywt.waverec2([smooth * 0, *kept], "db4")[: grey.shape[0], : grey.shape[1]]


def _shrunk(values: Array, energy: Array, variance: float) -> Array:
    """The part of `values` that noise of this variance accounts for."""
    local = np.min([ndimage.uniform_filter(energy, size) for size in (3, 5, 7, 9)], axis=0)
    return values * variance / np.maximum(local, variance)


def _whitened(plane: Array) -> Array:
    """Without what cameras of one model share: lines, blocks, and peaks in the spectrum."""
    plane = plane.copy()
    for row, column in np.ndindex(2, 2):
        part = plane[row::2, column::2]
        part -= part.mean(axis=0)
        part -= part.mean(axis=1, keepdims=True)
    for row, column in np.ndindex(BLOCK, BLOCK):
        plane[row::BLOCK, column::BLOCK] -= plane[row::BLOCK, column::BLOCK].mean()
    spectrum = fft.fft2(plane, norm="ortho")
    return fft.ifft2(
        _shrunk(spectrum, np.abs(spectrum) ** 2, plane.var() + 1e-30), norm="ortho"
    ).real


def camera_scores(sensors: list[Sensitivity], image: Array) -> list[float]:
    """For each sensor, minus the log of the chance of so good a match from another camera.

    The match at every other alignment of the fingerprint shows what chance gives.
    """
    spectrum = fft.rfft2(_whitened(_weighted_noise(image)[0]))
    scores = []
    for sensor in sensors:
        matches = fft.irfft2(spectrum * fft.rfft2(sensor.gains).conj(), sensor.gains.shape)
        scores.append(-float(special.log_ndtr(-matches[0, 0] / (matches.std() + 1e-30))))
    return scores
