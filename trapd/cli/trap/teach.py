"""teach, recount, model and engine: the commands that change how moths are counted."""

import fcntl
import os
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, cast

import typer

from trapd.cli.results.count import WidthMm, counter_for
from trapd.cli.terminal import AsJson, new_app, parse_day, plain, print_json, show, table, warn
from trapd.cli.trap.client import Client, staging
from trapd.config import load_config, load_counting_config
from trapd.errors import UsageError
from trapd.files import make_folder, write_whole
from trapd.species import display_name
from trapd.storage.bundles import ENGINES, model_in_use
from trapd.vision.teaching.lessons import Lessons

ClassMap = Annotated[
    list[str] | None, typer.Option("--map", help="THEIRS=OURS, such as 5=armyworm or '*=unsure'.")
]
model = new_app(about="Switch the trap's model.")
engine = new_app(about="TensorRT engines.")


def teach(
    context: typer.Context,
    source: Annotated[
        Path | None,
        typer.Argument(exists=True, help="A folder a species, boxed photos, or a lesson's file."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Forget the last lesson.")] = False,
    save: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Save all that was taught as one ZIP file.")
    ] = None,
    width_mm: WidthMm = None,
    pairs: ClassMap = None,
    as_json: AsJson = False,
) -> None:
    """Teach the trap its own moths."""
    from trapd.control import commands

    config = load_counting_config(context.obj)
    client = Client(config)
    if undo + (source is not None) + (save is not None) != 1:
        raise UsageError("give a folder of examples, a lesson's file, --save or --undo")
    if save:
        _save(Lessons(config.storage.directory), save)
        return
    if source is None:
        here = Lessons(config.storage.directory).undo
        examples = client.run(commands.undo_teaching) if config.runs_a_trap else here()
        print(f"Forgot a lesson of {examples} examples.")
        return
    from trapd.api.counter import Counter, Report, raise_if_refused

    # A lesson's file has each moth's size, and needs no width.
    counter = counter_for(config, width_mm) if source.is_dir() else Counter(config=config)
    pictures = counter.examples_in(source, None, pairs or (), warn)
    if config.runs_a_trap:
        with staging(config) as staged:
            for picture in pictures:
                write_whole(staged / picture.label / picture.name, picture.jpeg)
            report = cast(Report, client.run(commands.teach, staged.name))
    else:
        report = counter.learn(pictures)
    if as_json:
        print_json({**report, **client.delivery})
    else:
        rows = [
            (display_name(k), v["examples"], f"{v['accuracy']:.0%}")
            for k, v in report["species"].items()
        ]
        show(table(("Species", "Examples", "Named right"), rows))
        print(f"Cross-validated: {report['accuracy']:.0%}, from {report['accuracy_before']:.0%}.")
        for line in report["advice"]:
            print(plain(f"- {line}"))
    raise_if_refused(report)


def _save(lessons: Lessons, file: Path) -> None:
    from trapd.vision.teaching.lesson_file import pack, taught_pictures

    pictures = taught_pictures(lessons)
    write_whole(file, pack(pictures))
    print(plain(f"Saved {len(pictures)} examples in {file}."))


def recount(
    context: typer.Context,
    since: Annotated[str | None, typer.Option(help="The first day, such as 2027-06-01.")] = None,
    width_mm: WidthMm = None,
    as_json: AsJson = False,
) -> None:
    """Count the stored photos again. Changed readings go out as revisions."""
    from trapd.control import commands

    config, day = load_config(context.obj), parse_day(since, "--since")
    start = datetime(day.year, day.month, day.day, tzinfo=config.trap.zone) if day else None
    client = Client(config)
    totals = client.run(commands.recount, start, width_mm)
    if as_json:
        print_json(totals | client.delivery)
    else:
        print(
            "{counted} readings counted, {revised} revised, {passed_over} passed over.".format(
                **totals
            )
        )


@model.command()
def install(context: typer.Context, bundle: Path) -> None:
    """Verify a bundle, and count with it from now on."""
    from trapd.control import commands
    from trapd.vision.bundle import open_bundle
    from trapd.vision.bundle_check import try_out

    config, opened = load_config(context.obj), open_bundle(bundle)
    try_out(opened)
    with staging(config) as staged:
        for name in opened.manifest.sha256:
            write_whole(staged / name, opened.read(name))
        write_whole(staged / "model.json", (bundle / "model.json").read_bytes())
        Client(config).run(commands.install_model, opened.id, staged.name)
    print(plain(f"Counting with {opened.id}. `trapctl model back` undoes this."))


@model.command()
def back(context: typer.Context) -> None:
    """Go back to the model that was in use before."""
    from trapd.control import commands

    Client(load_config(context.obj)).run(commands.previous_model)
    show_model(context)


@model.command("show")
def show_model(context: typer.Context) -> None:
    """Name the model in use."""
    from trapd.vision.bundle import open_bundle

    bundle = open_bundle(model_in_use(load_config(context.obj)))
    print(plain(f"Counting with {bundle.id}, from {bundle.folder}"))


@engine.command()
def build(
    context: typer.Context,
    unasked: Annotated[bool, typer.Option("--unasked", hidden=True)] = False,
) -> None:
    """Compile the model for this GPU. This takes minutes."""
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from trapd.vision.bundle import open_bundle
    from trapd.vision.runtimes.engine_cache import EngineCache
    from trapd.vision.runtimes.tensorrt import open_gpu

    config = load_config(context.obj)
    folder = config.storage.directory / ENGINES
    cache = EngineCache(folder, open_bundle(model_in_use(config)), open_gpu())
    os.umask(0o007)
    make_folder(folder)
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)  # the daemon may be building too
    began = time.monotonic()
    with Progress(
        SpinnerColumn(), TextColumn("building"), TimeElapsedColumn(), transient=True
    ) as bar:
        bar.add_task("")
        precision = cache.build(lambda step: bar.console.print(step, markup=False), unasked=unasked)
    print(
        f"Built {precision} engines in {time.monotonic() - began:.0f} s; they agree with the CPU."
    )
