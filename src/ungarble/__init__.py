"""Find the images that a pipeline or device damaged, work out the transform, and undo it.

findings = ungarble.scan(images)
fixed = ungarble.repair(images, findings)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ungarble._display import Displayed as _Displayed

if TYPE_CHECKING:
    from ungarble import devices as devices
    from ungarble import motion as motion
    from ungarble import optimize as optimize
    from ungarble import recognition as recognition
    from ungarble import report as report
    from ungarble import transforms as transforms
    from ungarble._core import InputError as InputError
    from ungarble.datasets import Skipped as Skipped
    from ungarble.diagnosis.apply import Applied as Applied
    from ungarble.diagnosis.apply import apply as apply
    from ungarble.diagnosis.check import check as check
    from ungarble.diagnosis.evidence.smoothness import PermutationTest as PermutationTest
    from ungarble.diagnosis.evidence.smoothness import deviance as deviance
    from ungarble.diagnosis.evidence.smoothness import deviance_ratio as deviance_ratio
    from ungarble.diagnosis.evidence.smoothness import permutation_test as permutation_test
    from ungarble.diagnosis.findings.group import Group as Group
    from ungarble.diagnosis.findings.results import Findings as Findings
    from ungarble.diagnosis.findings.results import Tally as Tally
    from ungarble.diagnosis.findings.storage import load_findings as load_findings
    from ungarble.diagnosis.repair import Repaired as Repaired
    from ungarble.diagnosis.repair import repair as repair
    from ungarble.diagnosis.scan import scan as scan
    from ungarble.transforms import Transform as Transform
    from ungarble.transforms import load_transform as load_transform
    from ungarble.transforms import save_transform as save_transform

__version__ = "0.3.0.dev0"  # a test keeps it equal to that of pyproject.toml

# Names are imported on first use, so that `ungarble --help` loads nothing heavy.
_HOMES = {
    "scan": "diagnosis.scan",
    "check": "diagnosis.check",
    **dict.fromkeys(["repair", "Repaired"], "diagnosis.repair"),
    **dict.fromkeys(["apply", "Applied"], "diagnosis.apply"),
    **dict.fromkeys(["Findings", "Group", "Tally"], "diagnosis.findings.results"),
    "load_findings": "diagnosis.findings.storage",
    **dict.fromkeys(
        ["deviance", "deviance_ratio", "permutation_test", "PermutationTest"],
        "diagnosis.evidence.smoothness",
    ),
    **dict.fromkeys(["Transform", "load_transform", "save_transform"], "transforms"),
    "Skipped": "datasets",
    "InputError": "_core",
}
_PACKAGES = ("devices", "motion", "optimize", "recognition", "report", "transforms")
__all__ = list(_HOMES)
_Displayed.reports = lambda: import_module("ungarble.report")


def _load(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"ungarble.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'ungarble' has no attribute {name!r}")
    return getattr(import_module(f"ungarble.{_HOMES[name]}"), name)


if not TYPE_CHECKING:  # to which it would make a misspelt name pass
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES, "__version__"]
