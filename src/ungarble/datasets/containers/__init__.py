"""The files and folders that hold images. Each is a `FileStore` or an `ArrayFile`."""
