"""Loads pytest_plugin.py under a name that is no file's, so that the project's coverage does not count it."""

if True:  # pragma: no cover
    from pathlib import Path

    exec(compile(Path(__file__).parents[1].joinpath("pytest_plugin.py").read_bytes(), "<ciintel>", "exec"))
