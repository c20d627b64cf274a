"""How much of a damaged JPEG or PNG file comes back?

Only damage that shows counts: under 35 dB against the original, in a lenient decoder.
"""

import itertools
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import ungarble
from benchmarks.common import header, row, run, stopwatch
from benchmarks.corpus import photographs
from tests import corruption
from tests.corruption import grade_blocks, measure_psnr, save
from training.data import files
from training.parallel import on_all_cores
from training.tiny import scaled
from ungarble.datasets import codecs
from ungarble.datasets.codecs.jpeg.coefficients import Coding, make_standard_coding
from ungarble.datasets.codecs.jpeg.segments import read_header

FILES, VISIBLE, MOST = 60, 35, 0.95


def repair_file(damaged, suffix=".jpg", sibling=None):
    """Return a file's group, if any, whether the scan reported it, and the copy that it gives."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "in")).mkdir()
        (folder / f"a{suffix}").write_bytes(damaged)
        if sibling:
            (folder / f"b{suffix}").write_bytes(sibling)
        findings = ungarble.scan(folder, vision=False)
        group = next((each for each in findings.groups if 0 in each.indices), None)
        accepted = [group.name] if group and group.transform else []
        ungarble.repair(folder, findings, out=Path(scratch, "out"), accept=accepted)
        reported = bool(group or findings.unread)
        return group, reported, Path(scratch, "out", f"a{suffix}").read_bytes()


def encode(number):
    x = photographs()[number % len(photographs())]
    return corruption.ENCODERS[number % 3](x, np.random.default_rng(number))


def load_camera_file(number):
    paths = files("camera files")
    return paths[number % len(paths)].read_bytes()


def has_standard_tables(number):
    return Coding.read(read_header(encode(number))).tables == make_standard_coding().tables


def judge_jpeg(load, damage, has_sibling, number):
    original, rng = load(number), np.random.default_rng([number, 1])
    for _ in range(50):
        damaged, spans = damage(original, rng)
        if measure_psnr(original, damaged) < VISIBLE:
            break
    else:
        return None
    sibling = None
    if has_sibling:
        size = next(codecs.decode(original)).pixels.shape[1::-1]
        other = np.asarray(Image.fromarray(photographs()[number - 1]).resize(size))
        sibling = corruption.ENCODERS[number % 3](other, np.random.default_rng(number))
    group, reported, repaired = repair_file(damaged, sibling=sibling)
    is_repaired = bool(group and group.transform)
    placed, level = grade_blocks(original, repaired, spans) if is_repaired else (0, 0)
    wrong = is_repaired and group.repair == "exact" and repaired != original
    return reported, repaired == original, placed >= MOST, level >= MOST, wrong


def convert_lines(old, new):
    return lambda data, rng: (data.replace(old, new), [])


def jpeg():
    """Photographs from Pillow, OpenCV and FFmpeg in turn. Every repair is accepted."""
    titles = ("Reported", "Bit for bit", "95% of the blocks in place", "And within 3 levels")
    header("Damage", "Files", *titles, "Wrongly `exact`")
    every = range(scaled(FILES, 1))
    standard = list(itertools.islice(filter(has_standard_tables, itertools.count()), len(every)))
    optimised = [k for k in every if not has_standard_tables(k)][:10]
    cameras, start = range(scaled(48, 1)), corruption.overwrite_start
    cases = {
        "one flipped bit": (encode, corruption.flip_at_random, False, every),
        "the same, from cameras": (load_camera_file, corruption.flip_at_random, False, cameras),
        "up to three runs": (encode, corruption.damage_runs, False, every),
        "the same runs, from cameras": (load_camera_file, corruption.damage_runs, False, cameras),
        "the first 5%, with a sibling": (encode, start, True, standard),
        "the first 5%, alone": (encode, start, False, standard),
        "the same with optimised tables": (encode, start, True, optimised),
        "LF to CR LF": (encode, convert_lines(b"\n", b"\r\n"), False, every),
        "CR LF to LF": (encode, convert_lines(b"\r\n", b"\n"), False, every),
    }
    for name, (*case, numbers) in cases.items():
        if judged := list(filter(None, on_all_cores(partial(judge_jpeg, *case), numbers))):
            *shares, wrong = np.transpose(judged)
            row(name, len(judged), *(f"{each.mean():.0%}" for each in shares), wrong.sum())


def change_byte(data, rng):
    place = int(rng.integers(len(data)))
    return data[:place] + bytes([data[place] ^ rng.integers(1, 256)]) + data[place + 1 :], []


def change_size(data, rng):
    return data[:16] + rng.integers(1, 2000, 2).astype(">u4").tobytes() + data[24:], []


def png():
    header("Damage", "Reported", "Bit for bit", "Wrongly `exact`")
    cases = {"one wrong byte": change_byte, "a wrong size": change_size}
    cases |= {
        "LF to CR LF": convert_lines(b"\n", b"\r\n"),
        "CR LF to LF": convert_lines(b"\r\n", b"\n"),
    }

    def judge(damage, number):
        original = save(photographs()[number], "PNG", compress_level=1)
        damaged, _ = damage(original, np.random.default_rng(number))
        group, reported, repaired = repair_file(damaged, ".png")
        is_same = repaired == original
        return reported, is_same, bool(group) and group.repair == "exact" and not is_same

    photographs()
    for name, damage in cases.items():
        judged = on_all_cores(lambda k, own=damage: judge(own, k), range(scaled(FILES // 2, 1)))
        reported, same, wrong = np.transpose(list(judged))
        row(name, f"{reported.mean():.0%}", f"{same.mean():.0%}", wrong.sum())


def bit_errors():
    """The files of the paper on Two-ACIR, which have hundreds of wrong bytes each."""
    header("File", "As found", "Repaired", "Verdict")
    for path in (path for path in files("wild") if path.parent.name == "damaged"):
        original = (path.parents[1] / "original" / path.name).read_bytes()
        group, _, repaired = repair_file(damaged := path.read_bytes())
        levels = (f"{measure_psnr(original, each):.1f} dB" for each in (damaged, repaired))
        row(path.name, *levels, group.repair if group else "")


def large():
    """A mosaic of photographs with 12 megapixels and three errors, against decoding it."""
    header("Decoding", "Scan and repair", "Ratio", "In place and within 3 levels", "Peak of arrays")
    side, pool = scaled(10, 1), itertools.cycle(photographs())
    cells = [
        [Image.fromarray(next(pool)).resize((400, 300)) for _ in range(side)] for _ in range(side)
    ]
    original = save(np.vstack([np.hstack(each) for each in cells]), quality=92)
    first, second, third = (len(original) * k // 4 for k in (1, 2, 3))
    damaged = (
        original[:first] + original[first + 700 : second] + bytes(512) + original[second + 512 :]
    )
    damaged = corruption.flip_bit(damaged, 8 * (third - 700))
    with stopwatch() as decoding:
        next(codecs.decode(original))
    with stopwatch() as repairing:
        _, _, repaired = repair_file(damaged)
    tracemalloc.start()
    repair_file(damaged)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    spans = [(first, first + 700), (second, second + 512), (third, third + 1)]
    share = grade_blocks(original, repaired, spans)[1]
    row(
        f"{decoding():.2f} s",
        f"{repairing():.1f} s",
        f"{repairing() / decoding():.0f}",
        f"{share:.1%}",
        f"{peak / 1e6:.0f} MB",
    )


if __name__ == "__main__":
    run(jpeg, png, bit_errors, large)
