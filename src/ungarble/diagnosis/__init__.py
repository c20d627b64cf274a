"""Scan and repair: scoring, grouping, and the families of faults."""
