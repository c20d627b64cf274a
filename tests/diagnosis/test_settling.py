import numpy as np
import pytest

import ungarble
from tests.files import write_folder
from tests.planted import scramble
from tests.real import cifar

ORIGINAL = cifar()[:60]
DAMAGED = scramble(ORIGINAL, 0)


@pytest.fixture(scope="module")
def findings():
    return ungarble.scan(DAMAGED)


def test_without_clean_images_every_turn_stays_open(findings):
    assert (findings.groups[0].repair, len(findings.groups[0].hypothesis.open)) == (
        "up-to-symmetry",
        7,
    )


def test_one_known_image_makes_the_repair_exact(findings, tmp_path):
    result = ungarble.repair(DAMAGED, findings, known={"5": ORIGINAL[5]}, out=tmp_path / "out.npy")
    assert result.findings.groups[0].repair == "exact"
    assert (np.load(result.out) == ORIGINAL).all()


def test_an_orientation_is_applied_to_the_repair(findings):
    plain = ungarble.repair(DAMAGED, findings)
    turned = ungarble.repair(DAMAGED, findings, orient={"permutation-1": "turn-left+bgr"})
    assert (turned == np.rot90(plain, 1, (1, 2))[..., ::-1]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known": {"5": ORIGINAL[6]}}, "not the repair of '5'"),
        ({"known": {"five": ORIGINAL[5]}}, "no image named 'five'"),
        ({"orient": {"permutation-1": "sideways"}}, "choose from as-is, mirror"),
        ({"orient": {"other": "mirror"}}, r"no group 'other' \(permutation-1\)"),
    ],
)
def test_a_wrong_choice_is_refused(findings, options, message):
    with pytest.raises(ungarble.InputError, match=message):
        ungarble.repair(DAMAGED, findings, **options)


@pytest.mark.slow
def test_a_symmetric_image_settles_nothing():
    original = ORIGINAL.copy()
    original[0, :, 16:] = original[0, :, 15::-1]
    with pytest.raises(ungarble.InputError, match="looks the same after a"):
        ungarble.repair(scramble(original, 0), known={"0": original[0]})


def test_a_channel_order_is_refused_for_grey_images(tmp_path):
    folder = write_folder(tmp_path / "in", ORIGINAL[:20, ..., 1] ^ 0x80)
    with pytest.raises(ungarble.InputError, match="bgr needs three or four channels"):
        ungarble.repair(folder, out=tmp_path / "out", orient={"sign-1": "bgr"})
    assert not (tmp_path / "out").exists()
