"""Finding the pipeline that made some pairs: first where pixels go, then all else by search."""

from ungarble.devices.search.recovery import Recovered, recover

__all__ = ["Recovered", "recover"]
