"""Every threshold that decides what becomes of an image, each with its source.

Odds are natural logarithms. "Calibration" is the table that `python -m training decision` prints,
in which each case is judged by a model that never saw its source.
"""

# The detector's odds that an image is damaged.
SEARCHED = -3.0
"""Above this an image may be searched for a cause. 99% of planted faults are, in calibration."""
TRIED = -6.5
"""Above this the causes of other images are tried on it. Fewer than 1 in 1,000 faults lie below."""
GROUPED = -1.0
"""Above this it is searched for a permutation. Nearly every scrambled picture is far above it."""
GARBLED = 2.5
"""Above this it is reported even without a cause. Calibration: 3 clean images in 1,000 are."""
NOISE = 0.8
"""A garbled image is called noise if neighbours differ by this share of what strangers do.
Shuffled pixels give 1, to within 0.15 at 32 pixels a side."""
UNLIKELY_FAMILY = 0.005
"""A family with a smaller chance from the detector is asked only if the others mend nothing."""

# The decision's odds, for a group.
APPLIED = 3.5
"""That it is damaged and the repair mends it. Calibration: no clean case comes up to this."""
APPLIED_WITH_LOSS = 4.5
"""The same, for a repair that destroys samples, and so cannot be taken back."""
SUSPECTED = 1.0
"""Below this a repair is not worth offering."""
MENDS = 0.0
"""That the repair undoes most of the damage. Below this the images are reported without one."""
EXACT = 3.5
"""That the repair gives the very samples. Calibration: 1 in 1,000 above this is wrong."""
RARITY = 0.5
"""The weight of the log share of a group in its set. A set of thousands has had thousands of
chances to fool the decision, though not independent ones."""
RAREST = 1e-3
"""A smaller share counts as this one, since the number of images that are searched is bounded."""

# The decision's odds, for one image and a known cause.
MEMBER = 4.5
"""The likelihood ratio over a clean image, above which one joins a group that is half of its set.
RARITY raises it for a rarer group. Calibration: 1 clean image in 3,000 is above 5, and 1 in 40,000
above 8, nearly all of them drawn patterns of a kind that the model had not seen."""
FITS = 4.0
"""The same, for as long as the size of the group is unknown."""
THIS_FAULT = 0.5
"""The likelihood ratio that a member needs against having another fault of the family."""
FOUNDER = 4.0
"""The first stage's odds above which an image that a cause was found from joins it in any case."""

# Code lengths.
LEAST_GAIN = 8.0
"""Bits that a repair must save to be considered at all."""
CLEAR_BITS, CLEAR_SPREAD, CLEAR_SHARE = 12.0, 2.0, 0.02
"""One repair clearly beats another by these bits, roots of its gain, or share of it. The code of
two equally good arrangements of n samples differs by about the root of n."""
SHORTER_READING = 0.97
"""Of another reading's code, for an array to be read so. Planes of one photograph save over 10%."""

# The comparison with clean images.
FALSE_ALARM = 1e-5
"""That one symmetry beats another which is just as good. A scan makes some hundreds of tests."""
IN_RUN = 0.995
"""The chance that an image must have of lying in a flipped or recoloured run, to be changed."""
EXPLAINED = 0.15
"""Of its distance from the clean images, a repaired group may keep this share. The classes of
CIFAR-10 and Fashion-MNIST, each taken for a group, keep more."""
KINDRED = 0.75
"""A turn must bring a group this much nearer to the clean images, or they are no guide to it."""
PREFERRED = 0.25
"""Mean odds by which pictures in general must favour a turn or colour repair. Drawings, which have
no right way round, are trained to give 0; groups of photographs give 1 or more."""
