"""Which tests fall to one job. A runner's hook asks this from a bare Python, so it imports no other package."""

import re
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ciintel_analytics.model.identity import identify

LEFT_OUT = 0
"""In place of a shard."""
_IN_MODULE = re.compile(r"((?:[\w-]+\.)*(?:test_[\w-]+|[\w-]+_tests?))(?:\.[A-Z]\w*)+")


def key_of(classname: str, name: str) -> str:
    """Of a test as it is stored."""
    return f"{classname}\0{name}"


def holder_of(classname: str) -> str:
    """What stands for a test's file, where only its class is known. For a class of pytest's, that is its module."""
    return found[1] if (found := _IN_MODULE.fullmatch(classname)) else classname


class Share(NamedTuple):
    """A test that the plan does not know goes by its name alone, so every job agrees on its shard."""

    tests: Mapping[str, int]
    """The shard of each known test, by its key."""
    files: Mapping[str, int] = {}
    """The same for whole files."""
    homes: Mapping[str, int] | None = None
    """Where the split is by file: the shard of each holder."""
    shard: int = 1
    shards: int = 1
    takes_unknown: bool = True

    @classmethod
    def of_only(cls, tests: Sequence[tuple[str, str]], files: Sequence[str]) -> Share:
        keys = (key_of(*identify(classname, name, None)[1:3]) for classname, name in tests)
        return cls(dict.fromkeys(keys, 1), dict.fromkeys(files, 1), takes_unknown=False)

    def takes(self, classname: str, name: str) -> bool:
        """Of a test as its runner names it."""
        _, classname, name, _ = identify(classname, name, None)
        known = self.tests.get(key_of(classname, name))
        return self.shard == (self.shard_for(classname, name) if known is None else known)

    def takes_file(self, path: str) -> bool:
        """`path` is the file's place in the checkout, or any path that ends so."""
        parts = path.replace("\\", "/").split("/")
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        known = next((self.files[tail] for tail in tails if tail in self.files), None)
        return self.shard == (self.shard_for_file(parts[-1]) if known is None else known)

    def shard_for(self, classname: str, name: str) -> int:
        """Where an unknown test runs. Its parameters and subtests go with it."""
        if self.homes is not None and (holder := holder_of(classname)):
            return self.homes.get(classname) or self.homes.get(holder) or self._by_name(holder)
        return self._by_name(key_of(classname, re.split(r"[\[/]", name, maxsplit=1)[0]))

    def shard_for_file(self, path: str) -> int:
        """Only its own name counts, since checkouts lie in different folders."""
        return self._by_name(path.rpartition("/")[2])

    def _by_name(self, name: str) -> int:
        return zlib.crc32(name.encode(errors="replace")) % self.shards + 1 if self.takes_unknown else LEFT_OUT
