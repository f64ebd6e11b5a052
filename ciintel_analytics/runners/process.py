"""Start a runner, pass its output and our signals on, and wait for it."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, TextIO

from ciintel_analytics.model.errors import CiintelError

Listener = Callable[[bytes], None]
"""It gets each line of a stream, and passes on what it likes."""
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]
_QUIET_SECONDS = 0.5


class InterruptedRunError(CiintelError):
    """A signal came while the runner worked. It has been passed on, and the runner has ended."""

    def __init__(self, number: int, exit_code: int) -> None:
        super().__init__(f"The run was interrupted by {signal.Signals(number).name}.")
        self.runner_code = exit_code


def execute(
    command: Sequence[str], env: Mapping[str, str] = {}, out: Listener | None = None, err: Listener | None = None
) -> int:
    """The exit code, which is negative for a signal. A stream with no listener is the runner's own to write to."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    received: list[int] = []
    children: list[subprocess.Popen[bytes]] = []

    def pass_on(number: int, frame: object = None) -> None:
        received.append(number)
        for child in children:
            with suppress(OSError):
                os.killpg(child.pid, number) if os.name == "posix" else child.terminate()

    with _handling(pass_on):
        child = _started(command, env, out, err)
        children.append(child)
        for number in received[:1]:
            pass_on(number)
        relays = [_Relay(pipe, to) for pipe, to in ((child.stdout, out), (child.stderr, err)) if pipe and to]
        code = child.wait()
        for relay in relays:
            relay.finish()
    if received:
        raise InterruptedRunError(received[0], code)
    return code


def show(data: bytes, stream: TextIO) -> None:
    """A reader that has gone away must not stop the tests."""
    with suppress(OSError):
        stream.write(data.decode(errors="replace"))
        stream.flush()


def _started(
    command: Sequence[str], env: Mapping[str, str], out: Listener | None, err: Listener | None
) -> subprocess.Popen[bytes]:
    """In a session of its own, so that a terminal's Ctrl-C reaches it once, through us, and its children too."""
    try:
        return subprocess.Popen(
            [shutil.which(command[0]) or command[0], *command[1:]],
            env={**os.environ, **env},
            stdout=subprocess.PIPE if out else None,
            stderr=subprocess.PIPE if err else None,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise CiintelError(f"Cannot start {command[0]}: {cause}. Check the command after `--`.") from None


@contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Only the main thread gets signals, and one that is ignored, as under nohup, stays so."""
    numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else []
    before = {
        number: signal.signal(number, handler) for number in numbers if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, former in before.items():
            signal.signal(number, former)


class _Relay(threading.Thread):
    def __init__(self, pipe: IO[bytes], listener: Listener) -> None:
        super().__init__(daemon=True)
        self._pipe, self._listener = pipe, listener
        self._steps = 0
        """Odd while a line is being passed on."""
        self.start()

    def run(self) -> None:
        with self._pipe, suppress(ValueError):
            for line in self._pipe:
                self._steps += 1
                try:
                    self._listener(line)
                finally:
                    self._steps += 1

    def finish(self) -> None:
        """A server that a test left running may hold the pipe open, so silence ends the wait too."""
        seen = -1
        while self.is_alive() and (seen != self._steps or seen % 2):
            seen = self._steps
            self.join(_QUIET_SECONDS)
