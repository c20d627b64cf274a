"""`fit`: the device that turned each before image into its after image."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ungarble._core import Array, InputError, PathLike, Progress, dimensions, silent
from ungarble.datasets import Images, claim
from ungarble.datasets.collections import collect
from ungarble.devices import pairs as pairing
from ungarble.devices import rearrangements
from ungarble.devices.alignment import follows_exif
from ungarble.devices.device import Device, claim_folder, save_all
from ungarble.devices.functions import Caller, Function, Input, list_inputs
from ungarble.devices.marks import Marked, fit_marked
from ungarble.devices.pairs import Pairs
from ungarble.devices.search import recover
from ungarble.devices.search.verdict import judge
from ungarble.transforms import EXIF_TURNS, Pipeline, Transform
from ungarble.transforms.pipelines import Overlay, Scale, Upright
from ungarble.transforms.pipelines.placing import size_of

MOST_PIXELS = 1 << 24
SMALL = 1 << 12  # pixels of a before image, up to which one alone gives little to line up by
MARKED_PIXELS = 1 << 21  # up to which a pattern is solved for through a resampling
PLAIN_VALUES = 4  # a pattern of so few may be a fill or an offset
BRIEF = 0.08  # the share of a search's effort that finds a formula for a curve, if there is one
SHAPES_KEPT = 16
PROBES = ((229, 611), (617, 301), (151, 187))  # sizes at which a function is asked


def fit(
    before: Images | Function,
    after: Images | Function,
    *,
    name: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Device:
    """Find the stages of one device from what went in and what came out.

    Args:
        before, after: Images that are paired by name, or by place in an array. One of the two may
            be a function of an image, which is then called on those of the other.
        name: By default, that of `out`.
        out: An `.npz` file to save the device in.
        overwrite: Replace `out` if it is a file, or an earlier output.
        progress: Called with a step's name, the units done and the units in all.

    Returns:
        The device, which says whether it `fits`.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> device = fit(images := cifar()[:4], images[..., ::-1])
        >>> device.transform, device.residual_mse
        (ChannelOrder(name='bgr'), 0.0)
    """
    name = name or (Path(out).stem if out else "device")
    functions = [each for each in (before, after) if callable(each)]
    sides = [each for each in (before, after) if not callable(each)]
    if not sides:
        raise InputError("fit needs images as well as a function: to compare two, use diff")
    found = [collect(sides[0])] if functions else pairing.gather(*sides)
    inputs = [path for each in found for path in each.origin.paths]
    output = None if out is None else claim(out, inputs, overwrite=overwrite)
    if functions:
        given = list_inputs(found[0])
        device = fit_function(name, Caller.find(functions[0], given[0]), given, progress)
    else:
        device = fit_pairs(name, pairing.matched(*found), progress)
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
    """Fit devices from images whose left half is before, and whose right half is after.

    Args:
        pairs: A folder with a subfolder of such images for each device, or those of one device.
        out: A folder to save the devices in.
        overwrite: Replace `out` if it is a file, or an earlier output.
        progress: Called with a step's name, the units done and the units in all.

    Returns:
        A device for each subfolder, with its name.

    Example:
        >>> from ungarble.demo.garbled import cifar
        >>> images = cifar()[:4]
        >>> (device,) = fit_side_by_side(np.concatenate([images, images[:, ::-1]], axis=2))
        >>> device.transform
        Turn(name='flip')
    """
    images = collect(pairs)
    output = None if out is None else claim_folder(out, images.origin.paths, overwrite)
    devices, by_name = [], pairing.side_by_side(images)
    for done, (name, each) in enumerate(by_name.items()):
        progress("Fitting devices", done, len(by_name))
        devices.append(fit_pairs(name, each))
    if output:
        save_all(devices, output)
    return devices


def fit_function(name: str, caller: Caller, inputs: list[Input], progress: Progress) -> Device:
    """Fit a function, and ask it at other sizes too. If its answers differ, they join the pairs."""
    device = fit_pairs(name, pairs := caller.make_pairs(inputs), progress)
    for probing in (*PROBES, None, None) if device.pipeline else ():
        if not (size := probing or device.telling_size):
            break
        probe = Scale("fixed", size, kernel="torch-bicubic").run(pairs.before[0])
        try:
            asked = caller.make_pairs([Input(dimensions(size), probe)])
        except InputError:  # it need not take every size
            continue
        wider = Pairs(
            asked.names + pairs.names,
            [probe, *pairs.before],
            [*asked.after, *pairs.after],
            pairs.axes,
            [1, *pairs.orientations] if pairs.orientations else (),
        )
        if probing and _reproduces(device, probe, asked.after[0]):
            pairs = wider
        elif (refitted := fit_pairs(name, wider, progress)).fits and not refitted.left_out:
            device, pairs = refitted, wider
        else:
            return replace(device, failing_size=size)
    return device


def _reproduces(device: Device, before: Array, after: Array) -> bool:
    level = max(float(np.ptp(after)) / 255, 1e-9) if after.dtype.kind == "f" else 1.0
    pipeline = device.pipeline
    return pipeline is not None and judge(pipeline.stages, before, after, level).fits


def fit_pairs(name: str, pairs: Pairs, progress: Progress = silent) -> Device:
    """Any pairs may be a pipeline. Those of one size may also be a fault, or bear a pattern."""
    largest = max(x[..., 0].size for x in (*pairs.before, *pairs.after))
    if largest > MOST_PIXELS:
        raise InputError(f"{name}: pairs may have {MOST_PIXELS:,} pixels: use `device probe`")
    if not any((x != x[0, 0]).any() for x in (*pairs.before, *pairs.after)):
        raise InputError(f"{name}: the pictures are flat, and so show nothing: use `device probe`")
    if (stacks := pairs.stacks) is None or pairs.orientations:
        return _plausible(_pipeline(name, pairs, progress), pairs)
    if moved := rearrangements.by_name(*stacks) or (
        rearrangements.only_moved(*stacks) and rearrangements.by_search(*stacks)
    ):
        return _proven(name, moved, pairs)
    if curve := rearrangements.by_curve(*stacks):
        # A formula is better, as it holds for values that no pair has.
        device = _pipeline(name, pairs, progress, BRIEF)
        return device if device.fits else _proven(name, curve, pairs)
    small = pairs.before[0][..., 0].size <= SMALL and largest <= 4 * SMALL
    marked = _marked(name, fit_marked(*stacks), pairs) if small else None
    if marked and not (marked.pattern and _is_plain(marked)):
        return marked
    if (device := _pipeline(name, pairs, progress)).fits:
        return device
    if not marked and (table := rearrangements.by_search(*stacks)):
        return _proven(name, table, pairs)
    if not small and largest <= MARKED_PIXELS and _share_a_pattern(device, pairs):
        marked = _marked(name, fit_marked(*stacks), pairs)
    return marked or _plausible(device, pairs)


def _is_plain(device: Device) -> bool:
    pattern = device.pattern
    assert pattern
    return len(np.unique(pattern.offsets[~pattern.unknown].round(3))) <= PLAIN_VALUES


def _share_a_pattern(device: Device, pairs: Pairs) -> bool:
    """Whether most of a pipeline's error, without any overlay, is the same in all pairs."""
    stacks = pairs.only(range(min(len(pairs.names), 8))).stacks
    assert stacks
    assert isinstance(device.transform, Pipeline)
    bare = tuple(stage for stage in device.transform.stages if not isinstance(stage, Overlay))
    made = replace(device.transform, stages=bare).apply(stacks[0])
    if not device.explained or made.shape != stacks[1].shape:
        return False
    errors = made.astype(np.float32) - stacks[1]
    return bool(np.mean(errors.mean(axis=0) ** 2) > 0.6 * np.mean(errors**2))


def _plausible(device: Device, pairs: Pairs) -> Device:
    if not (device.fits or device.explained) and pairing.look_misordered(pairs):
        raise InputError(
            f"{device.name}: the pairs seem misordered: both sides hold the same pictures"
        )
    return device


def _device(
    name: str, transform: Transform, mse: float, pairs: Pairs, kept: Iterable[int]
) -> Device:
    own = pairs.only(sorted(kept))
    left_out = tuple(sorted(set(pairs.names) - set(own.names), key=pairs.names.index))
    first = own.before[0]
    example = (
        *size_of(first),
        first.shape[2],
        first.dtype.name,
        own.after[0].dtype.name,
        pairs.axes,
    )
    return Device(name, transform, mse, left_out=left_out, example=example, pairs=own)


def _with_kernels(
    device: Device, ties: Sequence[Sequence[str]], rivals: Mapping[str, float]
) -> Device:
    """SciPy's modes have one name, as they differ in a last row at most."""
    ties = [list(dict.fromkeys(name.removesuffix("-constant") for name in each)) for each in ties]
    kernels = ties[0] if len(ties) == 1 else [", then ".join(" or ".join(each) for each in ties)]
    least = {
        name.removesuffix("-constant"): mse
        for name, mse in sorted(rivals.items(), key=lambda item: -item[1])
    }
    ranked = dict(sorted(least.items(), key=lambda item: item[1]))
    return replace(device, kernels=tuple(filter(None, kernels)), rivals=ranked)


def _proven(name: str, transform: Transform, pairs: Pairs) -> Device:
    stacks = pairs.stacks
    assert stacks
    agree = rearrangements.agreeing(transform, *stacks)
    doubt = rearrangements.ambiguous_places(transform, stacks[0][agree])
    return replace(_device(name, transform, 0.0, pairs, np.flatnonzero(agree)), doubtful=doubt)


def _marked(name: str, found: Marked | None, pairs: Pairs) -> Device | None:
    if found is None:
        return None
    return _with_kernels(
        _device(name, found.transform, found.mse, pairs, found.kept), found.ties, found.rivals
    )


def _pipeline(name: str, pairs: Pairs, progress: Progress, effort: float = 1.0) -> Device:
    turned = [
        EXIF_TURNS[tag].apply(x[None])[0]
        for tag, x in zip(pairs.orientations, pairs.before, strict=False)
    ]
    upright = bool(turned) and follows_exif(pairs.before, turned, pairs.after, pairs.orientations)
    pairs = replace(pairs, before=turned) if upright else pairs
    found = recover(pairs, progress, effort)
    shapes = tuple(dict.fromkeys((x.shape[0], x.shape[1], x.shape[2]) for x in pairs.before))
    widest = max(shapes, key=lambda shape: shape[2])
    kept_shapes = tuple(dict.fromkeys([*shapes[:SHAPES_KEPT], widest]))
    stages = (*[Upright()] * upright, *found.stages)
    transform = Pipeline(stages, kept_shapes, pairs.before[0].dtype.name)
    device = _device(name, transform, found.mse, pairs, found.kept)
    device = replace(
        device,
        fits=found.fits,
        explained=found.explained,
        obstacle=found.obstacle,
        telling_size=found.telling_size,
    )
    return _with_kernels(device, found.ties, found.rivals)
