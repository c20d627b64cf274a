"""The results of a scan, their storage, and the choices that a user makes about them."""
