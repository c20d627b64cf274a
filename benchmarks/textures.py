"""GPU textures, screens and pictures inside larger files, each read with no hints.

Half of the pictures are photographs, and half are figures, screenshots, comics and game art.
"""

import sys
import tempfile
import time
from collections import Counter
from functools import cache, partial
from pathlib import Path
from subprocess import run as run_process

import numpy as np
from PIL import Image

import ungarble
from benchmarks.common import header, row, run
from benchmarks.corpus import APPLIED, ROLES, photographs
from tests import textures
from tests.buffers import in_terms_of
from training import data
from training.parallel import on_all_cores
from training.tiny import few, scaled
from ungarble.transforms import Raw
from ungarble.transforms.pixel_formats import FORMATS

TESTED = ("python-skimage-doc", "grass-doc", "supertux-data", "manga")
TUNED = ("opencv-doc", "gimp-help-en", "wesnoth-1.16-data", "python-astropy-doc")
WILD = {
    "ereader_gray8.bin": ("gray", 800, 600),
    "display_rgb565be.bin": ("rgb565be", 272, 480),
    "texture_5551.bin": ("555", 256, 512),
    "texture_palette8.bin": ("", 300, 150),
    "texture_bc1.bin": ("bc1", 128, 256),
    "texture_etc1.bin": ("etc1", 128, 256),
    "texture_morton.bin": ("a", 128, 256),
    "texture_psp.bin": ("rgba", 256, 512),
    "texture_switch_bc3.bin": ("bc3", 320, 512),
}


@cache
def list_graphics():
    """List pictures of at least 256x320 with something at their top left, in a seeded order."""
    found = []
    for name in TESTED if "test" in ROLES else TUNED:
        paths, own = data.files(name), []
        for path in (paths[k] for k in np.random.default_rng(0).permutation(len(paths))):
            with Image.open(path) as file:
                if len(own) < 40 and file.height >= scaled(256, 1) and file.width >= scaled(320, 1):
                    ground = Image.new("RGBA", file.size, "white")
                    picture = np.asarray(Image.alpha_composite(ground, file.convert("RGBA")))
                    top, left = (max(n - 340, 0) // 2 for n in picture.shape[:2])
                    picture = picture[top : top + 480, left : left + 640, :3]
                    own += [picture] * bool(
                        textures.count_corners(picture[:128, :128]) > scaled(0.02, -1)
                    )
        found += own
    return [found[k] for k in np.random.default_rng(0).permutation(len(found))]


def draw_picture(number):
    pool = list_graphics() if number % 2 else photographs()
    return pool[number // 2 % len(pool)]


def judge(buffer, is_true):
    """Count what became of one buffer. `is_true` tests a group's repair."""
    group = ungarble.scan(buffer, vision=False).groups[0]
    right, applied = bool(group.transform and is_true(group.hypothesis)), group.repair in APPLIED
    wrongly = {"applied": applied and not right, "exact": group.repair == "exact" and not right}
    return Counter(cases=1, right=right and applied, offered=right, **wrongly)


def make_case(names, draw_tiler, number):
    rng, name = np.random.default_rng([number, len(names)]), names[number // 2 % len(names)]
    return textures.plant_texture(draw_picture(number), name, draw_tiler, rng)


def make_screen(number):
    """Five in six are graphics, and the rest dithered photographs."""
    picture = draw_picture(2 * number + (number % 6 > 0))
    return textures.plant_screen(picture, number, np.random.default_rng(number))


CASES = {
    "BC1, BC3, BC7 and ETC": (
        partial(make_case, list(textures.ENCODERS), textures.draw_named_tiler),
        96,
    ),
    "random interleavings": (
        partial(make_case, ["rgba", "bc1", "gray", "rgb24", "bc3"], textures.draw_interleaving),
        60,
    ),
    "screens, text and dithering": (make_screen, 88),
}


def table():
    header("Case", "Buffers", "Right", "Or suspected", "Wrong and applied", "Wrong and `exact`")
    photographs(), list_graphics()
    for name, (make, count) in CASES.items():
        outcomes = on_all_cores(lambda k, own=make: judge(*own(k)), range(scaled(count, 1)))
        n = sum(outcomes, Counter())
        shares = (f"{n[key] / n['cases']:.1%}" for key in ("right", "offered"))
        row(name, n["cases"], *shares, n["applied"], n["exact"])


def wild():
    header("File", "Read as", "Right size and kind", "Verdict")
    for path in (path for path in data.files("wild") if path.name in WILD):
        (entry, *_), (kind, *size) = (
            ungarble.scan(path.read_bytes()).as_json()["groups"],
            WILD[path.name],
        )
        found = [entry.get(key) for key in ("pixel_format", "shape", "tiling")]
        row(path.name, found, found[1] == size and kind in found[0], entry["repair"])


def make_dump(number):
    """Return a file of 16 MB, and the offset, height and width of its three pictures."""
    rng, buffers, sizes = np.random.default_rng(number), [], []
    for k in range(3):
        form = FORMATS[rng.choice(["rgb24", "bgra", "gray", "rgb565le"])]
        sizes.append([(240, 320), (200, 300), (256, 256), (128, 160)][rng.integers(4)])
        picture = in_terms_of(form, textures.fit(draw_picture(3 * number + k), *sizes[-1]), rng)
        buffers.append(Raw.of(form, *sizes[-1]).apply(picture[None]).tobytes())
    libraries = sorted(
        Path(np.__file__).parent.rglob("*.so"), key=lambda path: -path.stat().st_size
    )
    programs = [path.read_bytes() for path in few(libraries[:12])]
    dump, offsets = textures.make_memory_dump(buffers, scaled(16 << 20, 1 << 20), rng, programs)
    return dump, [(offset, *size) for offset, size in zip(offsets, sizes, strict=True)]


def find_embedded(number):
    """Count the pictures found with their width and within two rows, and the false ones."""
    dump, truths = make_dump(number)
    groups = [x for x in ungarble.scan(dump, vision=False).as_json()["groups"] if "shape" in x]
    counts = Counter(files=1, false=len(groups))
    for offset, height, width in truths:
        own = [
            x
            for x in groups
            if x["offset"] < offset + height * width
            and offset < x["offset"] + x["shape"][0] * x["stride"]
        ]
        counts["false"] -= len(own)
        for x in (each for each in own[:1] if each["shape"][1] == width):
            is_near = (
                abs(x["offset"] - offset) <= 2 * x["stride"] and abs(x["shape"][0] - height) <= 4
            )
            counts.update(
                near=int(is_near), exact=int((x["offset"], x["shape"][0]) == (offset, height))
            )
    return counts


def embedded():
    header("Pictures", "Found", "To the byte", "False pictures")
    photographs(), list_graphics()
    n = sum(on_all_cores(find_embedded, range(scaled(10, 1))), Counter())
    row(3 * n["files"], n["near"], n["exact"], n["false"])


def speed():
    """Time whole processes: the least of three runs."""
    side, size = scaled(1024, 64), scaled((1080, 1920), (72, 128))
    frame, texture = (textures.resize(photographs()[0], *each) for each in (size, (side, side)))
    buffers = {
        "1080p NV12": Raw.of(FORMATS["nv12"], *size).apply(frame[None]).tobytes(),
        "1024x1024 BC3, tiled": textures.make_texture(texture, "bc3", textures.tile_for_switch)[0],
    }
    header("Buffer", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        for name, buffer in buffers.items():
            (path := Path(folder, "a.bin")).write_bytes(buffer)
            times = []
            for _ in few(range(3)):
                start = time.perf_counter()
                command = [sys.executable, "-m", "ungarble", "scan", path]
                assert run_process(command, capture_output=True).returncode < 2
                times.append(time.perf_counter() - start)
            row(name, f"{min(times):.2f}")


if __name__ == "__main__":
    run(wild, table, embedded, speed)
