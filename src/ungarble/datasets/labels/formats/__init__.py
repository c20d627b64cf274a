"""The formats of labels that can be moved. Each has a module, and is a subclass of `Labels`."""
