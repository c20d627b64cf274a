"""A transform's one expression, written out as a person would: imports, then short lines."""

import ast
import itertools
from collections.abc import Iterator

IMPORTS = {
    "astc": "import astc_encoder as astc",
    "imagecodecs": "import imagecodecs",
    "np": "import numpy as np",
    "texture2ddecoder": "import texture2ddecoder",
    "torch": "import torch",
    "rearrange": "from einops import rearrange",
}
LINE = 88  # characters of an expression, beyond which it is broken into steps
SHORTEST_STEP = 28  # characters; less is not worth a line


def imports(code: str) -> list[str]:
    """The statements that an expression needs before it."""
    used = _names(ast.parse(code))
    return [line for name, line in IMPORTS.items() if name in used]


def as_function(code: str) -> str:
    """The source of a module that defines `repair(x)`, which returns the expression `code`."""
    lines, tree = _Lines(), ast.parse(code, mode="eval").body
    _rename_shadows(tree, set(), (f"piece{k}" for k in itertools.count(1)))
    result = lines.shortened("x", lines.visit(tree))
    function = "\n    ".join(["def repair(x):", *lines.written, f"return {ast.unparse(result)}"])
    return "\n\n".join(filter(None, ["\n".join(imports(code)), function]))


def _rename_shadows(node: ast.AST, needed: set[str], fresh: Iterator[str]) -> None:
    """Rename each lambda's parameter whose assignment would overwrite a name that is `needed`."""
    if isinstance(node, ast.Lambda):
        for parameter in (each for each in node.args.args if each.arg in needed):
            old, parameter.arg = parameter.arg, next(fresh)
            for name in [each for each in _find_free(node.body) if each.id == old]:
                name.id = parameter.arg
    children = list(ast.iter_child_nodes(node))
    for child in children:
        # A lambda's arguments are worked out before its parameters are assigned.
        others = [] if isinstance(child, ast.Lambda) else [x for x in children if x is not child]
        _rename_shadows(child, needed | {name.id for x in others for name in _find_free(x)}, fresh)


def _find_free(node: ast.AST) -> Iterator[ast.Name]:
    """Yield the names in an expression that no lambda inside it binds."""
    if isinstance(node, ast.Name):
        yield node
    bound = {each.arg for each in node.args.args} if isinstance(node, ast.Lambda) else set()
    for child in ast.iter_child_nodes(node):
        yield from (name for name in _find_free(child) if name.id not in bound)


class _Lines(ast.NodeTransformer):
    """Takes parts out of an expression, and writes an assignment for each."""

    def __init__(self) -> None:
        self.written: list[str] = []
        self._parts = 0

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """`(lambda a: body)(value)` becomes the line `a = value`, and `body`."""
        if not isinstance(node.func, ast.Lambda):
            return self.generic_visit(node)
        for parameter, value in zip(node.func.args.args, node.args, strict=True):
            self._assign(parameter.arg, self.shortened(parameter.arg, self.visit(value)))
        return self.visit(node.func.body)

    def shortened(self, name: str, value: ast.expr) -> ast.expr:
        """What is left of a value for `name`, once its long parts have lines of their own."""
        while _length(value) > LINE and (steps := list(_steps(value))):
            step = min(steps, key=lambda each: (_length(each) > LINE, abs(LINE - _length(each))))
            _Replacing(step, place := ast.Name("")).visit(value)
            if _names(value) <= {"", *IMPORTS}:  # no earlier value is needed any more
                place.id = name
            else:
                self._parts += 1
                place.id = f"part{self._parts}"
            self._assign(place.id, step)
        return value

    def _assign(self, name: str, value: ast.expr) -> None:
        self.written.append(f"{name} = {ast.unparse(value)}")


class _Replacing(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        return self._new if node is self._old else self.generic_visit(node)


def _steps(value: ast.AST) -> Iterator[ast.expr]:
    """The parts of an expression that could be worked out before it."""
    if isinstance(value, ast.ListComp | ast.Lambda):  # which have variables of their own
        return
    for child in ast.iter_child_nodes(value):
        if (
            isinstance(child, ast.Call | ast.Subscript | ast.BinOp)
            and _length(child) >= SHORTEST_STEP
        ):
            yield child
        yield from _steps(child)


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _length(value: ast.expr) -> int:
    return len(ast.unparse(value))
