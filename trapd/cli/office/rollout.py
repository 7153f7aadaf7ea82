"""office lesson and office model. They work whether `office serve` runs or not."""

import contextlib
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trapd.cli.office.stores import (
    All,
    Traps,
    chosen_traps,
    opened,
    reading,
    so_many_traps,
    warn_of_unreachable,
)
from trapd.cli.results.count import WidthMm
from trapd.cli.terminal import (
    AsJson,
    Store,
    new_app,
    parse_day,
    plain,
    print_json,
    show,
    table,
    warn,
)
from trapd.cli.trap.teach import ClassMap
from trapd.config import DEFAULT_WIDTH_MM
from trapd.errors import UsageError
from trapd.files import write_whole
from trapd.records import utc_now
from trapd.species import display_name

if TYPE_CHECKING:
    from trapd.office.rollout.library import Kind, Library, Rollout

lesson = new_app(about="Teach once, and send the lesson to many traps.")
model = new_app(about="Send a model to traps, and take it back.")
_REPORTED = {True: "in force", False: "not in force", None: "not reported"}
Name = Annotated[str, typer.Argument(help="As `list` shows it.")]


@lesson.command("add")
def add_lesson(
    name: Annotated[str, typer.Argument(help="A name of your choice.")],
    source: Annotated[
        Path | None, typer.Argument(exists=True, help="A lesson's file, or a folder of examples.")
    ] = None,
    store: Store = "fleet.sqlite",
    reviews: Annotated[bool, typer.Option("--reviews", help="Use the reviewed moths.")] = False,
    traps: Annotated[list[str] | None, typer.Option("--trap", help="Only its reviews.")] = None,
    since: Annotated[str | None, typer.Option(help="Only reviews from this day on.")] = None,
    width_mm: WidthMm = None,
    pairs: ClassMap = None,
) -> None:
    """Make a lesson from a file, a folder or the reviews. It is not sent yet."""
    from trapd.api.counter import Counter
    from trapd.office.rollout import lessons
    from trapd.office.store.audit import system_user

    if reviews == (source is not None) or (source and (traps or since)):
        raise UsageError("give a file, a folder, or --reviews with any --trap and --since")
    day = parse_day(since, "--since")
    with _library(store) as library:
        if source:
            pictures = Counter(width_mm or DEFAULT_WIDTH_MM).examples_in(
                source, None, pairs or (), warn
            )
        else:
            start = datetime.combine(day, time()).astimezone() if day else None
            pictures = lessons.reviewed_pictures(library.fleet, traps or [], start)
        added = lessons.add_lesson(library, name, pictures, system_user(), utc_now())
    examples = ", ".join(f"{display_name(key)} {n}" for key, n in added.examples.items())
    print(plain(f"The lesson {added.name} has {examples}. `trapctl office lesson send` sends it."))


@lesson.command("send")
def send_lesson(
    name: Name, store: Store = "fleet.sqlite", traps: Traps = None, every: All = False
) -> None:
    """Send a lesson to one trap or all."""
    with _library(store) as library:
        _send(library, store, library.named("lesson", name), traps, every)


@lesson.command()
def save(name: Name, file: Path, store: Store = "fleet.sqlite") -> None:
    """Save a lesson as one ZIP file, for another office or for `trapctl teach`."""
    with _library(store, only_reads=True) as library:
        write_whole(file, library.path(library.named("lesson", name).sha256).read_bytes())
    print(plain(f"Saved {file}."))


@model.command("add")
def add_model(
    bundle: Annotated[Path, typer.Argument(exists=True, help="A bundle's folder or ZIP file.")],
    store: Store = "fleet.sqlite",
) -> None:
    """Check a bundle, and keep it in the office. It is not sent yet."""
    with _library(store) as library:
        added = _add_model(library, bundle)
    print(plain(f"The office has {added.name}. `trapctl office model send` sends it."))


@model.command("send")
def send_model(
    name: Annotated[str, typer.Argument(help="As `list` shows it, or a bundle's path.")],
    store: Store = "fleet.sqlite",
    traps: Traps = None,
    every: All = False,
    untried: Annotated[
        bool, typer.Option("--untried", help="A trap with no reviewed photo may take it too.")
    ] = False,
) -> None:
    """Send a model to one trap or all. Each keeps it only if it is no worse."""
    with _library(store) as library:
        path = Path(name)
        found = _add_model(library, path) if path.exists() else library.named("model", name)
        _send(library, store, found, traps, every, untried)


def _add_shared_commands(group: typer.Typer, kind: "Kind") -> None:
    @group.command(help=f"Take a {kind} back, or stop it on its way.")
    def back(
        name: Name, store: Store = "fleet.sqlite", traps: Traps = None, every: All = False
    ) -> None:
        from trapd.office.rollout.sending import take_back
        from trapd.office.store.audit import system_user

        with _library(store) as library:
            found, chosen = library.named(kind, name), chosen_traps(library.fleet, traps, every)
            queued = take_back(library.fleet, found, chosen, system_user(), utc_now())
        print(plain(f"Taking {found.name} back from {so_many_traps(len(queued))}."))

    @group.command("list", help=f"List each {kind}, and how it stands on each trap.")
    def list_(store: Store = "fleet.sqlite", as_json: AsJson = False) -> None:
        with _library(store, only_reads=True) as library:
            _list(library, kind, as_json)

    @group.command(help=f"Delete a {kind} from the office. Traps that have it keep it.")
    def remove(name: Name, store: Store = "fleet.sqlite") -> None:
        from trapd.office.store.audit import system_user

        with _library(store) as library:
            library.remove(found := library.named(kind, name), system_user(), utc_now())
        print(plain(f"Removed {found.name}."))


_add_shared_commands(lesson, "lesson")
_add_shared_commands(model, "model")


def _add_model(library: "Library", bundle: Path) -> "Rollout":
    from trapd.office.rollout.models import add_model_at
    from trapd.office.store.audit import system_user

    return add_model_at(library, bundle, system_user(), utc_now())


def _send(
    library: "Library",
    store: str,
    rollout: "Rollout",
    traps: list[str] | None,
    every: bool,
    untried: bool = False,
) -> None:
    from trapd.office.rollout.sending import send
    from trapd.office.store.audit import system_user

    chosen = chosen_traps(library.fleet, traps, every)
    send(library.fleet, rollout, chosen, system_user(), utc_now(), untried)
    size = f"{rollout.size / 1e6:.1f} MB"
    print(plain(f"{rollout.name} ({size}) is pending for {so_many_traps(len(chosen))}."))
    warn_of_unreachable(library.fleet, store, chosen)


def _list(library: "Library", kind: "Kind", as_json: bool) -> None:
    from trapd.office.rollout.sending import progress

    rows: list[tuple[str | None, ...]] = []
    for rollout in library.all(kind):
        with library.fleet.engine.connect() as connection:
            sent = progress(connection, rollout)
        if as_json:
            traps = {
                one.trap: {
                    key: getattr(one, key) for key in ("state", "in_force", "reason", "percent")
                }
                | {"trial": one.trial and one.trial.as_result()}
                for one in sent
            }
            about = {"name": rollout.name, "bytes": rollout.size, "examples": rollout.examples}
            print_json(about | {"traps": traps})
        for one in sent:
            details = "\n".join(filter(None, [one.reason, one.figures]))
            wish = "wanted" if one.state == "applied" else one.state
            rows.append((rollout.name, one.trap, wish, _REPORTED[one.in_force], details))
        if not sent:
            rows.append((rollout.name, None, "not sent", None, None))
    if rows and not as_json:
        show(table((kind.title(), "Trap", "Office", "Reported", "Details"), rows, left=5))
    elif not as_json:
        print(f"No {kind}s.")


@contextlib.contextmanager
def _library(store: str, only_reads: bool = False) -> Iterator["Library"]:
    from trapd.office.rollout.library import Library

    with (reading if only_reads else opened)(store) as fleet:
        yield Library(fleet, store)
