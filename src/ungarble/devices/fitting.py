"""`fit`: the device that turned each before image into its after image."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError, PathLike, Progress, silent
from ungarble.datasets import Images, claim
from ungarble.datasets.collections import collect
from ungarble.devices import pairs as pairing
from ungarble.devices import rearrangements
from ungarble.devices.device import Device, claim_folder, save_all
from ungarble.devices.marks.geometry import swapped, with_each_kernel
from ungarble.devices.pairs import Pairs
from ungarble.devices.marks.registration import Placement, register
from ungarble.devices.marks.resampler import Model, ResamplerFit
from ungarble.transforms import Transform

MOST_PIXELS = 1 << 21
POOR = 2.0  # squared grey levels; a wrong kernel leaves 5 or more on sharp images, and rounding 0.1
LINED_UP = 0.5  # the correlation below which registration has found nothing
OUTLIER = 8  # times the error of the median pair


def fit(
    before: Images,
    after: Images,
    *,
    name: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Device:
    """Find the stages of one device from what went in and what came out, and save it to `out`."""
    old, new = collect(before), collect(after)
    inputs = [*old.origin.paths, *new.origin.paths]
    output = None if out is None else claim(out, inputs, overwrite=overwrite)
    device = fit_pairs(name or (Path(out).stem if out else "device"), pairing.matched(old, new))
    if output:
        with output.staged() as file:
            device.save(file)
    return device


def fit_side_by_side(
    pairs: Images,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Device]:
    """Fit a device for each subfolder of images whose left half is before, and right half after."""
    images = collect(pairs)
    output = None if out is None else claim_folder(out, images.origin.paths, overwrite)
    devices, by_name = [], pairing.side_by_side(images)
    for done, (name, each) in enumerate(by_name.items()):
        progress("Fitting devices", done, len(by_name))
        devices.append(fit_pairs(name, each))
    if output:
        save_all(devices, output)
    return devices


def fit_pairs(name: str, pairs: Pairs) -> Device:
    before, after = pairs.before, pairs.after
    if before.shape[3] != after.shape[3]:
        counts = f"{before.shape[3]} channels before and {after.shape[3]} after"
        raise InputError(f"{name}: the pairs have {counts}: convert the before images first")
    if max(before[0, ..., 0].size, after[0, ..., 0].size) > MOST_PIXELS:
        raise InputError(f"{name}: pairs may have {MOST_PIXELS:,} pixels: use `device probe`")
    if named := rearrangements.by_name(before, after):
        return _proven(name, named, pairs)
    if rearrangements.only_moved(before, after) and (
        found := rearrangements.by_search(before, after)
    ):
        return _proven(name, found, pairs)
    placement = register(before, after)
    device = _resampler(name, pairs, placement) if placement.correlation > LINED_UP else None
    if device and device.fits and (device.residual_mse or 0) < POOR / 4:
        return device
    if found := rearrangements.by_search(before, after):
        return _proven(name, found, pairs)
    if not (device and device.fits) and pairing.look_misordered(pairs):
        raise InputError(f"{name}: the pairs seem misordered: both sides hold the same pictures")
    return device or _resampler(name, pairs, placement)


def _proven(name: str, transform: Transform, pairs: Pairs) -> Device:
    agree = rearrangements.agreeing(transform, pairs.before, pairs.after)
    doubt = rearrangements.ambiguous_places(transform, pairs.before[agree])
    return Device(
        name,
        transform,
        0.0,
        left_out=tuple(pairs.only(~agree).names),
        doubtful=doubt,
        pairs=pairs.only(agree),
    )


def _resampler(name: str, pairs: Pairs, placement: Placement) -> Device:
    if pairs.before.dtype != pairs.after.dtype:
        pairs = Pairs(pairs.names, pairs.before.astype(np.float32), pairs.after.astype(np.float32))
    everything = ResamplerFit(pairs.before, pairs.after)
    stages = everything.outline(placement)
    wrong = _outliers(Model(stages).errors(pairs.before, pairs.after), everything.unit)
    fitter = ResamplerFit(pairs.before[~wrong], pairs.after[~wrong])
    if wrong.any():
        stages = fitter.outline(register(fitter.before, fitter.after))
    model = fitter.fit(stages)
    mse, (kernels, rivals) = fitter.mse(model), _rivals(fitter, model)
    fits = mse < POOR * fitter.unit**2 and fitter.tested(model)
    return Device(
        name,
        model.transform,
        mse,
        fits,
        kernels,
        rivals,
        tuple(pairs.only(wrong).names),
        pairs=pairs.only(~wrong),
    )


def _outliers(errors: Array, unit: float) -> Array:
    """Pairs whose error is far from that of the others, which a pattern gives to all alike."""
    own = np.mean((errors - np.median(errors, axis=0)) ** 2, axis=(1, 2, 3))
    return own > OUTLIER * np.median(own) + 25 * unit**2


def _rivals(fitter: ResamplerFit, model: Model) -> tuple[tuple[str, ...], dict[str, float]]:
    """The kernels that give the model's own output, and every kernel's residual.

    A rival is excused any error that all pairs share, which another pattern might have absorbed.
    """
    before, after = fitter.before[: fitter.enough], fitter.after[: fitter.enough]
    own = model.errors(before, after)
    ties, rivals = [], {}
    for place, stage in enumerate(model.stages):
        same = []
        for name, other in with_each_kernel(stage):
            natural = other.truncated == stage.truncated
            other = replace(other, truncated=stage.truncated)  # type: ignore[type-var]
            errors = replace(model, stages=swapped(model.stages, place, other)).errors(
                before, after
            )
            if np.allclose(errors, own, 0, 1e-3 * fitter.unit):
                same.append((not natural, name))
            excused = errors.var(axis=0).mean() if model.pattern and len(errors) > 2 else np.inf
            label = f"{stage.kind}: {name}" if len(model.resampling) > 1 else name
            rivals[label] = round(float(min(np.mean(errors**2), max(excused, np.mean(own**2)))), 4)
        if same:
            # A library that rounds another way gives this output only with a cast of the user's.
            ties.append([name for odd, name in same if odd == min(same)[0]])
    kernels = ties[0] if len(ties) == 1 else [", then ".join(" or ".join(each) for each in ties)]
    return tuple(filter(None, kernels)), dict(sorted(rivals.items(), key=lambda item: item[1]))
