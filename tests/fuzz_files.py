"""Fuzz the repair of files with atheris. CONTRIBUTING.md has the command.

Any input must give a patch that runs, no patch, or an `InputError`.
"""

import sys
from contextlib import suppress
from pathlib import Path

import atheris
from skimage import data as samples

from tests.corruption import add_thumbnail, save
from ungarble import InputError

with atheris.instrument_imports(include=["ungarble.diagnosis.faults.files"]):
    from ungarble.diagnosis.faults.files import bmp, jpeg, png
    from ungarble.diagnosis.faults.files.damage import run_patch


def repair(data):
    with suppress(InputError):
        if png.is_png(data):
            patch = png.diagnose_png(data)
        else:
            patch = bmp.diagnose_bmp(data) if data[:2] == b"BM" else jpeg.diagnose_jpeg(data, list)
        assert patch is None or (0 <= patch.lost <= 1 and run_patch(patch, data))


def write_seeds(folder):
    x = samples.chelsea()[::5, ::5]
    ways = [{}, {"restart_marker_blocks": 3}, {"progressive": True}, {"subsampling": 0}]
    seeds = [save(x, **options) for options in ways] + [add_thumbnail(save(x), x)]
    seeds += [save(x[..., 0]), save(x[:16, :16], "PNG"), save(x[:16, :16], "BMP")]
    folder.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, repair)
    atheris.Fuzz()
