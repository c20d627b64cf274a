"""The map of damage: its examples, its network and its training."""
