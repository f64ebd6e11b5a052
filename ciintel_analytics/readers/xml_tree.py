"""An XML file as a tree of just the elements that a reader names. Logs and all else are skipped as they stream by."""

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from ciintel_analytics.readers import xml
from ciintel_analytics.readers.source import Source

Grammar = Mapping[str, Collection[str]]
"""For each element, the children to keep. One that has no entry keeps its text instead."""


class Element(Struct, gc=False):
    tag: str
    attributes: dict[str, str]
    children: list[Element] = []
    text: str = ""

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def all(self, tag: str) -> list[Element]:
        return [child for child in self.children if child.tag == tag]

    def first(self, *path: str) -> Element:
        """The first element down this path, or an empty one."""
        for child in self.children:
            if child.tag == path[0]:
                return child.first(*path[1:]) if path[1:] else child
        return _NOTHING

    def descendants(self, tag: str) -> Iterator[Element]:
        """The outermost elements with this tag."""
        for child in self.children:
            if child.tag == tag:
                yield child
            else:
                yield from child.descendants(tag)


_NOTHING = Element("", {})


def read_tree(source: Source, grammar: Grammar) -> Element:
    path: list[Element] = []
    top = Element("", {})
    skipped = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal skipped
        if skipped or (path and tag not in grammar.get(path[-1].tag, ())):
            skipped += 1
            return
        element = Element(tag, attributes)
        (path[-1] if path else top).children.append(element)
        path.append(element)
        if tag not in grammar:
            stream.keep_text()
        else:
            xml.check_depth(len(path))

    def end(tag: str) -> None:
        nonlocal skipped
        if skipped:
            skipped -= 1
        elif tag in grammar:
            path.pop()
        else:
            path.pop().text = stream.take_text().strip()

    stream = xml.Stream(start, end)
    stream.parse(source)
    return top.children.pop()
