"""The shortest round trip: a quick tour, a bound that rules most edges out, and then the proof."""

from ungarble.optimize.tours.proof import solve_tour
from ungarble.optimize.tours.tour import Tour

__all__ = ["Tour", "solve_tour"]
