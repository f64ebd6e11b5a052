"""What makes a test the same test on another shard, machine or checkout."""

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

_CODE = r"\.(?:[cm]?[jt]sx?|py|rb|go|java|kt|cs|php|rs|exs?|swift|c|cc|cpp|feature|vue|dart)\b"
_ABSOLUTE = re.compile(r"^(?:file://)?/?(?:[A-Za-z]:)?/")
_HOME = r"(?:[A-Za-z]:[\\/]|/(?:home|Users|root|tmp|private|var|opt|mnt|builds|workspaces?|__w|github|ci|usr/src)/)"
_PATH_IN_NAME = re.compile(rf"(?<![\w/:.]){_HOME}[^\s\"'<>|,;:()\[\]]*?{_CODE}")
_PATH = re.compile(rf"(\[[^\]]*\] )?(.*{_CODE})")
_ADDRESS = re.compile(
    r"((?:\b[A-Z][\w$]*|;|/0x[0-9a-f]+)@)[0-9a-f]{5,8}\b(?![.-]\w)"  # Java: Item@1a2b3c4d
    r"|((?: at |[A-Za-z]:|Lambda[$\d]*/|\)\()0x)[0-9a-fA-F]{7,16}\b"  # Python, Ruby, Java's lambdas, Go's %#v
    r"|(\b0xc0)[0-9a-f]{8}\b"  # Go's heap
)
# Where checkouts live, up to and including the checkout's own folder.
_CHECKOUT = re.compile(
    r"^(?:.*?/(?:_?work|__w|a)/([^/]+)/\1/|usr/src/[^/]+/|.*?/buildkite-agent/builds/(?:[^/]+/){3}"
    r"|(?:var/lib|usr/lib|opt/apps)/|(?:home|Users)/[^/]+/(?:go/)?(?:src|apps)/[^/]+/)"
)
_TOP_FOLDERS = (
    {"packages", "apps", "libs", "services", "modules"},
    {"src", "lib"},
    {"test", "tests", "spec", "specs", "__tests__", "e2e", "cypress"},
)
BROWSER = (
    r"^((?:Headless[ _]?)?(?:Mobile[ _])?(?:Chrome|Chromium|Firefox|Safari|Edge?|Opera|IE|PhantomJS|Electron|WebKit)"
    r"(?:[ _]?(?:Headless|Mobile))?)[ _][0-9]+(?:[._][0-9]+)*([ _]\([^)0-9]*?)(?:[ _][0-9][0-9._]*|([0-9][^)]*))?\)"
)
"""Karma starts a classname with the browser and its system, each with a version: `Chrome_120_0_(Mac_OS_10_15_7)`."""
LOAD_ERRORS = "pytest"
"""The classname of the test that pytest makes up for a module which does not load. Its name is the module's."""
_COMMON_FILE = re.compile(r"(?:index|main|test|spec|utils?|helpers?|page|route)\.")


class Test(NamedTuple):
    test_id: str
    classname: str
    name: str
    file: str | None


def identify(classname: str, name: str, file: str | None) -> Test:
    classname, file, where = _place(classname, file)
    if "@" in name or "0x" in name:
        name = without_addresses(name)
    if "\\" in name or "/" in name:
        name = _PATH_IN_NAME.sub(lambda found: portable(found[0]), name)
        if "\\" in name and (path := _PATH.match(name)) and " " not in path[2]:
            name = path[0].replace("\\", "/") + name[path.end() :]
    return Test(hashlib.blake2b(f"{where}\0{name}".encode(), digest_size=8).hexdigest(), classname, name, file)


def without_addresses(name: str) -> str:
    return _ADDRESS.sub(lambda found: f"{found[found.lastindex or 0]}…", name)


def split_node_id(node_id: str) -> tuple[str, str, str]:
    """The classname and name that pytest's JUnit XML gives to the same test, and its file."""
    path, bracket, parameters = node_id.partition("[")
    file, *scopes = path.split("::")
    parts = [file.replace("\\", "/").removesuffix(".py").replace("/", "."), *scopes]
    return ".".join(parts[:-1]), parts[-1] + bracket + parameters, file


def place(classname: str) -> str:
    """A class, package or file as it is stored."""
    return _place(classname, None)[0]


@lru_cache(maxsize=1 << 14)
def _place(classname: str, file: str | None) -> tuple[str, str | None, str]:
    """The classname and file as they are stored, and what of them goes into the id."""
    classname = re.sub(BROWSER, r"\1\2\3)", classname)
    if (path := _PATH.match(classname)) and re.search(r"[\\/]|[._](?:test|spec|cy)\.", path[2]):
        project, location = path[1] or "", portable(path[2])
        classname = project + location + classname[path.end() :]
        file = file or (location if " " not in location else None)
    file = portable(file) if file else None
    if file is None or _dotted("/".join(file.rpartition(".")[0].split("/")[-2:]) or file) in _dotted(classname):
        return classname, file, classname
    return classname, file, f"{classname}\0{file}"


def _dotted(text: str) -> str:
    return re.sub(r"[\\/]", ".", text).lower()


def portable(path: str) -> str:
    """A path with forward slashes and without the checkout's location.

    A report does not say where its checkout begins, so an absolute path is cut at its first conventional source
    folder, and failing that at its file name.
    """
    path = re.sub(r"\\+", "/", path)
    if not _ABSOLUTE.match(path):
        return path.removeprefix("./")
    *folders, file = _CHECKOUT.sub("", _ABSOLUTE.sub("", path)).split("/")
    for tops in _TOP_FOLDERS:
        for index, folder in enumerate(folders):
            if folder in tops:
                return "/".join([*folders[index:], file])
    return "/".join([*folders[-1:], file]) if _COMMON_FILE.match(file) else file
