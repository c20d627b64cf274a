"""Every threshold that decides what becomes of an image, each with its source.

All log-odds are natural logarithms. "Calibration" is the tables that `python -m training decision`
prints, in which each case is judged by a model that never saw its source. Its clean cases are the
images that the detector suspects most, so they are far harder than a clean set as it comes."""

# The detector's log-odds that an image is damaged. The shares are of the calibration sources.
SEARCHED = -3.0
"""Above this an image may be searched for a cause. 96% or more of any family lie above -4."""
TRIED = -6.5
"""Above this the causes of other images are tried on it. 99% or more of any family lie above -7."""
FAINTER = 3.0
"""A cause with many members is tried only on images that lie less than this below the faintest."""
GROUPED = -1.0
"""Above this it is searched for a permutation. 96% or more of scrambled pictures lie above 0."""
IN_VIEW = 0.0
"""Above this, as it looks in a view, an image is searched in that view."""
GARBLED = 2.5
"""Above this it is reported even without a cause. Under 2% of any clean source lie above 2."""
NOISE = 0.8
"""A garbled image is called noise if neighbours differ by this share of what distant pixels do.
Shuffled pixels give 1, less a margin for the sampling error of a small image."""
NOISY_SET = 1.2
"""The median log-odds above which all of a set's noise-like images are reported. Thumbnails of
uniform noise have about 2, and heights packed into channels about 0.5."""
STILL_DAMAGED = -2.5
"""Above this a repaired picture is searched for a second fault."""
UNLIKELY_FAMILY = 0.005
"""A family with a smaller chance from the detector is asked only if the others leave damage.
This trades time alone, and so was not calibrated."""

# The decision's log-odds, for a group.
APPLIED = 3.5
"""That it is damaged. Calibration: of 6,737 clean cases, 42 are above it and have a repair that
would be applied, and 30 are above 5. Most are colour spaces, panoramas and phase maps, which that
model had not met. In a large set RARITY adds 3.5."""
APPLIED_WITH_LOSS = 4.5
"""The same, for a repair that destroys samples, and so cannot be taken back."""
SUSPECTED = 1.5
"""Below this a repair is not worth offering. Calibration: 93% of the repairs that restore lie
above, and 2% of the clean cases."""
LOOK_ALIKE = -0.5
"""The same where clean images look alike in principle, so that the odds stay near even. Of 16
calibration photographs in YCbCr, 15 lie above."""
REPAIRS = -1.0
"""That the repair undoes most of the damage, for it to be offered. This is a chance of 27%."""
SURELY_REPAIRS = 2.9
"""The same, for the repair to be applied: a chance of 95%. Calibration: about 1 damaged case in 80
is above it with a repair that does not restore, and so are three in four of those that do."""
READS = -0.5
"""That a reading of a raw buffer is right, for it to be offered."""
SURELY_READS = 1.5
"""The same, for it to be applied. It is lower than for a repair, since no picture is lost by a
wrong reading. Of 1,333 readings of planted buffers, 645 are rightly above it and 28 wrongly."""
EXACT = 3.6
"""That the repair gives the very samples. Calibration: about 1 damaged case in 160 is wrongly above
it, mostly thumbnails and pairs of faults."""
RARITY = 0.5
"""The weight of the log share of a group in its set. A set of thousands has had thousands of
chances to fool the decision. They are not independent, so the weight is half of Bayes's."""
RAREST = 1e-3
"""A smaller share counts as this one, since the number of images that are searched is bounded."""

# The log-odds for one image and a known cause.
MEMBER = 5.0
"""The likelihood ratio over a clean image, above which one joins a group that is half of its set.
RARITY raises it for a rarer group. Calibration: 1 clean image in 3,300 is above 5, and 1 in 17,000
above 8."""
ATYPICAL = 2.0
"""How far the first stage's log-odds for an image may lie under the upper quartile of its group's.
Any further shortfall counts against it, until its group's rarity has its full weight. It was set on
two sets of a million thumbnails, where crops of a woven cloth lay 5 to 9 under, and nine in ten
true members less than 2.5."""
FITS = 4.0
"""The same, for as long as the size of the group is unknown. Calibration: 97% of members are."""
THIS_FAULT = 0.5
"""The likelihood ratio that a member needs over another fault of the family. Calibration: 99% of
members are above 0, and 3% of the others."""
FOUNDER = 4.0
"""The first stage's log-odds above which an image that a cause was found from joins it in any case.
It is as strict as APPLIED."""

# Code lengths.
LEAST_GAIN = 8.0
"""Bits that a repair must save to be considered at all: about the statement of a simple one."""
CLEAR_BITS, CLEAR_SPREAD, CLEAR_SHARE = 12.0, 2.0, 0.02
"""One repair clearly beats another by these bits, roots of its gain, or share of it. The code of
two equally good arrangements of n samples differs by about the root of n."""
ROUGH_SHARE = 0.2
"""The share by which a view or a second fault must add to a gain that is only roughly measured:
that of an image from a lossy format, or of a wrong pixel format. In H.264 frames of calibration
photographs, false second faults added up to 17%."""
SHORTER_READING = 0.97
"""Of another reading's code, for an array to be read so. Less is within the margin above."""
CHANNELS_AGREE = 0.15
"""The correlation of detail from which planes count as the channels of one picture. Unrelated ones
stay within about 0.03 of zero, for the thousand or more steps that are compared."""

# Faults across images. Each was set on the training and calibration sources.
AXES_DROP, AXES_SMOOTHING = 3.0, 4.0
"""The log-odds of an order of axes are the fall in the detector's, less the first of these, plus
the second times the fall in the logarithm of the array's roughness."""
AXES_SEAM = 8.0
"""The weight against it of the log ratio of any seam that it leaves where the given images met."""
PERIOD = 0.12
"""The log ratio by which planes that are each sound must show the period of another order."""
PERIOD_WEIGHT = 29.2
"""The log-odds for each unit of that ratio."""

# Damaged files. A step is the log likelihood ratio of a break in a valid JPEG, per unit of a row.
SEARCHED_FILE = -1.0
"""The log-odds of damage above which the blocks of a JPEG that decodes are checked for a break."""
BLOCK_STEP = 0.4
"""The quick sign of such a break, above which they are checked too. About 1 clean calibration
photograph in 200 lies above, and two in three of those that a flipped bit has visibly changed."""
STEP_IN_ROW, STEP_AT_SIDE = 0.6, 7.0
"""The steps at which the odds of damage are even. Of 780 clean JPEGs of the training sources, most
of them drawings, none that a flip would level has over 2.0 within a row, or over 7.0 at a side."""
BROKEN_RULE = 3.0
"""The log-odds that are added if a block has too many coefficients, which libjpeg lets pass."""
MOST_INVENTED = 0.1
"""The share of a picture that a repair may make up, without the user's consent."""

# Annotations.
MASK_LEAD = 4.0
"""The deviations by which a mask must fit one picture better than another, and than chance. Of 540
made masks of calibration photographs, none fits a flipped or rolled one better by 3.5."""

# The findings that `check` lets pass.
LOADER_ALARMS, LOADER_CHANCE = 0.04, 1e-3
"""The share of a healthy loader's samples that may look garbled, and the binomial chance under
which more of them fail. Augmented samples raise more false alarms than stored images do."""

# The comparison with clean images.
FALSE_ALARM = 1e-5
"""That one symmetry beats another which is just as good. A scan makes some hundreds of tests."""
SEARCH_PRIOR = -5.3
"""The prior log-odds of a run that the comparison finds by itself: one in those 200 or so tests."""
TAIL_FREEDOM = 16.0
"""The degrees of freedom of one image's score. With 8, runs of thumbnails lose about 2% more of
their images at the ends."""
IN_RUN = 0.995
"""The chance that an image must have of lying in a flipped or recoloured run, to be changed."""
MIXED_BY_COMPARISON, MIXED_BY_BACKBONE = 0.02, 0.08
"""The prior probability that a run has clean images in it. The comparison's is lower since its
scores have long tails: at 0.08, pure runs of thumbnails lose 2% more of their images."""
EXPLAINED = 0.15
"""Of its distance from the clean images, a repaired group may keep this share. It was set by trial,
so that no class of the labelled data sets passes for a fault."""
EXPLAINED_ALONE = 0.25
"""The same for one image that is repaired by itself. In the microscopy sets for training, 80% or
more of those in BGR keep less, and no image of another set keeps under 0.28."""
TYPICAL = 8.0
"""The most that such an image's distance may be, once it is repaired, in medians of its group. It
was set by hand, to keep out a few images of another stain."""
DILUTED = 0.85
"""The share of a fault's usual score, under which a group is mixed or is of another kind."""
KINDRED = 0.75
"""A turn must bring a group this much nearer to the clean images to count. It was set likewise."""
PREFERRED = 0.25
"""Mean log-odds by which pictures in general must favour a turn or colour repair. Drawings, which
have no right way round, are trained to give 0. This is a chance of 56% for each image."""
SHARED_APPEARANCE = 0.07
"""The correlation that the errors of those log-odds are taken to have within a group. Any number
of images then count as 14, so that a large group needs about PREFERRED to be repaired."""
AGREES = 1.65
"""The standard errors by which it must favour a repair that the backbone has named. A clean
group lies as far below 0 as a damaged one lies above: 3 or more, for 50 thumbnails."""

# The backbone. These were set on a fifth of the training images, with heads that had not met them.
TRUST = (1.0, 1.0, 0.0)
"""The square root of an image's weight: for a photograph, a drawing and anything else."""
LOUDEST = (14.0, 3.2, 3.2)
"""The greatest log-odds that one of each may give. A drawing is often turned or recoloured on
purpose, so one alone is never reported."""
SHARED_ERROR = ((0.1, 0.35, 0.85), (0.05, 0.2, 1.0))
"""Cosines between the class tokens of two pictures, and the correlation that their errors are taken
to have at each. Strangers have 0.05, one person's faces 0.7, and two crops of one picture 0.9."""
SCENIC = (0.5, 1.2)
"""The mean log-odds for one turn over the others, from which colours count at all, and in full."""
JUDGED = 0.4
"""The mean trust under which a set counts as unchecked."""
SINGLE_PRIOR = 1.5
"""Added to the prior log-odds of 1 in 250 for each common fault, for an image that is judged by
itself. About 1 clean photograph in 100 is then reported."""
RUN_PRIOR = ((1.0, 3.0), (0.5, -2.5))
"""Numbers of independent images, and the same for a run of so many. The chain has chosen its ends
to suit the evidence, and the images of a subfolder share a light or a viewpoint."""
CROWDING = 1.25
"""The weight of the log share of the single images with a fault, among those that were asked."""
BGR_PRIOR = 2.0
"""The log-odds by which U for V must beat BGR, which is far commoner and loses nothing. Of 590
sets of 16 similar calibration photographs, none in BGR reaches it, and 75% with U for V do."""
TOLD_APART = 4.0
"""The log-odds between those two, under which the other is named as a rival."""
SHARED_COLOURING = 3.0
"""The most by which a whole run counts for one of the two, in the log-odds of one of its parts."""
PICKED = 1.0
"""The log-odds by which a turn or channel order that a repair left open must win, to be picked."""
LEFT_OUT = 0.3
"""The chance of being clean, from which an image is left out of its run."""
RULED_OUT = 12.0
"""The log-odds by which a turn or channel order that a repair left open must lose, to be closed."""
