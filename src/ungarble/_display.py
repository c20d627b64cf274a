"""Results show themselves as pages, without importing the reports that are built on them."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar

LANGUAGE = ContextVar("language", default="Python")
"""The one in which a page's command is written first. The command line sets it to "Shell"."""


class Displayed:
    """A result that has a report, which a notebook shows."""

    reports: ClassVar[Callable[[], Any]]
    """Loads the package of reports. `ungarble` sets it when it is imported."""

    def _repr_html_(self) -> str:
        return Displayed.reports().inline(self)
