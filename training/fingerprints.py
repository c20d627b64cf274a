"""Checksums of code, which change with what it does and not with its comments or its layout."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def digest(parts: Iterable[object]) -> str:
    """Condense the representations of some plain values into a short checksum."""
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:16]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


@cache
def _parse(path: Path) -> ast.AST:
    return _WithoutDocstrings().visit(ast.parse(path.read_bytes()))


def digest_files(paths: Iterable[Path]) -> str:
    """Compute the checksum of the code in some Python files."""
    return digest(ast.unparse(_parse(path)) for path in sorted(paths))


def list_imports(tree: ast.AST) -> list[str]:
    """List the names after each `from` in some code, alone and with each name that is imported."""
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return [
        f"{node.module}{x}" for node in nodes for x in ("", *(f".{n.name}" for n in node.names))
    ]


def find_training_code(modules: Iterable[str]) -> set[Path]:
    """Find the files of these modules of `training`, and of all others there that they import."""
    found, waiting = set[Path](), list(modules)
    while waiting:
        stem = ROOT.joinpath(*waiting.pop().split("."))
        for path in (stem.with_suffix(".py"), stem / "__init__.py"):
            if path.is_file() and path.is_relative_to(ROOT / "training") and path not in found:
                found.add(path)
                waiting += list_imports(_parse(path))
    return found
