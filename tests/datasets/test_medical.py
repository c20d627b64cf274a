"""DICOM and NIfTI: tags are honoured, a false one is found, and a copy keeps the rest."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ungarble
from tests.files import snapshot
from tests.planted import same
from tests.real import snapshots
from tests.tensors import volumes

pydicom, nibabel = pytest.importorskip("pydicom"), pytest.importorskip("nibabel")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")

DICOM = Path(pydicom.__file__).parent / "data" / "test_files"
NIFTI = Path(nibabel.__file__).parent / "tests" / "data"
CT = pydicom.dcmread(DICOM / "CT_small.dcm").pixel_array - np.int16(1024)
COLOUR = snapshots()[0]
(HEAD,) = volumes(["anatomical.nii"])
AFFINE = np.array([[0, -2, 0, 30], [1.5, 0, 0, -40], [0, 0, 3, 7], [0, 0, 0, 1]])
# What every changed file states anew. test_dicom.py checks the values.
OF_DERIVATION = {
    *("SOPInstanceUID", "ImageType", "DerivationDescription", "SourceImageSequence"),
    *("ContributingEquipmentSequence", "InstanceCreatorUID"),
    *("InstanceCreationDate", "InstanceCreationTime"),
    *("SmallestImagePixelValue", "LargestImagePixelValue"),
}


def dicom(path, pixels, photometric="MONOCHROME2", bits=None, stored=None, **tags):
    """A valid file, until `stored` replaces its samples and `tags` its tags."""
    file = pydicom.dcmread(DICOM / "CT_small.dcm")
    file.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    file.PixelData = file.PixelData if stored is None else stored.tobytes()
    file.update(tags)
    path.parent.mkdir(exist_ok=True)
    file.save_as(path)
    return path


def differing(first, second):
    old, new = pydicom.dcmread(first), pydicom.dcmread(second)
    keys = (k for k in {*old.keys(), *new.keys()} if old.get(k) != new.get(k))
    return {(old.get(k) or new[k]).keyword for k in keys} - OF_DERIVATION


@pytest.mark.parametrize(("folder", "pattern"), [(DICOM, "[A-Ra-r]*.dcm"), (NIFTI, "*.nii*")])
@pytest.mark.slow
def test_the_libraries_own_samples_are_read_or_refused_and_never_changed(folder, pattern, tmp_path):
    """The benchmark takes all of them, and each alone."""
    (tmp_path / "in").mkdir()
    for path in (path for path in folder.glob(pattern) if path.stat().st_size < 1 << 17):
        shutil.copy(path, tmp_path / "in")
    result = ungarble.repair(tmp_path / "in", out=tmp_path / "copy")
    assert (result.changed, result.findings.examined > 60) == (0, True)
    assert snapshot(result.out) == snapshot(tmp_path / "in")


def test_a_stated_pixel_format_is_not_overruled():
    findings = ungarble.scan(DICOM / "JPEGLSNearLossless_16.dcm")
    assert {group.repair for group in findings.groups} <= {"suspected", "none"}


@pytest.mark.parametrize(
    "name", ["RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless"]
)
def test_any_transfer_syntax_gives_the_same_samples_and_takes_a_change(name, tmp_path):
    true, path = pydicom.dcmread(DICOM / "MR_small.dcm").pixel_array, DICOM / f"MR_small_{name}.dcm"
    assert same(ungarble.repair(path)[0], true)
    out = ungarble.apply("flip", path, out=tmp_path / "out.dcm").out
    assert (pydicom.dcmread(out).pixel_array == true[::-1]).all()
    assert differing(path, out) == {"PixelData"}


@pytest.mark.parametrize(
    "name", ["examples_palette", "SC_rgb_rle_2frame", "SC_rgb_jpeg_dcmtk", "liver_1frame"]
)
def test_palettes_frames_chroma_and_bits_move_exactly(name, tmp_path):
    out = ungarble.apply("mirror", path := DICOM / f"{name}.dcm", out=tmp_path / "out.dcm").out
    old, new = pydicom.dcmread(path), pydicom.dcmread(out)
    assert same(new.pixel_array, np.flip(old.pixel_array, -1 - (old.SamplesPerPixel > 1)))


def test_true_tags_are_honoured(tmp_path):
    planar = {"stored": COLOUR.transpose(2, 0, 1), "PlanarConfiguration": 1}
    chroma = pydicom.pixels.convert_color_space(COLOUR, "RGB", "YBR_FULL")
    grey = COLOUR[..., 1].astype("u2") * 16
    dicom(tmp_path / "1", COLOUR, "RGB", **planar)
    dicom(tmp_path / "2.dcm", chroma, "YBR_FULL")
    dicom(tmp_path / "3.IMA", 4095 - grey, "MONOCHROME1", 12)
    dicom(tmp_path / "4.2.840", CT, bits=12, stored=CT & 0xFFF)
    assert ungarble.check(tmp_path).examined == 4
    first, second, third, fourth = ungarble.repair(tmp_path)
    assert (same(first, COLOUR), same(third, grey), same(fourth, CT)) == (True, True, True)
    assert np.abs(second - COLOUR.astype(int)).max() <= 2


@pytest.mark.parametrize(
    ("true", "options", "tag", "changed"),
    [
        (
            COLOUR,
            {"photometric": "RGB", "PlanarConfiguration": 1},
            "PlanarConfiguration",
            {"PixelData"},
        ),
        (CT, {"PixelRepresentation": 0}, "PixelRepresentation", {"PixelRepresentation"}),
        (
            CT,
            {"bits": 12, "PixelRepresentation": 0},
            "PixelRepresentation",
            {"PixelRepresentation"},
        ),
        (
            CT + 1024,
            {"bits": 13, "stored": (CT + 1024).byteswap()},
            "TransferSyntaxUID",
            {"PixelData"},
        ),
    ],
)
def test_a_tag_that_contradicts_the_pixels_is_found_and_repaired(
    true, options, tag, changed, tmp_path
):
    path = dicom(tmp_path / "in.dcm", true, **options)
    result = ungarble.repair(path, out=tmp_path / "out.dcm")
    assert f"The tag {tag}" in result.findings.groups[0].summary
    assert same(pydicom.dcmread(result.out).pixel_array, true)
    assert differing(path, result.out) == changed


@pytest.mark.parametrize(
    ("pixels", "options", "tag"),
    [
        (CT + 1024, {"BitsStored": 8}, "BitsStored"),
        (COLOUR, {"photometric": "YBR_FULL"}, "Photometric"),
    ],
)
def test_a_false_tag_over_sound_pixels_is_reported(pixels, options, tag, tmp_path):
    (group,) = ungarble.scan(dicom(tmp_path / "in.dcm", pixels, **options)).groups
    assert (group.fault, group.repair, tag in group.summary) == ("tag", "none", True)


def test_one_slice_of_a_series_is_repaired_and_one_frame_of_a_file(tmp_path):
    slices = np.array([np.roll(CT, k, 1)[:, 20:] for k in range(20)])
    damaged = slices.copy()
    damaged[7] = slices[7].byteswap()
    for k, each in enumerate(damaged):
        dicom(tmp_path / "in" / f"IM{k}", each)
    dicom(tmp_path / "in" / "all.dcm", damaged)
    shutil.copy(DICOM / "rtplan.dcm", tmp_path / "in")
    result = ungarble.repair(tmp_path / "in", out=tmp_path / "out")
    (group,) = result.findings.groups
    assert [result.findings.names[k] for k in group.indices] == ["IM7", "all.dcm#7"]
    assert (result.findings.unread, result.findings.tally.not_examined) == ([], 0)
    assert same(pydicom.dcmread(result.out / "all.dcm").pixel_array, slices)


def test_a_repair_that_leaves_the_orientation_open_is_not_applied():
    path = Path(nibabel.__file__).parent / "tests" / "data" / "0.dcm"  # a ramp that wraps round
    assert {group.repair for group in ungarble.scan(path).groups} <= {"suspected", "none"}


def nifti(path, volume, kind=nibabel.Nifti1Image):
    image = kind(volume, AFFINE)
    image.header["descrip"] = b"a head"
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"kept"))
    image.to_filename(path)
    return path


BORDERED = np.pad(HEAD // 8 - np.int16(1000), ((0, 0), (0, 0), (2, 2)), constant_values=-1000)


@pytest.mark.parametrize(
    ("name", "kind", "damage"),
    [
        ("a.nii.gz", nibabel.Nifti1Image, lambda x: x.ravel().reshape(x.shape, order="F")),
        ("a.nii", nibabel.Nifti2Image, lambda x: x.byteswap()),
        ("a.nii", nibabel.Nifti1Image, lambda x: x.view("u2")),
    ],
)
def test_a_volume_is_repaired_whole_and_keeps_its_affine(name, kind, damage, tmp_path):
    result = ungarble.repair(
        nifti(tmp_path / name, damage(BORDERED), kind), out=tmp_path / f"new{name}"
    )
    copy = nibabel.load(result.out)
    assert (result.findings.names[1], result.changed) == (f"{name}#1", 29)
    assert same(np.asarray(copy.dataobj), BORDERED)
    assert (type(copy), copy.header["descrip"], (copy.affine == AFFINE).all()) == (
        kind,
        b"a head",
        True,
    )
    assert copy.header.extensions[0].get_content() == b"kept"


@pytest.mark.parametrize(("first", "stop"), [(2, 12), (0, 12), (2, 27)])
def test_blank_slices_are_repaired_only_if_they_are_damaged(first, stop, tmp_path):
    volume = BORDERED.copy()
    volume[..., first:stop] = volume[..., first:stop].byteswap()
    result = ungarble.repair(nifti(tmp_path / "a.nii", volume), out=tmp_path / "b.nii")
    assert same(np.asarray(nibabel.load(result.out).dataobj), BORDERED)


@pytest.mark.parametrize(
    ("name", "cut", "message"),
    [
        (NIFTI / "anatomical.nii", 9000, "cut short"),
        (NIFTI / "anatomical.nii", 100, "no NIfTI header"),
        (NIFTI / "row_major.dconn.nii", None, "no volume"),
        (NIFTI / "tiny.mnc", None, "only DICOM and single-file NIfTI"),
        (DICOM / "rtplan.dcm", None, "not an image"),
    ],
)
def test_a_file_that_is_not_read_says_why(name, cut, message, tmp_path):
    (path := tmp_path / name.name).write_bytes(name.read_bytes()[:cut])
    with pytest.raises(ungarble.InputError, match=message):
        ungarble.scan(path)
