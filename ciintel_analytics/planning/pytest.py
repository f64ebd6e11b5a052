"""The functions and methods that pytest collects, as far as a file's own text tells."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.selection import ParsedFile, SelectedTest
from ciintel_analytics.planning.pytest_settings import Settings, settings_in
from ciintel_analytics.planning.source import Tree

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Pytest:
    """Test functions, and the methods of test classes."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._settings: dict[PurePosixPath, Settings] = {}

    def is_test_file(self, path: str) -> bool:
        if not path.endswith(".py"):
            return False
        file = PurePosixPath(path)
        settings = self._settings_for(file.parent)
        skipped = (*settings.norecursedirs, "testdata", "vendor")
        return _matches(file, settings.python_files) and not any(_matches(up, skipped) for up in file.parents[:-1])

    def parse(self, path: str) -> ParsedFile:
        try:
            with warnings.catch_warnings(action="ignore"):  # about the user's code, such as a bad escape
                module = ast.parse(self._tree.read(path), path)
        except (ValueError, RecursionError) as error:
            raise SyntaxError(str(error)) from None
        scope = _Scope(_members(module.body, {}), [], is_unittest=False)
        return ParsedFile(path, path, dict(_tests(scope, self._settings_for(PurePosixPath(path).parent), [])))

    def files_of(self, package: str) -> list[str]:
        return [package]

    def selected(self, package: str, name: str) -> SelectedTest:
        if not re.fullmatch(r"\w[\w./-]*", package):
            raise CiintelError(
                f"The path {package!r} is unsafe as an argument for pytest. "
                "Use only letters, digits and . _ / -, or pass --language go."
            )
        return SelectedTest("pytest", package, name)

    def _settings_for(self, folder: PurePosixPath) -> Settings:
        if folder not in self._settings:
            own = settings_in(self._tree, folder)
            self._settings[folder] = own or (self._settings_for(folder.parent) if folder.parts else Settings())
        return self._settings[folder]


@dataclass(frozen=True)
class _Scope:
    """A module, or a class together with what it inherits from classes in the same file."""

    members: Mapping[str, _Function | _Scope | ast.expr]
    decorators: list[range]
    is_unittest: bool

    @property
    def opt_in(self) -> bool | None:
        """The value of `__test__`, where it is set to a constant."""
        value = self.members.get("__test__")
        return bool(value.value) if isinstance(value, ast.Constant) else None

    @property
    def can_be_created(self) -> bool:
        is_abstract = any(_is_decorated(member, "abstractmethod") for member in self.members.values())
        return not is_abstract and (self.is_unittest or not {"__init__", "__new__"} & self.members.keys())


_Member = _Function | _Scope | ast.expr


def _members(body: list[ast.stmt], outer: Mapping[str, _Member]) -> dict[str, _Member]:
    """What each name is bound to once the statements have run. Conditional ones are not followed."""
    members: dict[str, _Member] = {}
    for node in body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                members[node.name] = node
            case ast.ClassDef():
                members[node.name] = _class(node, {**outer, **members})
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant() as value):
                members[name] = value
            case ast.Delete(targets=targets):
                for target in targets:
                    members.pop(ast.unparse(target), None)
    return members


def _class(node: ast.ClassDef, outer: Mapping[str, _Member]) -> _Scope:
    members: dict[str, _Member] = {}
    decorators = [_lines(decorator, decorator) for decorator in node.decorator_list]
    is_unittest = False
    for name in map(ast.unparse, reversed(node.bases)):
        if isinstance(base := outer.get(name), _Scope):
            members |= base.members
            decorators += base.decorators
            is_unittest |= base.is_unittest
        else:
            is_unittest |= name.endswith("TestCase")
    return _Scope(members | _members(node.body, outer), decorators, is_unittest)


def _tests(scope: _Scope, settings: Settings, decorators: list[range]) -> Iterator[tuple[str, list[range]]]:
    """Each test's name within the scope, and its lines. A class's decorators belong to all of its tests."""
    if scope.opt_in is False:
        return
    decorators = decorators + scope.decorators
    for name, member in scope.members.items():
        if isinstance(member, _Function):
            is_test = _is_named(name, ("test",) if scope.is_unittest else settings.python_functions)
            if is_test and not _is_decorated(member, "fixture", "property"):
                yield name, [*decorators, _lines([*member.decorator_list, member][0], member)]
        elif isinstance(member, _Scope) and not scope.is_unittest and member.can_be_created:
            is_test = member.is_unittest or member.opt_in is True or _is_named(name, settings.python_classes)
            if is_test:
                yield from ((f"{name}::{inner}", lines) for inner, lines in _tests(member, settings, decorators))


def _lines(first: ast.stmt | ast.expr, last: ast.stmt | ast.expr) -> range:
    return range(first.lineno, (last.end_lineno or last.lineno) + 1)


def _is_decorated(member: _Member, *names: str) -> bool:
    decorators = member.decorator_list if isinstance(member, _Function) else []
    return any(ast.unparse(decorator).partition("(")[0].rpartition(".")[2] in names for decorator in decorators)


def _is_named(name: str, prefixes_or_globs: tuple[str, ...]) -> bool:
    return any(name.startswith(option) or fnmatchcase(name, option) for option in prefixes_or_globs)


def _matches(path: PurePosixPath, globs: tuple[str, ...]) -> bool:
    """As in pytest, a glob with a slash is matched against the end of the path, and any other against the name."""
    return any(fnmatchcase(f"/{path}", f"*/{glob}") if "/" in glob else fnmatchcase(path.name, glob) for glob in globs)
