"""Demonstrations that run on bundled data."""
