"""Finding the pipeline that made some pairs, by a search among chains of stages."""

from ungarble.devices.search.recovery import Recovered, recover

__all__ = ["Recovered", "recover"]
