"""Finding the pipeline that made some pairs: first where pixels go, then all else by search."""

from ungarble.devices.search.recovery import Recovered, follows_exif, recover

__all__ = ["Recovered", "follows_exif", "recover"]
