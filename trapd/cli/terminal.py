"""What all commands share: options, printing, and the exit status."""

import getpass
import json
import logging
import os
import re
import shutil
import signal
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from itertools import starmap
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from trapd.errors import TrapError, UsageError

_MOST_FOLDED_ROWS = 400
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Store = Annotated[
    str, typer.Option(envvar="TRAPD_STORE", help="A SQLite file or a PostgreSQL URL.")
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(help="Default: $TRAPD_CONFIG, /etc/trapd/config.yaml or ./config.yaml."),
]


def new_app(help_by_default: bool = True, about: str | None = None) -> typer.Typer:
    # Typer's own tracebacks show local variables, which may hold passwords.
    return typer.Typer(
        no_args_is_help=help_by_default,
        add_completion=False,
        pretty_exceptions_enable=False,
        help=about,
    )


def run(app: typer.Typer) -> None:
    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    for number in (signal.SIGTERM, signal.SIGHUP):  # by default these would skip `finally`
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except TrapError as error:
        warn(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        advice = f"; {_how_to_get_access()}" if isinstance(error, PermissionError) else ""
        warn(f"{error.filename or 'error'}: {error.strerror}{advice}")
        sys.exit(1)


def _how_to_get_access() -> str:
    if getpass.getuser() == "trapd-office":  # as `sudo trapctl` on an office's server
        return "this command runs as the user trapd-office, so use a folder such as /tmp"
    return "use sudo, or join the group trapd"


def log_everything() -> None:
    """For a command that keeps running."""
    under_systemd = "JOURNAL_STREAM" in os.environ  # which adds the time itself
    shape = (
        "%(levelname)s %(message)s" if under_systemd else "%(asctime)s %(levelname)s %(message)s"
    )
    logging.basicConfig(level=logging.WARNING, format=shape, force=True)
    logging.getLogger("trapd").setLevel(logging.INFO)


def plain(text: object) -> str:
    """Text from a file name or a message must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(text))


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr)


def with_bounds(count: int, bounds: Sequence[int] | None) -> str:
    return f"{count} ({bounds[0]}-{bounds[1]})" if bounds and bounds[0] != bounds[1] else str(count)


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


class Table(NamedTuple):
    """The first row is the header. The first `left` columns are text, and the rest numbers."""

    rows: list[list[str]]
    left: int

    def lines(self) -> list[str]:
        """At full width. rich would take a millisecond for each row."""
        widths = [max(map(_width, column)) for column in zip(*self.rows, strict=True)]

        def padded(n: int, cell: str) -> str:
            space = " " * (widths[n] - _width(cell))
            return cell + space if n < self.left else space + cell

        header, *body = ("   ".join(starmap(padded, enumerate(row))) for row in self.rows)
        return [header, "─" * _width(header), *body]

    def __rich__(self) -> Any:
        """Folded to fit the screen."""
        import rich.box
        import rich.table
        from rich.text import Text

        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for n, column in enumerate(self.rows[0]):
            side: Any = "left" if n < self.left else "right"
            grid.add_column(Text(column), justify=side, overflow="fold")
        for row in self.rows[1:]:
            grid.add_row(*map(Text, row))
        return grid


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]], left: int = 1) -> Table:
    """None shows as a dash."""
    cells = [
        ["-" if cell is None else plain(cell).replace("\n", " ") for cell in row]
        for row in (columns, *rows)
    ]
    return Table(cells, left)


def show(shown: Table) -> None:
    """A table that is too wide for the screen is folded, unless it is very long too."""
    lines = shown.lines()
    too_wide = os.isatty(1) and len(lines[1]) > shutil.get_terminal_size().columns
    if too_wide and len(lines) <= _MOST_FOLDED_ROWS:
        from rich.console import Console

        Console().print(shown)
    else:
        print("\n".join(lines))


@lru_cache(1024)
def _width(text: str) -> int:
    """A Chinese character takes two places."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def pairs_of(given: Sequence[str] | None, advice: str) -> list[tuple[str, str]]:
    """From options such as `--column trap=Village`."""
    pairs = [unicodedata.normalize("NFKC", text).partition("=") for text in given or ()]
    if not all(sign for _, sign, _ in pairs):
        raise UsageError(advice)
    return [(left.strip(), right.strip()) for left, _, right in pairs]


def parse_day(text: str | None, option: str) -> date | None:
    """Only year-first dates, since 01/02/2027 is two different days."""
    if text is None:
        return None
    spelled = unicodedata.normalize("NFKC", text).strip()
    match = re.fullmatch(r"((?:19|2\d)\d\d)[-/.年]?(\d\d?)[-/.月]?(\d\d?)日?", spelled)
    try:
        if match and (len(spelled) == 8 or not spelled.isdecimal()):
            return date(*map(int, match.groups()))
    except ValueError:
        pass
    raise UsageError(f"{option}: {text} is not a date with the year first, such as 2027-06-30")
