"""Mistakes that the values of one column show: its scale, and samples or channels that are lost."""

from collections.abc import Iterator, Sequence

import numpy as np

from ungarble._core import Array, counted
from ungarble._scipy import ndimage
from ungarble.diagnosis.candidate import Candidate
from ungarble.diagnosis.loaders.fixes import Writer
from ungarble.diagnosis.loaders.inference import Scales
from ungarble.diagnosis.loaders.observations import Observation, propose
from ungarble.diagnosis.loaders.pictures import Column, Picture
from ungarble.diagnosis.loaders.scales import SCALED_TWICE, TWICE, UNSCALED, Scale

ADVICE = {
    TWICE: "remove one of the two normalisations, as in the data set and in an image processor",
    UNSCALED: "divide the samples by their true maximum first",
    SCALED_TWICE: "remove one division: ToTensor and Albumentations' Normalize each make one",
}
FEWEST_JUDGED = 8  # pictures, for a statement about the whole column
NEARLY_BLANK = 0.8  # the share of one value in a picture that may have been cropped beside content
FEW_LEVELS = 32  # in one channel of all pictures together


def find_wrong_scales(scales: Scales, is_tensor: bool) -> Iterator[Candidate]:
    """Propose the pictures whose scale is a mistake, or is not that of the others."""
    usual = next(iter(scales))
    wanted = next((each for each in scales if not each.mistake), usual.intended or usual)
    for scale, pictures in scales.items():
        others = [x for other, own in scales.items() if other != scale for x in own]
        if scale == wanted or not (scale.mistake or differ(scale, wanted)):
            continue
        fix = Writer(pictures[0], is_tensor).rescale(scale, wanted)
        if not others:
            yield propose(
                pictures, scale.mistake, f"they are {scale.name}: {ADVICE[scale.mistake]}", fix
            )
            continue
        test = _write_test(pictures, others)
        remark = f"their scale is {scale.name}, where it should be {wanted.name}"
        remark += ": look for a branch of the code, or a type of file, that only these take"
        yield propose(pictures, "mixed-scales", remark, test and f"{fix} if {test} else x")


def differ(one: Scale, other: Scale) -> bool:
    """Test whether two scales differ by more than the way in which they were measured explains."""
    error = np.abs(one.to_unit(np.array([other.black, other.white])) - [[0], [1]]).max()
    is_estimated = not (one.steps and other.steps) or "near" in one.name + other.name
    return bool(error > (0.3 if is_estimated else 0.01) or error > 0.3)


def _write_test(wrong: Sequence[Picture], right: Sequence[Picture]) -> str:
    """Write a test that tells the wrong pictures from the right ones, if their ranges are apart."""
    ours, theirs = ([max(-x.low, x.high) for x in each] for each in (wrong, right))
    if min(ours) > 2 * max(theirs):
        return f"abs(x).max() > {np.sqrt(min(ours) * max(theirs)):.3g}"
    if min(theirs) > 2 * max(ours):
        return f"abs(x).max() < {np.sqrt(min(theirs) * max(ours)):.3g}"
    return ""


def find_lost_values(column: Column, scales: Scales) -> Iterator[Observation]:
    """Propose NaN, blank pictures, dead channels, clipping and a loss of bit depth."""
    remark = "they hold NaN or infinite values: look for a division by zero, or a value for no data"
    yield propose([each for each in column.pictures if not each.is_finite], "not-finite", remark)
    yield from _find_blank(column, next(iter(scales), None))
    if len(column.sound) >= FEWEST_JUDGED:
        scale, pictures = next(iter(scales.items()))
        yield from _find_dead_channels(column.sound)
        if lost := _describe_clipping(pictures, scale):
            yield propose(pictures, "clipped", lost)
        elif lost := _describe_lost_depth(pictures):
            yield propose(column.sound, "bit-depth", lost)


def _find_blank(column: Column, scale: Scale | None) -> Iterator[Observation]:
    """Tell blank pictures that stand for a failure from crops of a plain background.

    Where crops can miss all content, more of them miss nearly all of it.
    """
    if not (blank := [each for each in column.pictures if each.is_blank and each.is_finite]):
        return
    colours = np.unique([each.pixels[0] for each in blank], axis=0)[:FEWEST_JUDGED]
    margin = 0.02 * scale.span if scale and scale.steps else 0.0
    nearly = sum(
        any((np.abs(x.pixels - own) <= margin).all(axis=1).mean() > NEARLY_BLANK for own in colours)
        for x in column.sound
    )
    if len(blank) > 1 + 2 * nearly:
        remark = "every pixel is the same: look for code that returns zeros where a file fails"
        yield propose(blank, "blank", f"{remark} to load, or for a cast of 0..1 to integers")
    else:
        yield f"{counted(len(blank), 'picture')} had no content, such as {blank[0].sample.name}."


def _find_dead_channels(pictures: Sequence[Picture]) -> Iterator[Candidate]:
    """Propose a channel that is constant far more often than chance drops any other."""
    is_dead = np.array([[len(own) == 1 for own in each.levels] for each in pictures])
    if is_dead.shape[1] in (2, 4):  # an opaque alpha channel is constant
        is_dead = is_dead[:, :-1]
    is_dead[is_dead.all(axis=1)] = False
    counts = is_dead.sum(axis=0)
    for channel in np.flatnonzero(counts >= FEWEST_JUDGED + 4 * counts.min()).tolist():
        dead = [each for each, own in zip(pictures, is_dead, strict=True) if own[channel]]
        remark = f"channel {channel} has one value throughout: look for a loop or a slice that"
        yield propose(dead, "dead-channel", f"{remark} leaves it out")


def _describe_clipping(pictures: Sequence[Picture], scale: Scale) -> str:
    """Say how a column was clamped after its normalisation, if it was."""
    ends = np.array([min(each.low for each in pictures), max(each.high for each in pictures)])
    shares = np.array([[np.mean(each.probe == end) for end in ends] for each in pictures])
    inside = np.abs(scale.to_unit(ends[:, None]) - 0.5).max(axis=1) < 0.45
    is_cut = inside & (2 * ends == np.rint(2 * ends)) & (shares.mean(axis=0) > 0.02)
    is_colourful = np.median([_measure_lone_extremes(each, ends) for each in pictures]) > 0.15
    is_colourful &= np.median([*map(_measure_discord, pictures[:32])]) > 0.01
    is_saturated = is_colourful and np.median(shares, axis=0).min() > 0.1
    if (scale.steps and min(scale.black) < 0 and is_cut.any()) or is_saturated:
        share = f"{shares.sum(axis=1).mean():.0%} of the values sit at {ends[0]:g} or {ends[1]:g}"
        return f"{share}: remove the clamp or the cast, or move it before the normalisation"
    return ""


def _measure_lone_extremes(picture: Picture, ends: Array) -> float:
    """Return the share of pixels in which only some channels are at an end of the range."""
    at_ends = np.isin(picture.pixels, ends)
    return float(np.mean(at_ends.any(axis=1) & ~at_ends.all(axis=1)))


def _measure_discord(picture: Picture) -> float:
    """Return how often one channel rises while another falls. Windows of a CT slice never do."""
    steps = picture.pixels - np.roll(picture.pixels, 67, axis=0)
    least = 0.02 * (picture.high - picture.low)
    return float(np.mean((steps.max(axis=1) > least) & (steps.min(axis=1) < -least)))


def _describe_lost_depth(pictures: Sequence[Picture]) -> str:
    """Say how a column lost its bit depth, if it did. Two levels far apart are a scan in 1 bit."""
    levels = np.unique(np.concatenate([each.levels[0] for each in pictures]))
    is_binary = len(levels) <= 2 and (pictures[0].shape[2] == 1 or not _has_colours(pictures))
    if len(levels) <= FEW_LEVELS and not is_binary and _has_specks(pictures):
        advice = "look for a cast to integers after scaling or normalising, or a shift by too much"
        return f"all of them together have only {len(levels)} levels: {advice}"
    low, high = levels[[0, -1]]
    planes = [each.probe[..., 0] for each in pictures]
    white = np.median([np.mean(x == high) for x in planes])
    grey = np.median([np.mean((x > low) & (x < high)) for x in planes])
    if white > 0.4 and len(levels) > 2 and grey < 0.15 and _are_solid(planes, high):
        advice = "16 bits may have been clipped to 8, as Pillow's convert does"
        return (
            f"{white:.0%} of a typical picture is at the maximum, and the rest is black: {advice}"
        )
    return ""


def _has_colours(pictures: Sequence[Picture]) -> bool:
    marks = [each.pixels == each.pixels.max(axis=0) for each in pictures]
    return bool(np.median([np.mean(x.any(axis=1) & ~x.all(axis=1)) for x in marks]) > 0.02)


def _has_specks(pictures: Sequence[Picture]) -> bool:
    """Test for the ragged contours of a quantised photograph, which drawings and masks lack."""
    return bool(np.median([each.sharpness for each in pictures]) > -0.55)


def _are_solid(planes: Sequence[Array], white: float) -> bool:
    """Test whether what is not white forms regions, unlike the strokes of a document."""
    dark = np.array(planes) < white
    return bool(ndimage.minimum_filter(dark, (1, 3, 3)).sum() > 0.4 * dark.sum())
