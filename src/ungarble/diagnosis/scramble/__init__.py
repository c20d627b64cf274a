"""Shared permutations of the pixels: group the images, recover each table, and name it."""
