"""What the build installs, and how a variant of the kernels is chosen."""

import os
import subprocess
import sys
import tomllib
from importlib import metadata, resources
from pathlib import Path

import pytest

import ungarble
from ungarble import _kernels

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"
KERNELS = sorted(
    ".".join(path.relative_to(SOURCE).with_suffix("").parts)
    for path in SOURCE.rglob("_?*_kernels.py")
)
CODE_LENGTH = "ungarble.diagnosis.evidence._code_length_kernels"


def test_the_package_and_the_project_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert ungarble.__version__ == project["version"] == metadata.version("ungarble")


def test_every_kernel_module_is_compiled():
    assert CODE_LENGTH in KERNELS
    assert all(_kernels.load_kernels(name).__file__.endswith((".so", ".pyd")) for name in KERNELS)


def test_all_data_of_the_package_is_installed():
    package = SOURCE / "ungarble"
    data = [path for path in package.rglob("*.*") if path.suffix not in (".py", ".pyc", ".pxd")]
    assert package / "models" / "detector.onnx" in data
    for path in data:
        assert resources.files("ungarble").joinpath(*path.relative_to(package).parts).is_file()


def test_a_processor_without_avx2_gets_the_plain_variant(monkeypatch):
    monkeypatch.setattr(_kernels, "detect_avx2", lambda: False)
    assert _kernels.load_kernels(CODE_LENGTH).__name__ == CODE_LENGTH


@pytest.mark.skipif(not _kernels.detect_avx2(), reason="this processor has no AVX2")
def test_a_processor_with_avx2_gets_the_wide_variant():
    assert _kernels.load_kernels(CODE_LENGTH).__name__ == f"{CODE_LENGTH}_avx2"


def test_a_module_that_was_not_compiled_says_how_to_install():
    with pytest.raises(ImportError, match=r"has not been compiled.*pip install"):
        _kernels.load_kernels("ungarble._shell")


@pytest.mark.parametrize("flags", [[], pytest.param(["-OO"], marks=pytest.mark.slow)])
def test_a_scan_writes_no_cache_and_imports_nothing_heavy(flags, tmp_path):
    script = (
        "import sys, ungarble; from ungarble.demo.garbled import cifar\n"
        "image = cifar()[0].transpose(2, 0, 1).reshape(32, 32, 3)\n"
        "print(ungarble.scan(image).groups[0].fault, *sys.modules)"
    )
    settings = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    printed = subprocess.check_output(
        [sys.executable, *flags, "-c", script], env=settings, text=True
    )
    fault, *modules = printed.split()
    assert fault == "layout"
    assert not {"cython", "scipy", "matplotlib", "highspy", "torch"} & set(modules)
    assert not (tmp_path / "ungarble").exists()
