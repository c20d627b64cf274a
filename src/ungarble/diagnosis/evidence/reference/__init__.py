"""Measure how images differ from clean ones, for faults that leave a picture a picture."""
