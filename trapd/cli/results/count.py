"""count: photos in, moths out, and nothing stored."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import asdict
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from trapd.analysis.catch.scale import fits_width, width_doubt
from trapd.cli.progress import progress
from trapd.cli.terminal import AsJson, plain, print_json, warn, with_bounds
from trapd.config import WIDTHS_MM, CountingConfig, find_config, load_counting_config
from trapd.errors import PhotoError, TrapError, UsageError
from trapd.files import photos_in
from trapd.species import display_name
from trapd.tasks.worker.protocol import PHOTO_FLAGS

if TYPE_CHECKING:
    from trapd.api.counter import Counter
    from trapd.api.results import Result

WidthMm = Annotated[
    float | None,
    typer.Option(min=WIDTHS_MM[0], max=WIDTHS_MM[1], help="How wide the scene in a photo is."),
]
LabelFormat = Enum("LabelFormat", {name: name for name in ("voc", "yolo", "coco")})  # type: ignore[misc]


class _Outcome(NamedTuple):
    """A photo has a result, or an error. `picture` is where it was saved with its boxes."""

    photo: Path
    result: "Result | None" = None
    picture: Path | None = None
    error: str | None = None


def count(
    context: typer.Context,
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    width_mm: WidthMm = None,
    lures: Annotated[
        str | None, typer.Option(help="The species that the trap is baited for: KEY,... or none.")
    ] = None,
    species: Annotated[
        str | None, typer.Option(help="The species to count: KEY,... Others are unidentified.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A model bundle's folder.")] = None,
    annotate: Annotated[Path | None, typer.Option(help="Save boxed pictures here.")] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Save the photos and their boxes in this new folder.")
    ] = None,
    label_format: Annotated[
        LabelFormat | None,
        typer.Option("--format", case_sensitive=False, help="Of --labels. Default: voc."),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a row for each moth.")] = False,
    totals: Annotated[bool, typer.Option("--totals", help="Print a row for each photo.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count the moths in photos. With a config, uses that trap's lures and lessons."""
    from trapd.api.labels import check_unused, write_labels

    if as_json and (as_csv or totals):
        raise UsageError("give --json or --csv, not both")
    if label_format and not labels:
        raise UsageError("--format needs --labels FOLDER")
    if labels:
        check_unused(labels)
    config = load_counting_config(context.obj) if find_config(context.obj) else None
    paths = [found for path in photos for found in (photos_in(path) if path.is_dir() else [path])]
    if not paths:
        raise TrapError(f"no photos in {photos[0]}")
    own = _trap_of(config, paths)
    counter = counter_for(own, width_mm, lures=lures, species=species, model=model)
    for key in counter.untaught:
        warn(f"The model cannot name {key} yet, so it has no count. Teach it first.")
    rows_on_screen = (as_csv or totals) and sys.stdout.isatty()  # a bar would break them up
    outcomes = _counted(counter, paths, annotate, len(paths) > 1 and not rows_on_screen)
    if as_csv or totals:
        outcomes = _printed_as_csv(outcomes, counter.species if totals else None)
    else:
        outcomes = map(_print_json if as_json else _print_words, outcomes)
    results = _results(outcomes, counter)
    if labels:
        write_labels(results, labels, label_format.value if label_format else "voc")
    else:
        deque(results, maxlen=0)


def counter_for(config: CountingConfig | None, width_mm: float | None, **options: Any) -> "Counter":
    """Its errors name options as the command line has them."""
    from trapd.api.counter import Counter

    try:
        counter = Counter(width_mm, config=config, **options)
    except UsageError as error:
        raise UsageError(f"--{error}" if str(error).split(":")[0] in options else error) from None
    if counter.width_mm is None:
        raise UsageError("give --width-mm: how many millimetres the photo shows from side to side")
    return counter


def _trap_of(config: CountingConfig | None, paths: list[Path]) -> CountingConfig | None:
    """What a simulated trap was taught names its own photos only."""
    if config is None or not config.simulated:
        return config
    archive = (config.storage.directory / "photos").resolve()
    return config if all(path.resolve().is_relative_to(archive) for path in paths) else None


def _counted(
    counter: "Counter", paths: list[Path], annotate: Path | None, with_progress: bool
) -> Iterator[_Outcome]:
    taken = {path.resolve() for path in paths}
    _ = counter.species  # loads the model, which must not count toward the time left
    with (
        progress(len(paths), "photos") if with_progress else nullcontext(lambda _: None) as advance
    ):
        for path in paths:
            picture = _free_name(annotate, path, taken) if annotate else None
            try:
                outcome = _Outcome(path, counter.count(path, annotate=picture), picture)
            except PhotoError as error:
                outcome = _Outcome(path, error=str(error))
            flags = outcome.result.flags if outcome.result else ()
            for text in filter(None, (outcome.error, *map(PHOTO_FLAGS.get, flags))):
                warn(f"{path}: {text}")
            yield outcome
            advance(1)


def _free_name(folder: Path, photo: Path, taken: set[Path]) -> Path:
    """Never that of a photo being counted, or of another one's picture."""
    stems = (f"{photo.stem}-{n}" if n > 1 else photo.stem for n in range(1, len(taken) + 2))
    names = (folder / f"{stem}.jpg" for stem in stems)
    path = next(name for name in names if name.resolve() not in taken)
    taken.add(path.resolve())
    return path


def _results(outcomes: Iterable[_Outcome], counter: "Counter") -> Iterator["Result"]:
    """After the last, it judges the width by all the moths, and exits 1 if a photo was bad."""
    failed = False
    lengths: list[float] = []
    for outcome in outcomes:
        failed |= outcome.result is None
        if outcome.result:
            lengths += [moth.length_mm for moth in outcome.result.moths]
            yield outcome.result
    if counter.width_mm and fits_width(lengths, counter.lures) is False:
        warn(f"--width-mm: {width_doubt(lengths, counter.width_mm)}")
    if failed:
        raise typer.Exit(1)


def _print_words(outcome: _Outcome) -> _Outcome:
    if result := outcome.result:
        bounds, counts = result.bounds or {}, result.counts.items()
        text = ", ".join(f"{display_name(k)} {with_bounds(n, bounds.get(k))}" for k, n in counts)
        least, most = result.total_bounds or (0, 0)
        if least < most:
            text += f" (uncertain: {least} to {most} moths in all)"
        if "crowded" in result.flags:
            text += " (crowded: at least)"
        for flag in result.flags:
            if flag not in ("uncertain", "crowded"):
                text += f" ({flag.replace('_', ' ')})"
        if outcome.picture:
            text += f" -> {outcome.picture}"
        print(plain(f"{outcome.photo}: {text}"))
    return outcome


def _print_json(outcome: _Outcome) -> _Outcome:
    line: dict[str, Any] = {"error": outcome.error, "counts": None, "moths": None}
    if result := outcome.result:
        line = asdict(result) | {flag: flag in result.flags for flag in ("uncertain", "crowded")}
        line["taken_at"] = result.taken_at and result.taken_at.isoformat()
    print_json({"photo": None} | line | {"photo": str(outcome.photo)})
    return outcome


def _printed_as_csv(outcomes: Iterable[_Outcome], species: list[str] | None) -> Iterator[_Outcome]:
    """With `species`, a row for each photo. A bad photo's has its error, and no numbers."""
    from trapd.api.results import MOTH_COLUMNS
    from trapd.storage.export import csv_writer

    sums = ("total", "lower", "upper", "flags", "error")
    columns = ("photo", "taken_at", *species, *sums) if species else MOTH_COLUMNS
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    write = csv_writer(columns, sys.stdout)
    for outcome in outcomes:
        if result := outcome.result:
            rows = [result.totals()] if species else result.rows()
        else:
            rows = [{"error": plain(outcome.error)}] if species else []
        write(dict.fromkeys(columns) | row | {"photo": plain(outcome.photo)} for row in rows)
        sys.stdout.flush()
        yield outcome
