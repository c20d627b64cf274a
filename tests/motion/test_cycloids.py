import math

import numpy as np
import pytest

import ungarble
from ungarble.motion import Cycloid, brachistochrone


def test_one_arch_of_the_common_cycloid_is_eight_radii_long():
    wheel = Cycloid(2, 2)
    assert (wheel.kind, wheel.arc_length()) == ("common", pytest.approx(16))
    assert wheel.points(math.pi) == pytest.approx([2 * math.pi, 4])


@pytest.mark.parametrize(
    ("arm", "kind"), [(0, "curtate"), (0.6, "curtate"), (1, "common"), (1.7, "prolate")]
)
def test_the_arc_length_is_that_of_the_points(arm, kind):
    wheel = Cycloid(1, arm)
    chords = np.linalg.norm(np.diff(wheel.points(np.linspace(-1, 9, 20000)), axis=0), axis=1)
    assert (wheel.kind, wheel.arc_length(9, start=-1)) == (kind, pytest.approx(chords.sum(), 1e-6))


def test_half_an_arch_is_descended_in_pi_root_radius_over_gravity():
    descent = brachistochrone((0, 2), (math.pi, 0), gravity=9.8)
    assert (descent.radius, descent.time) == pytest.approx((1, math.pi / math.sqrt(9.8)))
    assert descent.straight_time == pytest.approx(math.sqrt((math.pi**2 + 4) / 9.8))


@pytest.mark.parametrize("end", [(-3, 0), (9, 1), (1, -5), (1.001, -5)])
def test_the_descent_arrives_and_is_never_slower_than_the_line(end):
    descent = brachistochrone((1, 1), end)
    assert descent.points()[-1] == pytest.approx(end, abs=1e-6)
    assert descent.time <= descent.straight_time * (1 + 1e-9)


def test_nothing_slides_uphill():
    with pytest.raises(ungarble.InputError, match="no higher"):
        brachistochrone((0, 0), (1, 1))
