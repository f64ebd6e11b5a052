"""Which of an export's segments count."""

from collections.abc import Collection, Mapping
from functools import cached_property

from msgspec import Struct

from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.phrases import count
from ciintel_analytics.readers.export import MANIFESTS
from ciintel_analytics.store.export import manifests
from ciintel_analytics.store.export.folders import Listable
from ciintel_analytics.store.export.manifests import Manifest, Span
from ciintel_analytics.store.masking import FIRST_MASKED_FORMAT
from ciintel_analytics.store.tables import EXPORTED

_DROPPING = "`ciintel-analytics compact {} --drop-broken --yes`"


class Survey(Struct, frozen=True, dict=True):
    """Segments go by the paths of their manifests."""

    folder: str
    names: frozenset[str]
    """Every segment that the folder had, looked at or not."""
    readable: Mapping[str, Manifest]
    whole: Mapping[str, Manifest]
    """Those that count."""
    replaced: frozenset[str]
    """A compacted segment holds all that these did, and they are about to be deleted."""
    unfinished: frozenset[str]
    """Some of their files have not arrived."""
    damaged: Mapping[str, str]
    """Each with what is wrong."""
    strays: frozenset[str]
    """Files that no manifest lists."""
    left_out_bytes: int

    @cached_property
    def files(self) -> dict[str, list[str]]:
        """Those that count, by table."""
        tables: dict[str, list[str]] = {table: [] for table in EXPORTED}
        for path in sorted({path for manifest in self.whole.values() for path in manifest.files}):
            tables.setdefault(manifests.table_of(path), []).append(path)
        return tables

    @property
    def is_masked(self) -> bool:
        """No release that stored secrets wrote any of them."""
        return all(manifest.version >= FIRST_MASKED_FORMAT for manifest in self.whole.values())

    @property
    def is_self_contained(self) -> bool:
        """Each of them lists all the tests that it has results of."""
        return all(map(manifests.is_self_contained, self.whole))

    def check(self) -> None:
        """A segment that has not arrived is like one that was never written. One that has been spoilt is not."""
        if self.damaged:
            raise CiintelError(
                f"{self.folder}: the export is damaged: {min(self.damaged.values())}. Restore it from a copy, or give "
                f"up the runs that were written with it by {_DROPPING.format(self.folder)}."
            )
        if not self.whole:
            raise NoExportError(
                f"{self.folder} holds no finished export. Record a build there with `export`, `ingest --db` or "
                "`fetch --db`, or copy the folder again."
            )
        if self.unfinished or self.strays:
            what = (
                count(len(self.unfinished), "unfinished upload")
                if self.unfinished
                else "the files of an unfinished upload, or of a lost manifest"
            )
            log.warning(
                "%s: left out %s (%.1f MB). If no job is still writing, copy it again, or give it up with %s.",
                self.folder,
                what,
                self.left_out_bytes / 1e6,
                _DROPPING.format(self.folder),
            )


class NoExportError(CiintelError):
    """Nothing has been recorded yet."""


def segment_names(folder: Listable) -> frozenset[str]:
    return frozenset(path for path in folder.sizes(MANIFESTS) if path.endswith(".json") and path.count("/") == 1)


def survey(folder: Listable, span: Span | None = None, spoilt: Collection[str] = ()) -> Survey:
    """Of every segment, or only of those that can hold runs of a span. `spoilt` files do not match their checksums."""
    names = segment_names(folder)
    wanted = sorted(name for name in names if span is None or manifests.may_overlap(name, span))
    readable, unfinished, damaged = {}, set(), {}
    for name, content in zip(wanted, folder.each(folder.read, wanted), strict=True):
        try:
            readable[name] = manifests.parsed(folder.name, name, content)
        except manifests.Unfinished:
            unfinished.add(name)
        except ValueError as error:
            damaged[name] = str(error)

    # Files are listed after the manifests, since they are written before them.
    listed = {path for manifest in readable.values() for path in manifest.files}
    sizes = folder.sizes_of(listed) if span else folder.sizes()
    lacking = {}
    for name, manifest in readable.items():
        if absent := [path for path, size in manifest.files.items() if sizes.get(path, -1) < size]:
            lacking[name] = absent[0]
        elif wrong := [path for path, size in manifest.files.items() if sizes[path] > size or path in spoilt]:
            damaged[name] = f"{wrong[0]} does not match its checksum"
    sound = {name: manifest for name, manifest in readable.items() if name not in lacking and name not in damaged}
    replaced = {name for manifest in sound.values() for name in manifest.replaces}
    for name, path in lacking.items():
        if set(readable[name].replaces) - replaced - sound.keys():
            damaged[name] = f"{path} is missing or cut short, and what it was compacted from is gone"
    strays = frozenset(filter(manifests.is_own_file, sizes.keys() - listed))
    return Survey(
        folder.name,
        names,
        readable,
        {name: manifest for name, manifest in sound.items() if name not in replaced},
        names & replaced,
        frozenset(unfinished | lacking.keys()) - replaced - damaged.keys(),
        {name: cause for name, cause in damaged.items() if name not in replaced},
        strays,
        sum(sizes.get(path, 0) for path in strays.union(*(readable[name].files for name in lacking.keys() - replaced))),
    )
