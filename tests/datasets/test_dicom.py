"""A changed DICOM file is a derived image, and references to the old one stay true."""

import shutil
import subprocess

import imagecodecs
import numpy as np
import pytest

import ungarble
from tests.datasets.test_medical import COLOUR, CT, DICOM, dicom, pydicom
from tests.files import snapshot

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
TRUE = CT + np.int16(1024)


def swapped(path, **tags):
    return dicom(path, TRUE, bits=13, stored=TRUE.byteswap(), **tags)


def changed(fault, name, tmp_path):
    out = ungarble.apply(fault, DICOM / f"{name}.dcm", out=tmp_path / "out.dcm").out
    return pydicom.dcmread(DICOM / f"{name}.dcm"), pydicom.dcmread(out)


def test_a_repaired_file_is_a_new_instance_of_its_series_and_names_its_source(tmp_path):
    path = swapped(tmp_path / "in.dcm")
    old = pydicom.dcmread(path)
    new = pydicom.dcmread(ungarble.repair(path, out=tmp_path / "out.dcm").out)
    assert old.SOPInstanceUID != new.SOPInstanceUID == new.file_meta.MediaStorageSOPInstanceUID
    assert new.SOPInstanceUID.is_valid
    assert new.SeriesInstanceUID == old.SeriesInstanceUID
    assert new.ImageType == ["DERIVED", "PRIMARY", "AXIAL"]
    assert new.SourceImageSequence[-1].ReferencedSOPInstanceUID == old.SOPInstanceUID
    assert "ungarble" in new.DerivationDescription
    assert "LossyImageCompression" not in new


def test_the_same_change_gives_the_same_file_and_another_change_another_uid(tmp_path):
    first, again, other = (
        ungarble.apply(fault, DICOM / "CT_small.dcm", out=tmp_path / f"{k}.dcm").out
        for k, fault in enumerate(["flip", "flip", "mirror"])
    )
    assert first.read_bytes() == again.read_bytes()
    assert pydicom.dcmread(first).SOPInstanceUID != pydicom.dcmread(other).SOPInstanceUID


def test_nothing_describes_the_old_pixels(tmp_path):
    file = pydicom.dcmread(path := swapped(tmp_path / "in.dcm"))
    for keyword in ("SmallestImage", "LargestImage"):
        file.add_new(f"{keyword}PixelValue", "SS", 7)
    file.add_new("LargestPixelValueInSeries", "SS", 7)
    file.IconImageSequence = pydicom.dcmread(DICOM / "examples_overlay.dcm").IconImageSequence
    file.save_as(path)
    new = pydicom.dcmread(ungarble.repair(path, out=tmp_path / "out.dcm").out)
    assert (new.SmallestImagePixelValue, new.LargestImagePixelValue) == (TRUE.min(), TRUE.max())
    assert not {"LargestPixelValueInSeries", "IconImageSequence"} & {*new.dir()}
    assert (file.preamble[:2], any(new.preamble)) == (b"II", False)


def test_an_overlay_is_kept_if_no_pixel_moves_and_else_the_file_is_left(tmp_path):
    with pytest.raises(ungarble.InputError, match="its overlay marks places"):
        changed("flip", "examples_overlay", tmp_path)
    old = pydicom.dcmread(path := swapped(tmp_path / "in.dcm"))
    old.update(pydicom.dcmread(DICOM / "examples_overlay.dcm").group_dataset(0x6000))
    old.save_as(path)
    new = pydicom.dcmread(ungarble.repair(path, out=tmp_path / "out.dcm").out)
    assert np.array_equal(old.overlay_array(0x6000), new.overlay_array(0x6000))
    assert old.PixelData != new.PixelData


def test_an_overlay_in_the_spare_bits_is_not_lost(tmp_path):
    file = pydicom.dcmread(path := dicom(tmp_path / "in.dcm", TRUE, bits=13))
    file.add_new(0x60000102, "US", 15)
    file.save_as(path)
    with pytest.raises(ungarble.InputError, match="overlay in the spare bits"):
        ungarble.apply("negative", path, out=tmp_path / "out.dcm")


@pytest.mark.parametrize(
    ("name", "method"), [("SC_rgb_jpeg_dcmtk", "ISO_10918_1"), ("JPEG2000", "ISO_15444_1")]
)
def test_a_lossy_source_is_marked_as_such(name, method, tmp_path):
    file = pydicom.dcmread(DICOM / f"{name}.dcm")
    for ending in ("", "Method", "Ratio"):
        file.pop(f"LossyImageCompression{ending}", None)
    file.save_as(path := tmp_path / "in.dcm")
    new = pydicom.dcmread(ungarble.apply("flip", path, out=tmp_path / "out.dcm").out)
    assert (new.LossyImageCompression, new.LossyImageCompressionMethod) == ("01", method)
    assert new.LossyImageCompressionRatio > 1


def test_colour_jpeg_2000_is_read_and_written_as_rgb(tmp_path):
    path = DICOM / "GDCMJ2K_TextGBR.dcm"
    assert "tag" not in [group.fault for group in ungarble.scan(path).groups]
    old, new = changed("flip", path.stem, tmp_path)
    assert new.PhotometricInterpretation == "RGB"
    assert np.array_equal(new.pixel_array, old.pixel_array[::-1])


def test_a_photograph_in_colour_jpeg_2000_has_no_false_tag(tmp_path):
    pixels = COLOUR.astype("u2") * 257
    file = pydicom.dcmread(DICOM / "GDCMJ2K_TextGBR.dcm")
    file.Rows, file.Columns = pixels.shape[:2]
    file.BitsAllocated, file.BitsStored, file.HighBit = 16, 16, 15
    stream = imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True, mct=True)
    file.PixelData = pydicom.encaps.encapsulate([stream])
    file.save_as(path := tmp_path / "in.dcm")
    assert not ungarble.scan(path).groups


def test_bytes_in_big_endian_words_take_a_change(tmp_path):
    old, new = changed("flip", "SC_rgb_small_odd_big_endian", tmp_path)
    assert np.array_equal(new.pixel_array, old.pixel_array[::-1])


def test_an_enhanced_image_names_its_source_in_its_functional_groups(tmp_path):
    old, new = changed("flip", "liver_1frame", tmp_path)
    assert "SourceImageSequence" not in new
    for groups in new.PerFrameFunctionalGroupsSequence:
        (source,) = groups.DerivationImageSequence[-1].SourceImageSequence
        assert source.ReferencedSOPInstanceUID == old.SOPInstanceUID


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dciodvfy, of dicom3tools")
@pytest.mark.parametrize(
    "name", ["CT_small", "GDCMJ2K_TextGBR", "examples_ybr_color", "liver_1frame", "rtdose_1frame"]
)
@pytest.mark.slow
def test_a_validator_finds_no_new_error(name, tmp_path):
    def errors(file):
        run = subprocess.run(["dciodvfy", file.filename], capture_output=True, check=False)
        return {line for line in run.stderr.splitlines() if line.startswith(b"Error")}

    old, new = changed("flip", name, tmp_path)
    assert errors(new) <= errors(old)


def test_an_image_that_another_file_refers_to_is_left_and_the_rest_are_repaired(tmp_path):
    for number in (1, 2):
        swapped(tmp_path / "in" / f"{number}.dcm", SOPInstanceUID=f"1.2.3.{number}")
    structures = pydicom.dcmread(DICOM / "rtstruct.dcm", force=True)
    contour = structures.ROIContourSequence[0].ContourSequence[0]
    contour.ContourImageSequence = [pydicom.Dataset()]
    contour.ContourImageSequence[0].ReferencedSOPInstanceUID = "1.2.3.1"
    structures.save_as(tmp_path / "in" / "contours.dcm")
    result = ungarble.repair(tmp_path / "in", out=tmp_path / "out")
    old, new = snapshot(tmp_path / "in"), snapshot(result.out)
    assert [name for name in old if old[name] != new[name]] == ["2.dcm"]
    assert [*result.left.values()] == [
        "left as it is: contours.dcm refers to its UID, which would change"
    ]


def test_a_segmentation_does_not_move_without_its_image(tmp_path):
    mask = pydicom.dcmread(DICOM / "liver_1frame.dcm")
    named = mask.ReferencedSeriesSequence[0].ReferencedInstanceSequence[0]
    dicom(tmp_path / "in" / "image.dcm", CT, SOPInstanceUID=named.ReferencedSOPInstanceUID)
    mask.save_as(tmp_path / "in" / "liver.dcm")
    with pytest.raises(ungarble.InputError, match="no image could be changed"):
        ungarble.apply("flip", tmp_path / "in", out=tmp_path / "out", annotations="stay")


@pytest.mark.slow
def test_a_dicomdir_lists_the_new_instances(tmp_path):
    from pydicom.fileset import FileSet

    files = FileSet()
    for name in ("CT_small", "MR_small_RLE"):
        files.add(DICOM / f"{name}.dcm")
    files.write(tmp_path / "in")
    out = ungarble.apply("flip", tmp_path / "in", out=tmp_path / "out", annotations="stay").out
    listed = [*FileSet(out / "DICOMDIR")]
    assert len(listed) == 2
    assert not {each.SOPInstanceUID for each in listed} & {each.SOPInstanceUID for each in files}
    for each in listed:
        file = each.load()
        assert each.SOPInstanceUID == file.SOPInstanceUID
        assert each.TransferSyntaxUID == file.file_meta.TransferSyntaxUID
