"""Branch and bound, and the problems that it solves: integer programs, tours and partitions."""

from ungarble.optimize.bisection import Bisection
from ungarble.optimize.engine import Estimate, Result, Search, branch_and_bound
from ungarble.optimize.programs import Program, program
from ungarble.optimize.solving import solve
from ungarble.optimize.tours import Tour

__all__ = [
    "Bisection",
    "Estimate",
    "Program",
    "Result",
    "Search",
    "Tour",
    "branch_and_bound",
    "program",
    "solve",
]
