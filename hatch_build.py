"""Compile the hot loops into the wheel, so that no run has to. Numba needs no other compiler."""

import shutil
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileLoops(BuildHookInterface):
    def initialize(self, version, build_data):
        sys.path.insert(0, str(Path(self.root, "src")))
        from ungarble._compiled.store import BUILT, compile_loops

        self.scratch = Path(tempfile.mkdtemp())
        if version == "editable":
            compile_loops(BUILT, [])
        else:
            compile_loops(self.scratch, [])
            build_data |= {"pure_python": False, "infer_tag": True}
            build_data["force_include"][str(self.scratch)] = "ungarble/_compiled/built"

    def finalize(self, version, build_data, artifact_path):
        shutil.rmtree(self.scratch)
