"""Gathering the source of some of our functions, and of all that they need, into one program."""

import ast
import inspect
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

_Name = tuple[str, str]  # a module, and a name at its top level


@dataclass(frozen=True)
class _Module:
    lines: list[str]
    definitions: dict[str, ast.stmt]
    imports: dict[str, str | None]  # for each imported name, the module that it comes from; None for `import name`


def bundle(roots: Iterable[Any]) -> str:
    """Imports and definitions, word for word, without the functions and methods that the roots never reach."""
    names = [(root.__module__, root.__name__) for root in roots]
    attributes: set[str] = set()
    # A method is needed once its name is used as an attribute, and may itself use more.
    while True:
        before = len(attributes)
        reached = _reach(names, attributes)
        if len(attributes) == before:
            break

    imports: dict[str | None, set[str]] = {}
    kept: dict[str, set[str]] = {}
    for module, name in reached:
        if name in _module(module).definitions:
            assert not any(name in taken for taken in kept.values()), f"two are called {name}"
            kept.setdefault(module, set()).add(name)
        elif not _is_ours(origin := _module(module).imports[name]):
            imports.setdefault(origin, set()).add(name)
    head = [f"import {name}" for name in sorted(imports.pop(None, ()))]
    head += sorted(f"from {origin} import {', '.join(sorted(used))}" for origin, used in imports.items())
    sections = ["\n".join(head)]
    for module in sorted(kept, key=lambda module: (_depth(module), module)):
        source = _module(module)
        texts = [_text(source, node, attributes) for name, node in source.definitions.items() if name in kept[module]]
        sections.append(f"# ---- from {module} ----\n\n" + "\n\n\n".join(texts))
    return "\n\n\n".join(sections) + "\n"


def _reach(roots: list[_Name], attributes: set[str]) -> set[_Name]:
    """The names that the roots lead to. Adds to `attributes` those that are used on the way."""
    reached: set[_Name] = set()
    pending = list(roots)
    while pending:
        module, name = pending.pop()
        source = _module(module)
        if (module, name) in reached or not (name in source.definitions or name in source.imports):
            continue
        reached.add((module, name))
        if name in source.definitions:
            definition = source.definitions[name]
            dropped = {node for method in _unused_methods(definition, attributes) for node in ast.walk(method)}
            nodes = [node for node in ast.walk(definition) if node not in dropped]
            attributes.update(node.attr for node in nodes if isinstance(node, ast.Attribute))
            pending += [(module, used) for used in _names_used(nodes)]
        elif (origin := source.imports[name]) and _is_ours(origin):
            pending.append((origin, name))
    return reached


def _names_used(nodes: list[ast.AST]) -> set[str]:
    """The names among the nodes, except where they stand for a parameter."""
    parameters = set()
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        own = {argument.arg for argument in function.args.args}
        parameters |= {node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id in own}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in parameters}


def _unused_methods(definition: ast.stmt, attributes: set[str]) -> list[ast.FunctionDef]:
    body = definition.body if isinstance(definition, ast.ClassDef) else []
    methods = (node for node in body if isinstance(node, ast.FunctionDef))
    return [method for method in methods if method.name not in attributes and not method.name.startswith("__")]


def _span(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first - 1, node.end_lineno or first)


def _text(source: _Module, definition: ast.stmt, attributes: set[str]) -> str:
    dropped = {line for method in _unused_methods(definition, attributes) for line in _span(method)}
    text = "\n".join(source.lines[line] for line in _span(definition) if line not in dropped)
    return re.sub(r"\n{3,}", "\n\n", text).rstrip()


def _is_ours(module: str | None) -> bool:
    return module is not None and module.startswith("reluc.")


def _depth(module: str) -> int:
    """Greater than that of every module of ours that this one imports."""
    origins = {origin for origin in _module(module).imports.values() if origin and _is_ours(origin)}
    return 1 + max(map(_depth, origins), default=0)


@cache
def _module(name: str) -> _Module:
    text = inspect.getsource(import_module(name))
    module = _Module(text.splitlines(), {}, {})
    for node in ast.parse(text).body:
        match node:
            case ast.FunctionDef(name=defined) | ast.ClassDef(name=defined) | ast.Assign(targets=[ast.Name(defined)]):
                module.definitions[defined] = node
            case ast.Import(names=aliases):
                module.imports.update((alias.name, None) for alias in aliases)
            case ast.ImportFrom(module=origin, names=aliases):
                module.imports.update((alias.name, origin) for alias in aliases)
    return module
