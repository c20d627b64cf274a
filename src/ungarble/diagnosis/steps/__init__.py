"""The steps of a scan. Each is a function that returns a value."""
