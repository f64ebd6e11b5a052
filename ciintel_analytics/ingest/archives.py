"""Look inside zip, tar and gzip files. Members are streamed, and never written out under their own paths."""

import gzip
import os
import posixpath
import re
import shutil
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import IO, cast

from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.ingest.discovery import Found
from ciintel_analytics.model import limits
from ciintel_analytics.model.phrases import natural
from ciintel_analytics.readers import export
from ciintel_analytics.readers.formats import reading, report_format
from ciintel_analytics.readers.run_file import RUN_FILE
from ciintel_analytics.readers.source import Source

_PLAYWRIGHT_TRACE = re.compile(r"(?:[0-9]+-)?(?:test|trace)\.trace")
"""Marks an archive of what a browser downloaded, which can look like anything."""


class _Allowance(Struct):
    """What an archive, with all the archives inside it, may still unpack to."""

    size: int = limits.ARCHIVE_BYTES
    members: int = limits.ARCHIVE_MEMBERS

    def spend(self, size: int, members: int = 0) -> None:
        self.size -= size
        self.members -= members
        if self.size < 0:
            raise ValueError(f"it unpacks to more than the limit of {limits.ARCHIVE_BYTES // limits.GIB} GiB")
        if self.members < 0:
            raise ValueError(f"it holds more than the limit of {limits.ARCHIVE_MEMBERS:,} files")


def unpacked(found: Found, split: bool = False) -> Iterator[Found]:
    """The files inside an archive, or else the file itself. With `split`, each child of the archive is a unit."""
    return _unpacked(found, split, _Allowance(), 0)


def _unpacked(found: Found, split: bool, allowance: _Allowance, depth: int) -> Iterator[Found]:
    source = found.source
    with reading(source.name, "an archive or report"):
        if source.head.startswith(b"\x1f\x8b"):
            source = Source(source.name, partial(_gunzipped, source), _least_size(source), source.modified)
            source.neighbour = found.source.beside
        is_tar = source.head[257:262] == b"ustar"
    # Jars and office documents are zip files too, but hold no reports.
    is_zip = source.name.lower().endswith(".zip") or (
        found.named and source.head.startswith(b"PK") and not report_format(source)
    )
    if not is_tar and not is_zip:
        yield replace(found, source=source)
        return
    with ExitStack() as stack:
        with reading(source.name, "an archive"):
            if depth >= limits.ARCHIVE_DEPTH:
                raise ValueError(f"archives nest deeper than the limit of {limits.ARCHIVE_DEPTH}")
            stream = stack.enter_context(_seekable(source, allowance))
            members = dict((_tar_members if is_tar else _zip_members)(source, stream, allowance))
            if any(posixpath.basename(path) == export.MARKER for path in members):
                raise ValueError("it holds an export, which must be unpacked first")
        if not found.named and any(map(_PLAYWRIGHT_TRACE.fullmatch, members)):
            yield replace(found, source=source)
            return
        paths = [path for path in members if not posixpath.basename(path).startswith("._")]
        top = posixpath.commonpath([posixpath.dirname(path) for path in paths]) if paths else ""
        for path in sorted(paths, key=natural):
            child = posixpath.relpath(path, top or ".").partition("/")[0]
            unit = f"{source.name}/{child}" if split else found.unit
            members[path].neighbour = partial(_member_in, members, posixpath.dirname(path))
            member = Found(members[path], False, _run_file(path, members) or found.run_file, unit, found.upload)
            yield from _unpacked(member, False, allowance, depth + 1)


class _Gunzipped(gzip.GzipFile):
    """A gzip stream that closes the stream under it."""

    def close(self) -> None:
        with closing(cast(IO[bytes], self.fileobj)) if self.fileobj else ExitStack():
            super().close()


def _least_size(source: Source) -> int:
    """A gzip file ends with its unpacked size modulo 4 GiB. One that deflate could not reach is mere damage."""
    if not source.path or source.size < 4:
        return 0
    with source.open() as stream:
        stream.seek(-4, os.SEEK_END)
        size = int.from_bytes(stream.read(), "little")
    return size if size <= 1032 * source.size else 0


def _gunzipped(source: Source) -> IO[bytes]:
    return cast(IO[bytes], _Gunzipped(fileobj=source.open(), mode="rb"))


def _seekable(source: Source, allowance: _Allowance) -> IO[bytes]:
    if source.path:
        return source.open()
    with source.open() as stream:  # measure first, so that a bomb fills no disk
        replace(allowance).spend(source.size)
        probe = replace(allowance)
        while chunk := stream.read(1 << 20):
            probe.spend(len(chunk))
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with source.open() as stream:
        shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _zip_members(source: Source, stream: IO[bytes], allowance: _Allowance) -> Iterator[tuple[str, Source]]:
    try:
        archive = zipfile.ZipFile(stream)
    except NotImplementedError as error:
        raise ValueError(error) from None
    seen: set[str] = set()
    for info in archive.infolist():
        allowance.spend(info.file_size, 1)
        if not info.is_dir():
            modified = min(source.modified, time.mktime((*info.date_time, 0, 0, -1)) + 2)  # zip counts in 2 s steps
            member = Source(
                f"{source.name}/{info.filename}", partial(_open_zipped, archive, info), info.file_size, modified
            )
            yield _unique(info.filename, seen), member


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(info)
    except RuntimeError:
        raise ValueError("it is encrypted, or packed by a method that Python lacks") from None


def _tar_members(source: Source, stream: IO[bytes], allowance: _Allowance) -> Iterator[tuple[str, Source]]:
    archive = tarfile.TarFile(fileobj=stream)
    seen: set[str] = set()
    for info in archive:
        allowance.spend(info.size, 1)
        if info.isfile():
            member = Source(
                f"{source.name}/{info.name}", partial(_open_tarred, archive, info), info.size, info.mtime + 1
            )
            yield _unique(info.name, seen), member


def _open_tarred(archive: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    return cast(IO[bytes], archive.extractfile(info))


def _unique(name: str, seen: set[str]) -> str:
    """A member's path, kept inside the archive. An archive may hold one path twice, and both count."""
    path = posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/") or "_"
    if path in seen:
        path = f"{path}~{len(seen)}"
    seen.add(path)
    return path


def _member_in(members: dict[str, Source], folder: str, name: str) -> Source | None:
    return members.get(posixpath.join(folder, name))


def _run_file(path: str, members: dict[str, Source]) -> Source | None:
    while path:
        path = posixpath.dirname(path)
        if found := _member_in(members, path, RUN_FILE):
            return found
    return None
