"""hand-count, and the accuracy card in words."""

from typing import Annotated, Any

import typer

from trapd.cli.terminal import show, table
from trapd.cli.trap.client import Client
from trapd.config import load_config
from trapd.errors import UsageError
from trapd.species import UNIDENTIFIED, display_name


def hand_count(
    context: typer.Context,
    counts: Annotated[list[str], typer.Argument(help="Such as bollworm=12, or a total alone.")],
    reading: Annotated[int | None, typer.Option(help="Its number. Default: the latest.")] = None,
) -> None:
    """Check a reading against a count of every moth on its tray. The reading does not change."""
    from trapd.control import commands

    given = {}
    for text in counts:
        name, _, number = text.rpartition("=")
        if not number.strip().isdecimal() or len(number) > 9:
            raise UsageError(f"{text}: give a species and a whole number, such as bollworm=12")
        given[name or UNIDENTIFIED] = int(number)
    print_accuracy(Client(load_config(context.obj)).run(commands.hand_count, given, reading))


def print_accuracy(accuracy: dict[str, Any]) -> None:
    more = "More reviews are needed." if accuracy["needs_more"] else "That is enough for now."
    print(f"Checked trays: {accuracy['checks']}. {more}")
    rows = [
        (
            display_name(key),
            own["model"],
            own["person"],
            None if own["error"] is None else f"{100 * own['error']:.0f} %",
            None if own["bias"] is None else f"{100 * own['bias']:+.0f} %",
        )
        for key, own in (accuracy["species"] | {"all moths": accuracy["total"]}).items()
    ]
    if accuracy["checks"]:
        show(table(("Species", "Trap", "Person", "Error", "Bias"), rows))
