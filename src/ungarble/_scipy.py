"""SciPy's packages, each imported when it is first used: together they take most of a second."""

import threading
from importlib import import_module
from typing import TYPE_CHECKING, Any

_ONE_AT_A_TIME = threading.RLock()  # they import each other, so two threads could deadlock


class _Package:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        with _ONE_AT_A_TIME:
            value = getattr(import_module(f"scipy.{self._name}"), attribute)
        setattr(self, attribute, value)
        return value


if TYPE_CHECKING:
    from scipy import fft, interpolate, linalg, ndimage, optimize, sparse, spatial, special, stats
    from scipy.cluster import vq
    from scipy.sparse import csgraph
    from scipy.sparse import linalg as sparse_linalg
    from scipy.spatial import distance
else:
    fft, interpolate, linalg = map(_Package, ["fft", "interpolate", "linalg"])
    ndimage, optimize = map(_Package, ["ndimage", "optimize"])
    sparse, spatial, special, stats = map(_Package, ["sparse", "spatial", "special", "stats"])
    csgraph, sparse_linalg = _Package("sparse.csgraph"), _Package("sparse.linalg")
    distance, vq = _Package("spatial.distance"), _Package("cluster.vq")

__all__ = [
    "csgraph", "distance", "fft", "interpolate", "linalg", "ndimage", "optimize",
    "sparse", "sparse_linalg", "spatial", "special", "stats", "vq",
]  # fmt: skip
