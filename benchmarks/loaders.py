"""`check` on healthy and buggy PyTorch loaders, which were written without knowledge of it."""

import logging
import re
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import albumentations as A
import numpy as np
import torch
from PIL import Image

import ungarble
from benchmarks.common import header, row, run, stopwatch
from benchmarks.loader_cases import sources, target_bugs
from benchmarks.loader_cases.bugs import BUGS
from benchmarks.loader_cases.healthy import HEALTHY
from training import data
from training.tiny import few, scaled

CAUSES = {
    "divided twice": "scaled-twice",
    "not divided": "unscaled",
    "mixed scales": "mixed-scales",
    "uint8 overflow": "overflow",
    "clipped after normalising": "clipped",
    "cast after normalising": "bit-depth",
    "NaN": "not-finite",
    "blank samples": "blank",
    "dead channel": "dead-channel",
    "16-bit saturation": "bit-depth",
    "inverted scans": "negative",
    "reshape for permute": "layout",
    "width and height swapped": "layout",
    "transposed images": "turn",
    "BGR": "channel-order",
    "shared buffer": "repeats",
    "worker seeds": "shared-seed",
    "unsharded stream": "repeats",
    "wrong index": "repeats",
    "overlapping splits": "split-overlap",
    "validation not normalised": "split-scale",
    "validation statistics": "split-scale",
    "flipped masks": "mask-turned",
    "transposed masks": "mask-turned",
    "shifted masks": "mask-shifted",
    "mispaired masks": "mask-mismatch",
    "interpolated masks": "mask-interpolated",
    "unscaled boxes": "box-outside",
    "unflipped boxes": "box-outside",
    "mixed box formats": "box-convention",
}
"""The fault that `check` should name for each bug."""


def check(loader):
    """Return the faults that fail a check, and its message."""
    logging.getLogger("ungarble").setLevel(logging.ERROR)
    try:
        ungarble.check(loader)
    except AssertionError as error:
        return re.findall(r"^(\S+)-\d+(?: \(\S+\))?: ", str(error), re.M) or ["?"], str(error)
    return [], ""


def healthy():
    header("Loader", "Runs", "Failed", "For")
    for name in few(list(HEALTHY)):
        faults = [check(HEALTHY[name](seed))[0] for seed in range(1, 1 + scaled(5, 1))]
        row(
            name, len(faults), sum(map(bool, faults)), ", ".join({x for own in faults for x in own})
        )


def paste_fix(bug, message, seed):
    """Run the first printed fix in the loader, and compare with the loader without its bug."""
    if not (fix := re.search(r"Fix: x = (.*)", message)):
        return ""
    names = {}
    exec("\n".join(re.findall(r"Needs: (.*)", message)), names)
    finish = eval(f"lambda x: {fix[1]}", names)
    fixed, right = (read_first(bug.build(seed, *x)) for x in ((True, finish), (False,)))
    is_right = fixed.shape == right.shape and torch.allclose(fixed, right, atol=0.01)
    faults = check(bug.build(seed, True, finish))[0]
    return f"{'right' if is_right else 'other'} tensors, {', '.join(faults) or 'passes'}"


def read_first(loader):
    return next(iter(loader["val"] if isinstance(loader, dict) else loader))[0]


def bugs():
    header("Bug", "Fails for", "Right cause", "With the fix")
    right = 0
    for name in few(list(BUGS)):
        faults, message = check(BUGS[name].build(1))
        right += (is_right := CAUSES[name] in faults)
        row(name, ", ".join(faults), is_right, paste_fix(BUGS[name], message, 1))
    row("all", "", right, "")


def masks():
    """Check small sets of CamVid, in which some or all masks are mirrored or mispaired."""
    header("Masks", "Samples", "Runs", "Fails with that cause", "Passes")
    for kind, cause in (("mirrored", "turned"), ("mispaired", "mismatch"), ("right", "")):
        for count in few([16, 128]):
            runs = [check(serve_masks(kind, count, k))[0] for k in range(scaled(640 // count, 1))]
            outcomes = Counter(f"mask-{cause}" in own or (None if own else False) for own in runs)
            row(kind, count, len(runs), outcomes[True], outcomes[False])


def serve_masks(kind, count, seed):
    records = sources.pick("camvid pairs", seed, count)
    partners = dict(zip(records, records[1:] + records[:1], strict=True))

    def fetch(record, rng):
        image, mask = target_bugs.crop_pair(record, rng, partners[record] * (kind == "mispaired"))
        mask = mask[:, ::-1] if kind == "mirrored" else mask
        return sources.normalise(image), torch.from_numpy(mask.astype(np.int64))

    return sources.serve(records, fetch, seed)


def speed():
    """Time a pass over a loader of JPEG files of about 500x375, and a check of it."""
    header("256 samples of 224x224", "Loading", "Checking, with the loading", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        records = []
        for k, path in enumerate(data.files("photos_more")[1::2][: scaled(256, 8)]):
            with Image.open(path) as image:
                size = [round(side * 500 / max(image.size)) for side in image.size]
                image.convert("RGB").resize(size).save(file := Path(folder, f"{k}.jpg"), quality=92)
            records.append((file, 0))
        for name, steps in list_recipes().items():
            build = partial(sources.classify, records, steps, 0)
            check(build())  # which loads the models
            seconds = np.median([time_loader(build) for _ in range(scaled(3, 1))], axis=0)
            row(name, *(f"{each:.2f} s" for each in seconds), f"{seconds[1] / seconds[0]:.1f}")


def list_recipes():
    return {
        "resize and centre crop": [*sources.list_eval_steps(224), A.Normalize()],
        "random crop and colour jitter": [
            *sources.list_train_steps(224),
            A.ColorJitter(p=1),
            A.Normalize(),
        ],
    }


def time_loader(build):
    with stopwatch() as loading:
        for _ in build():
            pass
    with stopwatch() as checking:
        check(build())
    return loading(), checking()


if __name__ == "__main__":
    run(healthy, bugs, masks, speed)
