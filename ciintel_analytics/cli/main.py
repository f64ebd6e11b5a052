"""The entry point: the list of commands, and how every failure becomes exit 3."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn
lazy from importlib.metadata import version

import typer

from ciintel_analytics.cli.feedback import Notes, complain
from ciintel_analytics.model.errors import CiintelError, log

PROGRAM = "ciintel-analytics"
COMMANDS = {
    "demo": "demo",
    "init": "setup",
    **dict.fromkeys(("fetch", "ingest"), "data"),
    **dict.fromkeys(("gate", "backtest"), "gate"),
    **dict.fromkeys(("plan", "run"), "running"),
    **dict.fromkeys(("flaky", "regressions", "slowdowns", "incidents", "failures", "golden", "trend"), "listings"),
    **dict.fromkeys(("runs", "test", "compare", "reliability", "selection", "sql"), "listings"),
    **dict.fromkeys(("report", "backfill", "export", "compact", "prune"), "data"),
    **dict.fromkeys(("metadata", "select"), "git"),
    "quarantine": "gate",
}
"""Each command, with the module that holds its function."""

_SWITCH = "--golden-must-pass"
_SPELLED_OUT = {f"{_SWITCH}={word}": _SWITCH for word in ("true", "t", "1")}
_SPELLED_OUT |= {f"{_SWITCH}={word}": "--no-golden-must-pass" for word in ("false", "f", "0")}


def _version(wanted: bool) -> None:
    if wanted:
        print(PROGRAM, version(PROGRAM))
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Test history in DuckDB: a CI gate, flaky tests, regressions and golden tasks. Try `demo` first."""


def application(only: str | None = None) -> typer.Typer:
    """Building a command's parser takes a millisecond or two, so a known command is built alone."""
    app = typer.Typer(
        callback=_root,
        rich_markup_mode=None,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [only] if only in COMMANDS else COMMANDS:
        module = import_module(f"{__package__}.{COMMANDS[name]}")
        if name == "quarantine":
            group = typer.Typer(callback=module.quarantine, invoke_without_command=True, rich_markup_mode=None)
            group.command("list")(module.entries)
            for action in (module.add, module.remove, module.suggest, module.export):
                group.command()(action)
            app.add_typer(group, name=name)
        else:
            own = {"allow_interspersed_args": False} if name == "run" else {}
            app.command(name, context_settings=own)(getattr(module, name))
    return app


def main(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code. Only `gate` and `run` ever give 1 or 2."""
    is_gate = "gate" in arguments[:1]
    arguments = [_SPELLED_OUT.get(word.lower(), word) if is_gate else word for word in arguments] or ["--help"]
    notes = Notes()
    log.addHandler(notes)
    try:
        command = typer.main.get_command(application(arguments[0]))
        with command.make_context(PROGRAM, arguments) as context:
            command.invoke(context)
        return 0
    except typer.Exit as verdict:
        return verdict.exit_code
    except CiintelError as error:
        complain("error", error)
    except typer.TyperException as error:
        command_path = getattr(getattr(error, "ctx", None), "command_path", PROGRAM)
        complain("error", f"{error.format_message()} See `{command_path} --help`.")
    except BrokenPipeError:
        return 3 if arguments[0] in ("gate", "run") else 0
    except KeyboardInterrupt:
        complain("error", "Interrupted. A load that had not finished has changed nothing.")
    except BaseException as error:  # a crash must not exit 1, which would read as a regression
        if os.environ.get("CIINTEL_DEBUG"):
            logging.getLogger().exception("The traceback:")
        complain("error", f"Unexpected {type(error).__name__}: {error}. CIINTEL_DEBUG=1 shows where.")
    finally:
        log.removeHandler(notes)
        log.setLevel(logging.NOTSET)
    return 3


def run() -> NoReturn:
    gc.set_threshold(200_000, 20, 100)  # imports and readers make many objects and few cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = main(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # or the interpreter walks every object once more on its way out
    sys.exit(code)
