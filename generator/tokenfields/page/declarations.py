"""TypeScript declarations of all that Python gives the page. `make declarations` writes them.

They are read from the source, which alone has the aliases' names and the comments. A class's docstring
becomes a doc comment, and so do the `#:` lines above a field or an alias. `Annotated[list[T], n]` is a
list of n items.
"""

import ast
import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from itertools import takewhile
from textwrap import fill
from types import EllipsisType
from typing import get_args, get_origin

import numpy as np

from tokenfields.explorer import bridge, parts, shapes, wire
from tokenfields.formats.manifest import Manifest
from tokenfields.formats.report import Report
from tokenfields.formats.settings import Settings
from tokenfields.page import checkout
from tokenfields.page.config import Config, Saved

DECLARATIONS = checkout.WEB / "src" / "declarations.ts"

_HEADER = "// What Python gives the page. Do not edit: change the Python, and run `make declarations`.\n"
_PLAIN = {"bool": "boolean", "float": "number", "int": "number", "object": "unknown", "str": "string"}
_ARRAYS = {"u1": "Uint8Array", "i4": "Int32Array", "f4": "Float32Array", "f8": "Float64Array"}
# Python's types cannot say these.
_DERIVED = {"SomeSettings": "Partial<Settings>", "SettingName": "keyof Settings"}


def declarations() -> str:
    writer = Writer()
    for root in (Settings, Config, Saved, Manifest, Report, shapes.Refusal):
        writer.named(root.__name__, root.__module__)
    writer.results("Parts", "What each function in `explorer/parts.py` computes.", parts.PARTS)
    writer.results("Answers", "What each operation of `explorer/bridge.py` answers.", bridge.OPERATIONS)
    return "\n".join([_HEADER, *(writer.written[name] for name in sorted(writer.written))])


class Writer:
    """Turns annotations into TypeScript, and declares each name that they mention."""

    def __init__(self) -> None:
        self.written: dict[str, str] = {}
        self._modules: dict[str, str] = {}

    def results(self, name: str, comment: str, functions: Mapping[str, Callable[..., object]]) -> None:
        """Declare an interface of the functions' return types."""
        members = []
        for key, function in functions.items():
            node = ast.parse(inspect.getsource(function)).body[0]
            assert isinstance(node, ast.FunctionDef)
            result = self.type(node.returns, function.__module__)
            members.append(f"{_comment(ast.get_docstring(node), '  ')}  {key}: {result};\n")
        self.written[name] = f"{_comment(comment)}export interface {name} {{\n{''.join(members)}}}\n"

    def type(self, node: ast.expr | None, module: str) -> str:
        match node:
            case ast.Constant(None):
                return "null"
            case ast.Constant(str(text)):
                return f'"{text}"'
            case ast.Name(name):
                return _PLAIN.get(name) or _DERIVED.get(name) or self.named(name, module)
            case ast.BinOp(left, ast.BitOr(), right):
                return f"{self.type(left, module)} | {self.type(right, module)}"
            case ast.Subscript(ast.Name(generic), inner):
                return self._generic(generic, inner.elts if isinstance(inner, ast.Tuple) else [inner], module)
        raise TypeError(f"{module}: {node and ast.unparse(node)} has no form in TypeScript")

    def _generic(self, generic: str, arguments: list[ast.expr], module: str) -> str:
        match generic, arguments:
            case ("list", [item]) | ("tuple", [item, ast.Constant(EllipsisType())]):
                text = self.type(item, module)
                return f"({text})[]" if " | " in text or text.startswith("keyof") else f"{text}[]"
            case "Annotated", [ast.Subscript(ast.Name("list"), item), ast.Constant(int(length))]:
                return self._generic("tuple", [item] * length, module)
        match generic, [self.type(argument, module) for argument in arguments]:
            case "tuple", items:
                return f"[{', '.join(items)}]"
            case "Literal" | "NotRequired", choices:
                return " | ".join(choices)
            case "dict", ["string", value]:
                return f"Record<string, {value}>"
            case "dict", [key, value]:
                return f"Partial<Record<{key}, {value}>>"
        raise TypeError(f"{module}: {generic} has no form in TypeScript")

    def named(self, name: str, module: str) -> str:
        module, node = _definition(name, module)
        value = getattr(import_module(module), name)
        if get_origin(value) is np.ndarray:
            return _ARRAYS[wire.sent_as(np.dtype(get_args(get_args(value)[1])[0]))]
        if name not in self._modules:
            self._modules[name] = module
            if isinstance(node, ast.ClassDef):
                self.written[name] = self._interface(node, module)
            else:
                alias = f"export type {name} = {self.type(node.value, module)};\n"
                self.written[name] = _comment(_above(node, module)) + alias
        if self._modules[name] != module:
            raise TypeError(f"{self._modules[name]} and {module} both declare {name}")
        return name

    def _interface(self, node: ast.ClassDef, module: str) -> str:
        if node.keywords:
            raise TypeError(f"{module}: mark the optional keys of {node.name} with NotRequired")
        bases = [self.type(base, module) for base in node.bases if ast.unparse(base) != "TypedDict"]
        members = [
            f"{_comment(_above(field, module), '  ')}  {ast.unparse(field.target)}"
            f"{'?' if ast.unparse(field.annotation).startswith('NotRequired[') else ''}: "
            f"{self.type(field.annotation, module)};\n"
            for field in node.body
            if isinstance(field, ast.AnnAssign)
        ]
        heading = f"interface {node.name} extends {', '.join(bases)}" if bases else f"interface {node.name}"
        return f"{_comment(ast.get_docstring(node))}export {heading} {{\n{''.join(members)}}}\n"


@cache
def _source(module: str) -> str:
    return inspect.getsource(import_module(module))


def _definition(name: str, module: str) -> tuple[str, ast.ClassDef | ast.Assign]:
    """The class or alias that a module knows by this name, with the module that it comes from."""
    statements = ast.parse(_source(module)).body
    guarded = [inner for node in statements if isinstance(node, ast.If) for inner in node.body]
    for node in statements + guarded:
        match node:
            case ast.ClassDef(found) | ast.Assign([ast.Name(found)]) if found == name:
                return module, node
            case ast.ImportFrom(str(origin), names) if name in (alias.name for alias in names):
                if origin.startswith("tokenfields."):
                    return _definition(name, origin)
    raise TypeError(f"{module}: {name} has no form in TypeScript")


def _above(node: ast.stmt, module: str) -> str:
    before = _source(module).split("\n")[: node.lineno - 1]
    lines = takewhile(lambda line: line.startswith("#:"), map(str.strip, reversed(before)))
    return " ".join(line[2:] for line in reversed(list(lines)))


def _comment(text: str | None, indent: str = "") -> str:
    words = " ".join((text or "").split())
    if len(indent + words) <= 103:
        return words and f"{indent}/** {words} */\n"
    margin = f"{indent} * "
    return f"{indent}/**\n{fill(words, 110, initial_indent=margin, subsequent_indent=margin)}\n{indent} */\n"


if __name__ == "__main__":
    DECLARATIONS.write_text(declarations(), encoding="utf-8")
