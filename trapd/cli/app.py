"""The commands of trapctl, and the daemon's own command line."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Annotated

import typer

from trapd.cli.terminal import ConfigFile, new_app, run

_OBJECTS_AT_START = 300_000
# Each is a function, or a Typer group, in a module of this package. --help keeps this order.
COMMANDS = {
    "capture-now": "trap.capture:capture_now",
    "status": "trap.capture:status",
    "count": "results.count:count",
    "export": "results.export:export",
    "bulletin": "results.bulletin:bulletin",
    "import": "office.imports:import_counts",
    "history": "results.export:history",
    "forecast": "results.forecast:forecast",
    "weather": "office.weather:weather",
    "check": "trap.check:check",
    "serve": "trap.serve:serve",
    "lure": "trap.service:lure",
    "teach": "trap.teach:teach",
    "recount": "trap.teach:recount",
    "hand-count": "trap.accuracy:hand_count",
    "watch": "office.watch:watch",
    "office": "office.commands:office",
    "simulate": "trap.simulate:simulate",
    "pins-off": "trap.check:pins_off",
    "report": "trap.report:report",
    "service": "trap.service:service",
    "model": "trap.teach:model",
    "engine": "trap.teach:engine",
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("trapd"))
        raise typer.Exit


def _options(
    context: typer.Context,
    config: ConfigFile = None,
    _: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    """Run, check and teach a moth trap, and read its counts."""
    context.obj = config


def app_for(words: Sequence[str] = ()) -> typer.Typer:
    """Loads only the commands that the words name, for a quick start. Help needs them all."""
    app = new_app()
    app.callback()(_options)
    named = [name for name in COMMANDS if name in words]
    for name in named if named or "--version" in words else COMMANDS:
        command = resolve_name(f"trapd.cli.{COMMANDS[name]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _put_off_collecting_garbage() -> None:
    """Imports make none, and looking for it during them and at exit is a quarter of a short run."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_AT_START)
    gc.callbacks.append(lambda *_: gc.set_threshold(*usual))
    atexit.register(gc.freeze)


def trapctl() -> None:
    _put_off_collecting_garbage()
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # or it reads every installed package
    run(app_for(sys.argv[1:]))


def trapd() -> None:
    from trapd.cli.trap.serve import run_daemon

    app = new_app(help_by_default=False)
    app.command()(run_daemon)
    run(app)
