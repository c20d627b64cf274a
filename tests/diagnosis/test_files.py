"""A JPEG, PNG or BMP file whose bytes are damaged is repaired, and what is gone is not hidden."""

import csv
import io
import zipfile
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data as samples

import ungarble
from tests.corruption import add_thumbnail, flip_bit, grade_blocks, measure_psnr, save
from ungarble.datasets import codecs
from ungarble.datasets.codecs.jpeg.segments import read_header
from ungarble.diagnosis.faults.files import jpeg, png
from ungarble.diagnosis.faults.files.crc import find_lost_returns
from ungarble.diagnosis.faults.files.damage import run_patch
from ungarble.diagnosis.faults.files.structure import is_valid

CAT, COFFEE = samples.chelsea()[:288, :448], samples.coffee()[:288, :448]
EXIF = Image.Exif()
EXIF[0x010F] = "A camera"
JPEG, PNG = save(CAT, quality=88, exif=EXIF), save(CAT[:150, :200], "PNG")
MIDDLE, JUNK = len(JPEG) // 2, np.random.default_rng(0).bytes(4000)


@pytest.fixture
def repair(tmp_path):
    """Scan and repair a folder of files. Return the first group, and the first file of the copy."""

    def run(*files, suffix=".jpg", accept=False, **options):
        (folder := tmp_path / "in").mkdir()
        for number, data in enumerate(files):
            (folder / f"{number}{suffix}").write_bytes(data)
        ungarble.scan(folder, out=tmp_path / "found", vision=False, **options)
        findings = ungarble.load_findings(tmp_path / "found")
        names = [group.name for group in findings.groups if accept]
        ungarble.repair(folder, findings, out=tmp_path / "out", accept=names)
        assert (folder / f"0{suffix}").read_bytes() == files[0]
        return next(iter(findings.groups), None), (tmp_path / "out" / f"0{suffix}").read_bytes()

    return run


def test_a_flipped_bit_is_flipped_back_but_not_called_exact(repair):
    flips = ((bit, flip_bit(JPEG, bit)) for bit in range(8 * MIDDLE, 8 * MIDDLE + 400))
    bit, damaged = next(each for each in flips if measure_psnr(JPEG, each[1]) < 25)
    group, repaired = repair(damaged)
    assert (group.fault, group.repair, repaired == JPEG) == ("bit-error", "estimated", True)
    assert f"byte {bit // 8:,}" in group.summary


@pytest.mark.parametrize(
    "options",
    [{}, {"subsampling": 0}, {"subsampling": 1}, {"optimize": True}, {"restart_marker_blocks": 40}],
)
@pytest.mark.parametrize(
    ("lost", "new", "fault"),
    [(300, b"", "lost-bytes"), (0, JUNK, "inserted-bytes"), (400, bytes(400), "lost-bytes")],
    ids=["lost", "inserted", "zeroed"],
)
def test_the_blocks_after_a_gap_go_back_to_their_places(options, lost, new, fault):
    original = save(CAT, quality=88, **options)
    damaged = original[:12_000] + new + original[12_000 + lost :]
    patch = jpeg.diagnose_jpeg(damaged, list)
    assert (patch.fault, 0 < patch.lost < 0.06) == (fault, True)
    assert min(grade_blocks(original, run_patch(patch, damaged), [(12_000, 12_000 + lost)])) > 0.95


def test_a_rebuilt_file_keeps_its_metadata_and_what_follows_and_is_partial(repair, tmp_path):
    group, repaired = repair(JPEG[:MIDDLE] + JPEG[MIDDLE + 300 :] + b"a trailer")
    assert (group.repair, repaired.endswith(b"\xff\xd9a trailer")) == ("partial", True)
    assert Image.open(io.BytesIO(repaired)).getexif()[0x010F] == "A camera"
    assert ungarble.scan(tmp_path / "out", vision=False).passed
    assert "what is made up" in (tmp_path / "found/report.html").read_text(encoding="utf-8")
    (entry,) = csv.DictReader((tmp_path / "out.manifest.csv").read_text().splitlines())
    assert (entry["repair"], "byte" in entry["note"]) == ("partial", True)


@pytest.mark.parametrize(("data", "suffix"), [(JPEG, ".jpg"), (PNG, ".png")], ids=["JPEG", "PNG"])
@pytest.mark.parametrize("accept", [False, True])
def test_half_a_file_is_damaged_but_its_repair_waits(repair, tmp_path, data, suffix, accept):
    group, repaired = repair(half := data[: len(data) // 2], suffix=suffix, accept=accept)
    assert (group.fault, group.repair, repaired != half) == ("truncated", "suspected", accept)
    assert ungarble.load_findings(tmp_path / "found").tally[:3] == (1, 1, 0)
    if accept:
        whole, kept = (next(codecs.decode(each)).pixels for each in (data, repaired))
        assert whole.shape == kept.shape and np.array_equal(whole[:60], kept[:60])


def test_overwritten_headers_come_from_a_sibling_and_form_one_group(repair):
    other = save(CAT[::-1], quality=88)
    damaged = [bytes(1200) + each[1200:] for each in (JPEG, other)]
    group, repaired = repair(*damaged, save(COFFEE, quality=88))
    assert group.fault == "header"
    assert group.summary.startswith("Bytes 0 to 1,200 are overwritten in all 2 files.")
    assert grade_blocks(JPEG, repaired, [(0, 1200)])[0] > 0.95


def test_a_sibling_with_coarser_quantisers_does_not_set_the_contrast(repair):
    original = save(COFFEE, quality=95)
    group, repaired = repair(bytes(1200) + original[1200:], save(COFFEE[::-1], quality=70))
    assert Image.open(io.BytesIO(repaired)).quantization[0][0] == 2
    assert "contrast" in group.summary


def test_like_names_the_file_whose_header_is_taken(repair, tmp_path):
    original = save(CAT, qtables=[[7] * 64, [9] * 64])
    (like := tmp_path / "like.jpg").write_bytes(save(COFFEE, qtables=[[7] * 64, [9] * 64]))
    _, repaired = repair(JUNK[:1500] + original[1500:], like=like, accept=True)
    assert Image.open(io.BytesIO(repaired)).quantization[0] == [7] * 64
    with pytest.raises(ungarble.InputError, match="cannot serve as an intact example"):
        ungarble.scan(tmp_path / "in", like=tmp_path / "in/0.jpg")


@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_without_a_sibling_width_and_subsampling_are_inferred(subsampling):
    original = save(CAT, quality=88, subsampling=subsampling)
    damaged = JUNK[:1500] + original[1500:]
    repaired = run_patch(jpeg.diagnose_jpeg(damaged, list), damaged)
    assert grade_blocks(original, repaired, [(0, 1500)])[0] > 0.95


@pytest.mark.parametrize("byte", [1, JPEG.index(b"Exif") - 1, JPEG.index(b"\xff\xc0") + 8])
def test_one_flipped_bit_in_the_header_costs_no_metadata(repair, byte):
    group, repaired = repair(flip_bit(JPEG, 8 * byte + 1))
    assert (group.fault, repaired == JPEG) == ("header", True)


def test_a_download_that_began_again_loses_its_false_start(repair):
    assert repair(JPEG[:9000] + JPEG)[1] == JPEG


def test_a_picture_is_not_replaced_by_another_that_follows_it(repair):
    group, repaired = repair(JPEG[: len(JPEG) * 96 // 100] + (other := save(COFFEE, quality=88)))
    assert (group.repair, repaired.endswith(other)) == ("partial", True)
    assert measure_psnr(JPEG, repaired) > 30


@pytest.mark.parametrize("lost", [False, True])
def test_the_second_picture_of_a_file_still_opens(repair, lost):
    data = save(CAT, "MPO", save_all=True, append_images=[Image.fromarray(COFFEE)])
    end = data.index(b"\xff\xd9\xff\xd8")
    _, repaired = repair(data[:9000] + data[9300:] if lost else flip_bit(data, 8 * end + 10))
    pictures = [Image.open(io.BytesIO(each)) for each in (data, repaired)]
    assert np.array_equal(*((each.seek(1), np.asarray(each))[1] for each in pictures))


def test_a_png_keeps_the_text_after_its_samples_and_an_animation_is_left():
    text = codecs.png.pack_chunk(b"tEXt", b"Comment\0kept")
    whole = PNG[:-12] + text + PNG[-12:]
    for damaged in (whole[:-12], whole[:30_000] + bytes(9) + whole[30_009:]):
        assert text in run_patch(png.diagnose_png(damaged), damaged)
    frames = save(CAT[:40, :40], "PNG", save_all=True, append_images=[Image.new("RGB", (40, 40))])
    assert png.diagnose_png(frames[:-12]) is None


def test_a_darkened_band_for_a_caption_is_no_break():
    banded = CAT.clip(40).copy()
    banded[160:224] -= 40
    assert jpeg.diagnose_jpeg(save(banded, quality=90), list) is None


def test_a_step_between_plain_areas_of_a_drawing_is_no_break():
    page = np.full((288, 448), 255, "u1")
    page[160:], page[144:, 160:] = 191, 191
    assert jpeg.diagnose_jpeg(save(page, quality=90), list) is None


def test_a_progressive_file_keeps_the_scans_that_survive(repair):
    original = save(CAT, quality=88, progressive=True)
    group, repaired = repair(original[: len(original) * 3 // 4], accept=True)
    assert (group.fault, measure_psnr(original, repaired) > 30) == ("truncated", True)


@pytest.mark.parametrize(
    ("original", "damage", "fault"),
    [
        (JPEG, lambda x: x.replace(b"\n", b"\r\n"), "file-text-mode"),
        (PNG, lambda x: x.replace(b"\n", b"\r\n"), "file-text-mode"),
        (PNG, lambda x: x.replace(b"\r\n", b"\n"), "file-text-mode"),
        (PNG, lambda x: bytes(8) + x[8:], "header"),
        (PNG, lambda x: x[:16] + bytes(8) + x[24:], "header"),
        (PNG, lambda x: x[:29] + b"none" + x[33:], "header"),
        (PNG, lambda x: flip_bit(x, 8 * 35), "bit-error"),
        (PNG, lambda x: x[:9000] + bytes([x[9000] ^ 0xB7]) + x[9001:], "bit-error"),
    ],
    ids=["JPEG CRs", "CRs added", "CRs lost", "signature", "size", "CRC", "length", "byte"],
)
def test_what_can_be_proven_is_restored_exactly(repair, original, damage, fault):
    group, repaired = repair(damage(original), suffix=".png" if original is PNG else ".jpg")
    assert (group.fault, group.repair, repaired == original) == (fault, "exact", True)


@pytest.mark.parametrize(
    "data", [JUNK * 9, b"<html>Not found</html>" * 99, bytes(9000), JPEG[:300]], ids=range(4)
)
def test_what_holds_no_picture_stays_unreadable(repair, tmp_path, data):
    assert repair(data, JPEG) == (None, data)
    assert len(ungarble.load_findings(tmp_path / "found").unread) == 1


def test_files_in_an_archive_are_repaired_in_memory(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.png", flip_bit(PNG, 70_000))
    assert np.array_equal(ungarble.repair(path, vision=False)[0], CAT[:150, :200])


def test_findings_are_refused_for_a_file_that_has_changed(tmp_path):
    (path := Path(tmp_path, "a.png")).write_bytes(flip_bit(PNG, 70_000))
    findings = ungarble.scan(path, vision=False)
    path.write_bytes(flip_bit(PNG, 70_001))
    with pytest.raises(ungarble.InputError, match="made for other data"):
        ungarble.repair(path, findings)


def test_bytes_in_a_list_are_repaired():
    assert ungarble.repair([flip_bit(PNG, 70_000), JPEG], vision=False) == [PNG, JPEG]


def test_a_step_in_one_file_of_many_is_found():
    flips = (flip_bit(JPEG, bit) for bit in range(8 * MIDDLE, 8 * MIDDLE + 4000))
    damaged = next(x for x in flips if is_valid(x) and 20 < measure_psnr(JPEG, x) < 25)
    others = [save(COFFEE[k:, k:], quality=88) for k in range(12)]
    (group,) = ungarble.scan([*others, damaged], vision=False).groups
    assert (group.fault, group.indices.tolist()) == ("bit-error", [12])


@pytest.mark.parametrize("stale", [False, True])
def test_a_thumbnail_settles_rows_and_colours_after_long_gaps_if_it_shows_the_picture(stale):
    original = add_thumbnail(save(COFFEE, quality=88), CAT if stale else COFFEE)
    spans = [
        (len(original) * k // 10, len(original) * k // 10 + n) for k, n in ((7, 2500), (3, 4000))
    ]
    damaged = original
    for start, stop in spans:
        damaged = damaged[:start] + damaged[stop:]
    repaired = run_patch(jpeg.diagnose_jpeg(damaged, list), damaged)
    if stale:
        bare = damaged[:2] + damaged[read_header(damaged).segments[0].stop :]
        assert measure_psnr(repaired, run_patch(jpeg.diagnose_jpeg(bare, list), bare)) == 99
    else:
        assert min(grade_blocks(original, repaired, spans)) > 0.95


def test_many_lost_returns_of_one_chunk_are_found():
    body = bytearray(np.random.default_rng(1).bytes(30_000).replace(b"\r\n", b"ab"))
    for place in (5, 900, 12_000, 12_002):
        body[place : place + 2] = b"\r\n"
    plain = bytes(body).replace(b"\r\n", b"\n")
    assert [*find_lost_returns(plain, zlib.crc32(body), 4)] == [[5, 899, 11_998, 11_999]]


BMP, GREY_BMP = save(COFFEE[:200, :301], "BMP"), save(COFFEE[:200, :300, 1], "BMP")


@pytest.mark.parametrize(
    ("original", "damage"),
    [
        (BMP, lambda x: x[54:]),
        (BMP, lambda x: bytes(54) + x[54:]),
        (BMP, lambda x: b"XY" + x[2:]),
        (BMP, lambda x: x[:18] + (4000).to_bytes(4, "little") + x[22:]),
        (BMP, lambda x: x[:18] + (280).to_bytes(4, "little") + x[22:]),
        (GREY_BMP, lambda x: bytes(54) + x[54:]),
    ],
    ids=["missing", "zeroed", "signature", "too wide", "too narrow", "with a palette"],
)
def test_a_bmp_gets_the_header_that_its_rows_call_for(repair, original, damage):
    group, repaired = repair(damage(original), suffix=".bmp")
    assert group.fault == "header"
    assert np.array_equal(*(Image.open(io.BytesIO(each)) for each in (original, repaired)))


def test_a_bmp_that_was_cut_off_keeps_its_rows(repair):
    group, repaired = repair(BMP[: len(BMP) * 95 // 100], suffix=".bmp")
    assert (group.fault, group.repair) == ("truncated", "partial")
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(repaired)))[11:], COFFEE[11:200, :301])


def test_an_avif_is_scanned_and_listed_if_it_cannot_take_its_repair(repair, tmp_path):
    garbled = imagecodecs.avif_encode(np.moveaxis(CAT, 2, 0).reshape(CAT.shape), 90, speed=10)
    group, repaired = repair(bytes(garbled), suffix=".avif")
    assert (group.fault, repaired) == ("layout", garbled)
    assert "are not written" in (tmp_path / "out.manifest.csv").read_text()


def test_zeros_in_place_of_the_end_marker_are_no_damage():
    assert jpeg.diagnose_jpeg(JPEG[:-2] + bytes(100), list) is None


SMALL = [
    save(CAT[:64, :96], **x) for x in ({}, {"restart_marker_blocks": 3}, {"progressive": True})
]
SMALL += [save(CAT[:24, :24], "PNG")]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=12)), max_size=4)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(SMALL), EDITS)
def test_any_damage_gives_a_patch_that_runs_or_none(data, edits):
    is_png = png.is_png(data)
    for share, lost, new in edits:
        data = data[: (start := int(share * len(data)))] + new + data[start + lost :]
    patch = png.diagnose_png(data) if is_png else jpeg.diagnose_jpeg(data, list)
    assert patch is None or (0 <= patch.lost <= 1 and run_patch(patch, data) != b"")
