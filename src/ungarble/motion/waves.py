"""Periodic curves on steady forward motion: six harmonics, and one rolling wheel."""

import numpy as np

from ungarble._core import Array

HARMONICS = 6
WHEEL = 0.05  # of its arm, by which a wheel may miss its own track; it misses a heel by over half


def waves(phase: Array, harmonics: int = HARMONICS) -> Array:
    """(samples, terms): a constant, then the cosines and the sines of a phase in strides."""
    angles = 2 * np.pi * np.outer(phase, np.arange(1, harmonics + 1))
    return np.column_stack([np.ones(len(phase)), np.cos(angles), np.sin(angles)])


def fit_harmonics(phase: Array, places: Array) -> tuple[Array, Array]:
    """The terms of the waves for (samples, 2) of forward and height, and the fitted places."""
    design = waves(phase)
    terms = np.linalg.lstsq(design, places)[0]
    return terms, design @ terms


def fit_wheel(phase: Array, places: Array) -> tuple[float, Array]:
    """The arm of the one wheel that fits the same places best, and where it puts the heel."""
    one, cos, sin = waves(phase, 1).T
    forward = np.column_stack([one, 0 * one, sin, -cos])
    height = np.column_stack([0 * one, one, cos, sin])
    design = np.concatenate([forward, height])
    terms = np.linalg.lstsq(design, places.T.ravel())[0]
    return float(np.hypot(*terms[2:])), (design @ terms).reshape(2, -1).T


def is_wheel(points: Array, heading: Array) -> bool:
    """Whether one period of a trajectory is a cycloid, the model of a heel that has no stance."""
    phase, forward = np.linspace(0, 1, len(points)), points[:, :-1] @ heading
    places = np.column_stack([forward - phase * (forward[-1] - forward[0]), points[:, -1]])
    arm, fitted = fit_wheel(phase, places)
    return rms(places - fitted) < WHEEL * arm


def rms(misses: Array) -> float:
    return float(np.sqrt((misses**2).sum(axis=1).mean()))
