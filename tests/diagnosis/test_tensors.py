"""The mistakes of tensor code: across the images of an array, in patches, and in scaling."""

import numpy as np
import pytest
from einops import rearrange

import ungarble
from tests import tensors
from tests.planted import same
from tests.real import bundled, cifar, frozen, large, snapshots
from ungarble.diagnosis.faults.scaling import NONE, signatures

CLIPS = frozen(
    tensors.normalised(np.array([tensors.pan(x, 5, (32, 48), 2) for x in snapshots()[:4]]))
)
EXCHANGED = frozen(CLIPS.swapaxes(1, 2).reshape(CLIPS.shape))


def outcome(got, **options):
    findings = ungarble.scan(got, **options)
    return findings, ungarble.repair(got, findings)


def run(code, x):
    return eval(code, {"x": x, "np": np, "rearrange": rearrange})


@pytest.mark.parametrize("name", [name for name in tensors.CASES if "255" not in name])
@pytest.mark.slow
def test_a_mistake_is_undone_by_its_line_of_code(name):
    true, got = map(
        np.ascontiguousarray, tensors.CASES[name](snapshots(), np.random.default_rng(1))
    )
    findings, repaired = outcome(got)
    (group,) = findings.groups
    assert same(repaired, true)
    assert group.repair in ("exact", "up-to-symmetry")
    whole = group.fault == "axes"
    assert same(run(group.code, got if whole else got[0]), true if whole else true[0])
    assert ungarble.scan(true).passed


def test_the_answer_is_in_the_users_own_axes_and_words():
    (group,) = ungarble.scan(EXCHANGED).groups
    assert group.code == "rearrange(x.reshape(-1, 3, 5, 32, 48), 'b c t h w -> b t c h w')"
    assert "time and channel axes were exchanged" in group.summary
    assert "`view` or `reshape` where `permute`" in group.summary


@pytest.mark.parametrize("order", ["(h w) (q p c)", "(w h) (p q c)"])
def test_the_look_of_square_pictures_says_which_of_two_orders_it_was(order):
    sizes = {"p": 8, "q": 8, "h": 4}
    tokens = rearrange(cifar()[:24], "n (h p) (w q) c -> n (h w) (p q c)", **sizes)
    findings, repaired = outcome(rearrange(tokens, f"n {order} -> n (h p) (w q) c", **sizes))
    assert [(g.fault, g.repair) for g in findings.groups] == [("layout", "up-to-symmetry")]
    assert same(repaired, cifar()[:24])


@pytest.mark.slow
def test_the_line_serves_a_tensor():
    torch = pytest.importorskip("torch")
    planar = torch.tensor(CLIPS[:, 0])
    viewed = planar.permute(0, 2, 3, 1).reshape(planar.shape)
    assert torch.equal(run(ungarble.scan(viewed).groups[0].code, viewed[0]), planar[0])
    clips = torch.tensor(EXCHANGED).half()
    assert torch.equal(run(ungarble.scan(clips).groups[0].code, clips), torch.tensor(CLIPS).half())


def test_only_the_damaged_clips_of_an_array_change(tmp_path):
    np.save(path := tmp_path / "clips.npy", np.concatenate([CLIPS[:3], EXCHANGED[3:]]))
    findings = ungarble.scan(path, out=tmp_path / "found")
    assert [findings.names[k] for k in findings.groups[0].indices] == [f"3#{k}" for k in range(5)]
    result = ungarble.repair(path, tmp_path / "found", out=tmp_path / "repaired.npy")
    assert same(np.load(result.out), CLIPS)
    assert same(ungarble.apply(tmp_path / "found" / "axes-1.npz", CLIPS), EXCHANGED)


@pytest.mark.slow
def test_six_axes_are_read_and_seven_are_not():
    views = CLIPS.reshape(2, 2, *CLIPS.shape[1:])
    assert same(outcome(EXCHANGED.reshape(views.shape))[1], views)
    with pytest.raises(ungarble.InputError, match="only six axes"):
        ungarble.scan(views[None])


@pytest.mark.parametrize("axes", ["btchw", "bcthw", "bthwc", "hwcbt"])
def test_one_image_of_a_clip_is_repaired_in_any_order_of_axes(axes):
    damaged = CLIPS.copy()
    damaged[1, 2] = CLIPS[1, 2].transpose(1, 2, 0).reshape(3, 32, 48)
    pattern = f"b t c h w -> {' '.join(axes)}"
    findings, repaired = outcome(rearrange(damaged, pattern), axes=axes if axes[0] == "h" else None)
    assert [findings.names[k] for k in findings.groups[0].indices] == ["1#2"]
    assert same(repaired, rearrange(CLIPS, pattern))


@pytest.mark.parametrize("shape", [(4, 6), (6, 4), (2, 12), (12, 2), (3, 8)])
@pytest.mark.parametrize("frames", [lambda x: x, lambda x: x[::2].repeat(2, axis=0)])
def test_one_long_video_is_clean_however_it_is_cut(shape, frames):
    video = frames(tensors.pan(snapshots()[0], 24, (32, 48), 1))
    assert ungarble.scan(video.reshape(*shape, *video.shape[1:])).passed


def test_a_square_batch_may_be_transposed_and_the_user_can_say_so():
    true = cifar()[:12, ..., 1]
    got = true.transpose(1, 2, 0).reshape(true.shape)
    findings, repaired = outcome(got)
    assert (findings.groups[0].repair, same(repaired, true)) == ("up-to-symmetry", True)
    assert same(ungarble.repair(got, findings, orient={"axes-1": "transpose"}), true.swapaxes(1, 2))
    assert same(ungarble.repair(got, findings, known={"3": true[3].T}), true.swapaxes(1, 2))


def test_images_along_the_last_axis_of_a_cube_may_be_meant():
    last = np.ascontiguousarray(cifar()[:32, ..., 1].transpose(1, 2, 0))
    findings, repaired = outcome(last)
    assert ([group.repair for group in findings.groups], same(repaired, last)) == (
        ["suspected"],
        True,
    )


@pytest.mark.parametrize("shape", [(6, 20, 24), (3, 4, 16, 20), (2, 3, 4, 16, 16)])
@pytest.mark.slow
def test_noise_has_no_order_of_axes(shape):
    noise = np.random.default_rng(0).normal(size=shape)
    assert same(outcome(noise)[1], noise)


def test_holes_and_half_precision_are_ordinary():
    true = CLIPS[:, 0, 1].astype("f2")
    true[:, 4:9, 10:16] = np.nan
    repaired = outcome(true.transpose(1, 2, 0).reshape(true.shape))[1]
    assert np.array_equal(repaired, true, equal_nan=True)


def test_real_volumes_come_back():
    pytest.importorskip("nibabel")
    head, series = tensors.volumes(["anatomical.nii", "example4d+orig.HEAD"])
    for true, got in [(head, head.ravel("F").reshape(head.shape)), tensors.slices_and_time(series)]:
        assert same(outcome(got)[1], np.ascontiguousarray(true))
        assert ungarble.scan(true).passed


def test_bytes_that_were_scaled_again_come_back_without_a_reference():
    shaded = (snapshots() * 1.2 - 10).clip(0, 255).astype("u1")
    findings, repaired = outcome(np.concatenate([shaded[:4] * np.uint8(255), shaded[4:]]))
    assert [(g.fault, g.repair, g.count) for g in findings.groups] == [("rescaled", "exact", 4)]
    assert same(repaired, shaded)


def test_white_that_overflowed_is_not_made_a_negative():
    bright = (snapshots().astype(int) + 40).clip(max=256).astype("u1")
    assert "rescaled" not in [g.fault for g in ungarble.scan(bright).groups if not g.caveat]


@pytest.mark.parametrize("seed", range(4))
def test_black_lines_on_the_pale_panels_of_a_window_are_not_rescaled(seed):
    rng = np.random.default_rng(seed)
    window = np.repeat(np.arange(207, 255, dtype="u1"), 3)[:, None, None] * np.ones(
        (1, 160, 3), "u1"
    )
    for top, left in rng.integers(0, 130, (30, 2)):
        window[top : top + 9, left] = window[top, left : left + 9] = 0
        window[top + 10, left + 20] = 1
    assert signatures(window[None])[0] == NONE


@pytest.mark.parametrize("count", [6, 12, 24, 48])
@pytest.mark.parametrize("written", [(0, 3, 1, 2), (3, 0, 1, 2)])
@pytest.mark.slow
def test_a_batch_whose_length_is_a_multiple_of_its_channels(count, written):
    for start in (0, 100, 200):
        true = cifar()[start : start + count]
        assert (ungarble.repair(true.transpose(written).reshape(true.shape)) == true).all()


def test_a_dark_picture_that_was_doubled_is_not_rescaled():
    dark = snapshots()[0] // 2 + 12
    doubled = ((dark.clip(max=127) / 127.5 - 1) * 255 + 0.01).astype(int) % 256
    assert "rescaled" not in [group.fault for group in ungarble.scan([doubled.astype("u1")]).groups]


def test_samples_rounded_to_0_and_1_are_named_and_masks_are_not():
    findings, repaired = outcome(rounded := np.rint(snapshots()[:4] / 255).astype("u1"))
    assert [(g.fault, g.repair) for g in findings.groups] == [("rounded", "none")]
    assert same(repaired, rounded)
    distances = np.hypot(*np.ogrid[-30:30, -40:40])
    nested = (distances[..., None] < [25, 15, 8]).astype("u1")
    assert ungarble.scan([nested, *(bundled("mnist")[:5] // 128)]).passed


@pytest.mark.parametrize("cut", [np.trunc, np.rint])
def test_a_normalisation_that_was_left_in_is_suspected(cut):
    true = snapshots()[:4]
    got = cut(np.moveaxis(tensors.normalised(true), 1, 3) * 255).clip(0, 255).astype("u1")
    findings, repaired = outcome(got)
    (group,) = findings.groups
    assert (group.fault, group.repair, same(repaired, got)) == ("standardised", "suspected", True)
    kept = (got > 0) & (got < 255)
    assert same(ungarble.repair(got, findings, accept=group.name)[kept], true[kept])


def long_clips(count, frames):
    return np.array([tensors.pan(x, frames, (32, 48), 2) for x in snapshots()[:count]])


def test_a_clean_clip_does_not_follow_a_damaged_one_whose_period_it_shares():
    true = np.ascontiguousarray(np.moveaxis(long_clips(4, 6), 4, 2))
    damaged = true.copy()
    damaged[0] = true[0].swapaxes(0, 1).reshape(true[0].shape)
    assert same(outcome(damaged)[1], true)


@pytest.mark.parametrize(("count", "frames"), [(2, 6), (2, 8), (4, 6)])
@pytest.mark.slow
def test_clips_that_were_viewed_as_channels_first_keep_their_frames(count, frames):
    true = np.ascontiguousarray(np.moveaxis(clips := long_clips(count, frames), 4, 1))
    assert same(outcome(clips.reshape(true.shape))[1], true)


@pytest.mark.parametrize(("count", "verdict"), [(4, "exact"), (2, "suspected")])
def test_batch_and_time_are_exchanged_unless_the_shape_may_stand(count, verdict):
    true = long_clips(count, 6)
    findings = ungarble.scan(got := true.swapaxes(0, 1).reshape(true.shape))
    assert [group.repair for group in findings.groups] == [verdict]
    assert same(ungarble.repair(got, findings, accept="axes-1"), true)


def test_clips_that_were_regrouped_are_not_changed():
    regrouped = long_clips(3, 4).reshape(4, 3, 32, 48, 3)
    assert same(outcome(regrouped)[1], regrouped)


@pytest.mark.parametrize(("turns", "period"), [(3, 8), (5, 4), (7, 3), (4, 7)])
@pytest.mark.parametrize("noise", [0, 2])
def test_a_loop_whose_period_is_the_length_of_another_axis_is_only_suspected(turns, period, noise):
    loop = np.tile(long_clips(1, period)[0, ..., 1], (turns, 1, 1))
    loop = (loop + np.random.default_rng(0).normal(0, noise, loop.shape)).clip(0, 255)
    findings, repaired = outcome(clips := loop.astype("u1").reshape(period, turns, 32, 48))
    assert [group.repair for group in findings.groups] == ["suspected"]
    assert same(repaired, clips)


@pytest.mark.parametrize("people", [3, 5])
@pytest.mark.slow
def test_people_under_a_cycle_of_lights_are_not_rearranged(data, people):
    faces = large("faces_yale")[: 64 * people].reshape(64, people, 96, 84)
    findings, repaired = outcome(faces)
    assert "suspected" in [group.repair for group in findings.groups if group.fault == "axes"]
    assert same(repaired, faces)
