"""A result in words, for the terminal and the report alike."""

from typing import Any

IMPRECISE = "The program's numbers are too far apart in size to prove more: rescale them."


def figure(value: float) -> str:
    """A whole number in full, and any other to 12 digits, which hides roundoff."""
    return f"{value:.0f}" if 1e12 <= abs(value) < 1e20 else f"{value:.12g}"


def described(problem: dict[str, Any]) -> str:
    """Such as: tour (cities 52), minimised."""
    sizes = (
        f"{key} {figure(value)}" for key, value in problem.items() if not isinstance(value, str)
    )
    return f"{problem['kind']} ({', '.join(sizes)}), {problem['sense']}d"
