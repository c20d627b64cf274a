"""The network that finds and aligns faces."""
