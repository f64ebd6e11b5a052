"""The functions that `go test` runs."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import tree_sitter_go
from tree_sitter import Language, Node, Parser

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.selection import ParsedFile, SelectedTest
from ciintel_analytics.planning.source import Tree

_GO = Language(tree_sitter_go.language())
_PARAMETER_TYPES = {"Test": "T", "Fuzz": "F", "Example": None}
_TOP_LEVEL = {f"{kind}_declaration" for kind in ("import", "const", "var", "type", "function", "method")}
_MODULE = re.compile(r"""^\s*module\b[\s(]*["`]?([^\s"`)]+?)(?=["`\s)]|//|$)""", re.MULTILINE)
# A call of `new` or `make` on a value: its argument is a composite literal, or does not begin as only a type can.
_CALL_ON_VALUE = re.compile(
    rb"\b(?:new|make)\((?:(?=(?:map)?\[[^(){}\n]*(?<!struct)(?<!interface)(?<! )\{)"
    rb"|(?![\s*(]*(?:\[|<-|(?:map|chan|struct|interface|func)\b)))"
)


class Go:
    """Top-level tests, fuzz targets and examples."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._modules: dict[str, str | None] = {}

    def is_test_file(self, path: str) -> bool:
        parts = path.split("/")
        hidden = any(part in ("testdata", "vendor") or part.startswith((".", "_")) for part in parts)
        return path.endswith("_test.go") and not hidden

    def parse(self, path: str) -> ParsedFile:
        clause, *declarations = _declarations(self._tree.read(path))
        tests: dict[str, list[range]] = {}
        for node in declarations:
            if node.type == "function_declaration" and _is_test(node):
                lines = range(node.start_point[0] + 1, node.end_point[0] + 2)
                tests.setdefault(_text(node.child_by_field_name("name")), []).append(lines)
        return ParsedFile(_package(path), _text(_code(clause)[0]), tests)

    def files_of(self, package: str) -> Iterator[str]:
        return (path for path in self._tree.blobs if _package(path) == package)

    def selected(self, package: str, name: str) -> SelectedTest:
        if not re.fullmatch(r"[A-Za-z0-9._/-]+", package) or ".." in package.split("/") or "..." in package:
            raise CiintelError(f"The package path {package!r} is unsafe in a matrix. Use only A-Z a-z 0-9 . _ / -")
        if not re.fullmatch(r"[A-Za-z0-9_]+", name):
            raise CiintelError(f"The test name {name!r} in {package} is unsafe in a matrix. Use only A-Z a-z 0-9 _")
        return SelectedTest("go", package, name, self._import_path(PurePosixPath(package)))

    def _import_path(self, folder: PurePosixPath) -> str | None:
        for root in (folder, *folder.parents):
            if (path := str(root / "go.mod")) in self._tree.blobs:
                if path not in self._modules:
                    found = _MODULE.search(self._tree.read(path).decode(errors="replace"))
                    self._modules[path] = found[1] if found else None
                module = self._modules[path]
                return module and str(module / folder.relative_to(root))
        return None


def _package(path: str) -> str:
    folder = path.rpartition("/")[0]
    return f"./{folder}" if folder else "."


def _declarations(source: bytes) -> list[Node]:
    """The package clause, then the top-level declarations."""
    source += b"\n"  # the grammar needs a last line to end, and Go does not
    root = Parser(_GO).parse(source).root_node
    if root.has_error:
        # The grammar wants a type after `new(` and `make(`. Since Go 1.26 `new` also takes a value, and either name
        # may be shadowed, so read those as ordinary calls.
        root = Parser(_GO).parse(_CALL_ON_VALUE.sub(b"call(", source)).root_node
    if root.has_error:
        node = root
        while child := next((child for child in node.children if child.has_error), None):
            node = child
        raise SyntaxError(f"invalid syntax at line {node.start_point[0] + 1}")
    nodes = _code(root)
    if not nodes or nodes[0].type != "package_clause":
        raise SyntaxError("it does not begin with a package clause")
    if stray := next((node for node in nodes[1:] if node.type not in _TOP_LEVEL), None):
        raise SyntaxError(f"line {stray.start_point[0] + 1} is outside any declaration")
    return nodes


def _is_test(function: Node) -> bool:
    name = _text(function.child_by_field_name("name"))
    prefix = next((prefix for prefix in _PARAMETER_TYPES if name.startswith(prefix)), None)
    if prefix is None or name == "TestMain" or name.removeprefix(prefix)[:1].islower():
        return False
    result = function.child_by_field_name("result")
    if function.child_by_field_name("type_parameters") or (result and _text(result) != "()"):
        return False
    parameters = _code(function.child_by_field_name("parameters"))
    if (wanted := _PARAMETER_TYPES[prefix]) is None:
        return not parameters
    if [parameter.type for parameter in parameters] != ["parameter_declaration"]:
        return False
    # As in `go test`, any package's `T` will do, since `testing` may be imported under another name or none.
    written = "".join(_text(parameters[0].child_by_field_name("type")).split())
    is_single = len(parameters[0].children_by_field_name("name")) <= 1
    return is_single and re.fullmatch(rf"\*(\w+\.)?{wanted}", written) is not None


def _code(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""
