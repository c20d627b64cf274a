"""Chains of stages, with some of their stages replaced."""

from typing import TypeVar

Step = TypeVar("Step")


def swapped(stages: tuple[Step, ...], at: int, *new: Step) -> tuple[Step, ...]:
    """The chain with any number of others, or none, in the place of one stage."""
    return *stages[:at], *new, *stages[at + 1 :]


def inserted(stages: tuple[Step, ...], at: int, new: Step) -> tuple[Step, ...]:
    return *stages[:at], new, *stages[at:]
