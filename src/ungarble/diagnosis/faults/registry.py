"""Every fault that a scan searches for: those in this folder, and those of other packages."""

from ungarble._plugins import FAULTS, plugins
from ungarble.diagnosis.faults.bundled import MODULES
from ungarble.diagnosis.hypothesis import Fault, Scope


def registered(works_on: Scope | None = None) -> list[Fault]:
    """The faults, or only those that work on one kind of input. A module names its own `FAULT`."""
    modules = (*MODULES, *plugins(FAULTS).values())
    faults = (module.FAULT for module in modules if hasattr(module, "FAULT"))
    return [fault for fault in faults if works_on in (None, fault.works_on)]
