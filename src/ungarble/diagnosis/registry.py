"""Every fault and view that a scan tries: the bundled ones, and those of other packages."""

from types import ModuleType

from ungarble._core import Array
from ungarble._plugins import FAULTS, plugins
from ungarble.diagnosis.bundled import MODULES
from ungarble.diagnosis.hypothesis import Fault, WorksOn
from ungarble.diagnosis.signs import Sign
from ungarble.transforms import View


def registered(works_on: WorksOn | None = None) -> list[Fault]:
    """List the `FAULT` of each module that has one, or those that work on one kind of input."""
    families = (module.FAULT for module in _list_modules() if hasattr(module, "FAULT"))
    return [fault for fault in families if works_on in (None, fault.works_on)]


def list_signs() -> list[Sign]:
    """List the `SIGN` of each module that has one."""
    return [module.SIGN for module in _list_modules() if hasattr(module, "SIGN")]


def find_views(image: Array) -> list[View]:
    """List the views that the modules with a `find_views` propose for one image."""
    modules = (module for module in _list_modules() if hasattr(module, "find_views"))
    return [view for module in modules for view in module.find_views(image)]


def find_evident_views(images: Array) -> dict[View, Array]:
    """Return each view that is evident in a batch of images, with the rows that show it."""
    modules = (module for module in _list_modules() if hasattr(module, "find_evident_views"))
    return {view: rows for x in modules for view, rows in x.find_evident_views(images).items()}


def _list_modules() -> list[ModuleType]:
    return [*MODULES, *plugins(FAULTS).values()]
