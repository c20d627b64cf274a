"""Every threshold that decides what becomes of an image, each with its source.

Odds are natural logarithms. "Calibration" is the tables that `python -m training decision` prints,
in which each case is judged by a model that never saw its source. Its clean cases are the images
that the detector suspects most, so they are far harder than a clean set as it comes.
"""

# The detector's odds that an image is damaged. The shares are of the calibration sources.
SEARCHED = -3.0
"""Above this an image may be searched for a cause. 96% or more of any family lie above -4."""
TRIED = -6.5
"""Above this the causes of other images are tried on it. 99% or more of any family lie above -7."""
FAINTER = 3.0
"""A cause with many members is tried only on images that lie less than this below the faintest."""
GROUPED = -1.0
"""Above this it is searched for a permutation. 96% or more of scrambled pictures lie above 0."""
GARBLED = 2.5
"""Above this it is reported even without a cause. Under 2% of any clean source lie above 2."""
NOISE = 0.8
"""A garbled image is called noise if neighbours differ by this share of what strangers do.
Shuffled pixels give 1, less a margin for the sampling error of a small image."""
NOISY_SET = 1.2
"""The median odds above which all of a set's noise-like images are reported. Thumbnails of uniform
noise have about 2, and heights packed into channels about 0.5."""
UNLIKELY_FAMILY = (0.005, 0.05)
"""A family with a smaller chance from the detector is asked only if the others mend nothing. The
second is for a large image's second fault. This trades time alone, and so was not calibrated."""

# The decision's odds, for a group.
APPLIED = 3.5
"""That it is damaged. Calibration: of 6,501 clean cases, 87 are above 3, 42 above 5 and 11 above 7.
Most are phase maps, colour spaces and panoramas, which that model had not met. In a large set
RARITY adds 3.5."""
APPLIED_WITH_LOSS = 4.5
"""The same, for a repair that destroys samples, and so cannot be taken back."""
SUSPECTED = 1.0
"""Below this a repair is not worth offering. Calibration: 2% of the mending repairs lie between
-1 and 1, and nearly as many clean cases as lie above."""
LOOK_ALIKE = -0.5
"""The same where clean images look alike in principle, so that the odds stay near even. Of 16
calibration photographs in YCbCr, 15 lie above."""
MENDS = 0.0
"""That the repair undoes most of the damage: it must be likelier than not."""
EXACT = 3.5
"""That the repair gives the very samples. Calibration: of 10,937 damaged cases, 78 are wrongly
above 3 and 55 above 4, mostly thumbnails and pairs of faults."""
RARITY = 0.5
"""The weight of the log share of a group in its set. A set of thousands has had thousands of
chances to fool the decision. They are not independent, so the weight is half of Bayes's."""
RAREST = 1e-3
"""A smaller share counts as this one, since the number of images that are searched is bounded."""

# The odds for one image and a known cause.
MEMBER = 5.0
"""The likelihood ratio over a clean image, above which one joins a group that is half of its set.
RARITY raises it for a rarer group. Calibration: 1 clean image in 3,300 is above 5, and 1 in 17,000
above 8."""
ATYPICAL = 2.0
"""How far the first stage's odds for an image may lie under the upper quartile of its group's. Any
further shortfall counts against it, until its group's rarity has its full weight. It was set on two
sets of a million thumbnails, where crops of a woven cloth lay 5 to 9 under, and nine in ten true
members less than 2.5."""
FITS = 4.0
"""The same, for as long as the size of the group is unknown. Calibration: 97% of members are."""
THIS_FAULT = 0.5
"""The likelihood ratio that a member needs over another fault of the family. Calibration: 99% of
members are above 0, and 3% of the others."""
STILL_NOISE, UNSUITED = 0.95, -4.0
"""An image does not join if its repair is as rough as this and the first stage's odds as low.
Calibration: 0.6% of members are."""
FOUNDER = 4.0
"""The first stage's odds above which an image that a cause was found from joins it in any case.
It is as strict as APPLIED."""

# Code lengths.
LEAST_GAIN = 8.0
"""Bits that a repair must save to be considered at all: about the statement of a simple one."""
CLEAR_BITS, CLEAR_SPREAD, CLEAR_SHARE = 12.0, 2.0, 0.02
"""One repair clearly beats another by these bits, roots of its gain, or share of it. The code of
two equally good arrangements of n samples differs by about the root of n."""
SHORTER_READING = 0.97
"""Of another reading's code, for an array to be read so. Less is within the margin above."""
CHANNELS_AGREE = 0.15
"""The correlation of detail from which planes count as the channels of one picture. Unrelated ones
stay within about 0.03 of zero, for the thousand or more steps that are compared."""

# Faults across images. Each was set on the training and calibration sources.
AXES_DROP, AXES_SMOOTHING = 6.5, 4.0
"""By how much an order of axes must lower the detector's odds, less so many times the fall in the
logarithm of the array's roughness."""
AXES_SEAM = 8.0
"""The weight against it of the log ratio of any seam that it leaves where the given images met."""
PERIOD = 0.12
"""The log ratio by which planes that are each sound must show the period of another order."""

# Annotations.
MASK_LEAD = 4.0
"""The deviations by which a mask must fit one picture better than another, and than chance. Of 540
made masks of calibration photographs, none fits a flipped or rolled one better by 3.5."""

# The comparison with clean images.
FALSE_ALARM = 1e-5
"""That one symmetry beats another which is just as good. A scan makes some hundreds of tests."""
IN_RUN = 0.995
"""The chance that an image must have of lying in a flipped or recoloured run, to be changed."""
EXPLAINED = 0.15
"""Of its distance from the clean images, a repaired group may keep this share. It was set by trial,
so that no class of the labelled data sets passes for a fault."""
KINDRED = 0.75
"""A turn must bring a group this much nearer to the clean images to count. It was set likewise."""
PREFERRED = 0.25
"""Mean odds by which pictures in general must favour a turn or colour repair. Drawings, which have
no right way round, are trained to give 0. This is a chance of 56% for each image."""
AGREES = 1.65
"""The standard errors by which it must favour a repair that the backbone has named. A clean
group lies as far below 0 as a damaged one lies above: 3 or more, for 50 thumbnails."""

# The backbone. These were set on a fifth of the training images, with heads that had not met them.
TRUST = (1.0, 1.0, 0.0)
"""The root of the weight of a picture's word: for a photograph, a drawing and anything else."""
LOUDEST = (14.0, 3.2, 3.2)
"""The greatest odds that one of each may give. A drawing is often turned or recoloured on purpose,
so one alone cannot reach SEEN."""
SHARED_ERROR = ((0.1, 0.35, 0.85), (0.05, 0.2, 1.0))
"""Cosines between the gists of two pictures, and the correlation that their errors are taken to
have at each. Strangers have 0.05, one person's faces 0.7, and two crops of one picture 0.9."""
SCENIC = (0.5, 1.2)
"""The mean odds for one turn over the others, from which colours count at all, and in full."""
JUDGED = 0.4
"""The mean trust under which a set counts as unchecked."""
SEEN = -2.0
"""The odds of a fault from which one image is suspected. They count a prior of 1 in 250 for each
common fault, and about 1 clean photograph in 100 lies above."""
SEEN_IN_STRETCH = ((1.0, 3.0), (-1.0, 2.0))
"""Numbers of independent witnesses, and the same odds for a stretch of so many."""
CROWDING = 1.25
"""The weight of the log share of the single images with a fault, among those that were asked."""
TOLD_APART = 2.0
"""The odds between BGR and U for V, under which it is taken for BGR, and is `estimated`."""
PICKED = 1.0
"""The odds by which a turn or channel order that a repair left open must win, to be picked."""
STRAY = 0.3
"""The chance of being clean, from which an image is left out of its stretch."""
RULED_OUT = 12.0
"""The odds by which a turn or channel order that a repair left open must lose, to be closed."""
