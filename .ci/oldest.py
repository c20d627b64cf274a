"""Print pip constraints that hold each library to the oldest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in [
    *project["dependencies"],
    *extras["tables"],
    *extras["cluster"],
    *extras["gait"],
    *extras["medical"],
    *extras["video"],
]:
    print(re.sub(r"\[.*]", "", requirement).replace(">=", "=="))
