"""Read many reports at once, in other processes, since parsing holds the interpreter's lock.

These are plain subprocesses. multiprocessing would import the user's script again, or fork polars' threads. loky
does neither, but is slower: see docs/performance.md.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
lazy from concurrent.futures import ThreadPoolExecutor

import msgspec

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.readers import formats
from ciintel_analytics.readers.formats import Parsed
from ciintel_analytics.readers.source import Source

_FILE_COST = 10_000
"""Opening a file takes as long as parsing this many bytes."""
_BATCH_BYTES = 500_000
_WORTH_IT_BYTES = 8_000_000
_MOST_WORKERS = 8


def read_ahead(sources: Sequence[Source]) -> Generator[Parsed | None]:
    """For each source in turn, its reports. None leaves it to the caller: it is no report, damaged, or one of few."""
    batches: list[list[tuple[bytes, int]]] = []
    total = weight = 0
    for source in sources:
        if not batches or weight >= _BATCH_BYTES:
            batches.append([])
            weight = 0
        batches[-1].append((os.fsencode(source.path or ""), source.size))
        weight += source.size + _FILE_COST
        total += source.size + _FILE_COST
    count = min(len(batches), os.cpu_count() or 1, _MOST_WORKERS)
    if count < 2 or total < _WORTH_IT_BYTES or not sys.executable:
        yield from [None] * len(sources)
        return

    decoder = msgspec.msgpack.Decoder(list[Parsed | None])
    with ExitStack() as stack:
        workers = [_start(stack) for _ in range(count)]
        for number, worker in enumerate(workers):
            assert worker.stdin
            with suppress(BrokenPipeError), worker.stdin:
                worker.stdin.write(msgspec.msgpack.encode(batches[number::count]))
        for number, batch in enumerate(batches):
            output = workers[number % count].stdout
            assert output
            try:
                parsed = decoder.decode(output.read(int.from_bytes(output.read(8))))
            except msgspec.DecodeError:  # the worker died
                parsed = [None] * len(batch)
            yield from parsed


def _start(stack: ExitStack) -> subprocess.Popen[bytes]:
    worker = stack.enter_context(
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
    )
    stack.callback(worker.kill)
    return worker


def _parse(path: str, size: int) -> Parsed | None:
    with suppress(CiintelError, OSError):
        source = Source.on_disk(path, size, 0)
        if format := formats.report_format(source):
            return formats.parse(source, format)
    return None


def _serve() -> None:
    def send(data: bytes) -> None:
        sys.stdout.buffer.writelines((len(data).to_bytes(8), data))
        sys.stdout.buffer.flush()

    gc.set_threshold(200_000)
    with ThreadPoolExecutor(1) as sender:  # so that the next batch is parsed while this one waits to be taken
        sent = []
        for batch in msgspec.msgpack.decode(sys.stdin.buffer.read()):
            sent.append(
                sender.submit(send, msgspec.msgpack.encode([_parse(os.fsdecode(path), size) for path, size in batch]))
            )
            if len(sent) > 8:
                sent.pop(0).result()


if __name__ == "__main__":
    _serve()
