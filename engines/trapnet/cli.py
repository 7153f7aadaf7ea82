"""trapnet: inspect a set, train on it, export, evaluate and compare."""

import importlib.util
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trapd.cli.terminal import AsJson, new_app, plain, print_json, run, show, table, warn
from trapd.config import DEFAULT_WIDTH_MM, WIDTHS_MM
from trapd.errors import TrapError, UsageError
from trapd.files import photos_in, write_whole
from trapd.species import display_name
from trapd.vision.bundle import Bundle, open_bundle
from trapnet.data.sets import LabelledSet, folds_of, leaving_out, read_set, read_traps, traps_named
from trapnet.recipe import Recipe, load_recipe

if TYPE_CHECKING:
    from trapnet.training import Training

app = new_app(about="Train, score and compare the models that trapd counts with.")
Data = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Photos with VOC, YOLO or COCO labels.")
]
WidthMm = Annotated[
    float, typer.Option(min=WIDTHS_MM[0], max=WIDTHS_MM[1], help="How wide a photo's scene is.")
]
ClassMap = Annotated[
    list[str] | None, typer.Option("--map", help="THEIRS=OURS, such as 5=armyworm or '*=unsure'.")
]
Incomplete = Annotated[
    bool, typer.Option("--incomplete", help="Many moths have no box: ignore unboxed things.")
]
Epochs = Annotated[int | None, typer.Option(min=1, help="In all; stages shrink to fit.")]
Pretrained = Annotated[bool, typer.Option(help="Start from public weights.")]
_FAULTS_SHOWN = 10


def _read(
    root: Path,
    width_mm: float,
    pairs: list[str] | None,
    incomplete: bool = False,
    leave_out: str | None = None,
) -> LabelledSet:
    from trapnet.data.cutouts import with_unboxed_unsure

    if leave_out:
        data = leaving_out(read_traps(root, width_mm, pairs or ()), leave_out.split(","))
    else:
        data = read_set(root, width_mm, pairs or ())
    for fault in data.faults[:_FAULTS_SHOWN]:
        warn(fault)
    if len(data.faults) > _FAULTS_SHOWN:
        warn(f"{len(data.faults) - _FAULTS_SHOWN} more faults; `trapnet inspect` lists them all.")
    for photos in (data.train, data.tune, data.val) if incomplete else ():
        photos[:] = map(with_unboxed_unsure, photos)
    return data


def _needs_torch() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "timm", "onnx", "matplotlib"))):
        raise TrapError(
            "this needs the training libraries; in the checkout, pip install '.[train]'"
        )


def _show_report(report: dict[str, Any]) -> None:
    from trapnet import reports

    show(table(reports.COLUMNS, reports.rows_of(report)))
    if lacking := report["without_a_name"]:
        names = ", ".join(map(display_name, lacking))
        print(plain(f"The model has no name for {names}."))
    taken = report["non_moths_taken"]
    print(f"{report['photos']} photos. Boxed non-moths taken: {taken['hits']} of {taken['of']}.")
    if "before" in report:
        print("\nAny moth, on the held-out photos, before and after this training:")
        show(table(("Model", *reports.COLUMNS[1:]), reports.before_and_after(report)))
        if not reports.is_better(report):
            print("On these photos it is not clearly better than the model that it began from.")


def _duration(seconds: float) -> str:
    if seconds < 60:
        return "less than a minute"
    minutes = round(seconds / 60)
    for size, unit in ((1440, "days"), (60, "hours"), (1, "minutes")):
        if minutes >= 2 * size:
            return f"about {minutes / size:.0f} {unit}"
    return "about a minute"


@app.command()
def inspect(
    data: Data,
    width_mm: WidthMm = DEFAULT_WIDTH_MM,
    pairs: ClassMap = None,
    sheet: Annotated[Path, typer.Option(help="The contact sheet.")] = Path("contact-sheet.jpg"),
) -> None:
    """Show a set's counts, sizes and faults, and save a contact sheet."""
    from trapnet import inspection

    found = _read(data, width_mm, pairs)
    for fault in found.faults[_FAULTS_SHOWN:]:
        warn(fault)
    sizes = sorted({photo.size for photo in found.train + found.tune + found.val})
    print(f"Photos: {len(found.train)} train, {len(found.tune)} tune, {len(found.val)} val.")
    print(f"Sizes: {', '.join(f'{w}x{h}' for w, h in sizes[:6])}{', ...' * (len(sizes) > 6)}")
    show(table(inspection.COLUMNS, inspection.class_rows(found), left=2))
    inspection.save_contact_sheet(found, sheet)
    print(plain(f"Contact sheet: {sheet}"))


@app.command()
def train(
    data: Data,
    recipe: Annotated[
        str | None, typer.Option(help="A name or a YAML file. Default: fine-tune.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Default: runs/<recipe>.")] = None,
    width_mm: WidthMm = DEFAULT_WIDTH_MM,
    pairs: ClassMap = None,
    incomplete: Incomplete = False,
    epochs: Epochs = None,
    narrow: Annotated[float, typer.Option(min=0.05, max=1, help="A share of the width.")] = 1,
    weights: Annotated[
        Path | None, typer.Option(exists=True, help="A backbone's file, or a bundle.")
    ] = None,
    pretrained: Pretrained = True,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last save.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    checked: Annotated[
        list[str] | None,
        typer.Option(help="PHOTO=COUNT, three or more times. Then DATA needs no labels."),
    ] = None,
) -> None:
    """Train a detector, and end with a bundle, its card and its curves."""
    _needs_torch()
    from trapnet.data.samples import Samples
    from trapnet.training import RANK, Training

    chosen = load_recipe(recipe or ("own-tray" if checked else "fine-tune"))
    chosen = chosen.but(network={"narrow": narrow}) if narrow < 1 else chosen
    chosen = chosen.lasting(epochs) if epochs else chosen
    start: Any = open_bundle(weights) if weights and weights.is_dir() else weights or pretrained
    if chosen.name in ("fine-tune", "own-tray") and not weights:
        start = open_bundle()
    out = out or Path("runs") / chosen.name
    if checked:
        _train_unlabelled(data, checked, width_mm, chosen, out, start, resume, seed)
        return
    found = _read(data, width_mm, pairs, incomplete)
    if not any(photo.moths.any() for photo in found.train):
        raise TrapError(f"{data}: the training photos have no boxed moths; see `trapnet inspect`")
    samples = Samples(found.train, chosen, data)
    training = Training(samples, out, start, resume=resume, seed=seed)
    _run_training(training, len(found.val))
    if RANK == 0:
        began_from = start if isinstance(start, Bundle) else None
        _bundle(out, found, out / "bundle", incomplete, began_from)


def _train_unlabelled(
    data: Path,
    pairs: list[str],
    width_mm: float,
    recipe: Recipe,
    out: Path,
    start: Any,
    resume: bool,
    seed: int,
) -> None:
    from trapnet import unlabelled
    from trapnet.data.samples import Samples
    from trapnet.reports import percent
    from trapnet.training import RANK, Training

    if not isinstance(start, Bundle) or not start.manifest.identifier or recipe.finds != "moths":
        raise UsageError("--checked goes on from a bundle like the shipped one; leave out --recipe")
    counts = unlabelled.checked_counts(data, pairs)
    others = [path for path in photos_in(data) if path not in counts]
    photos = unlabelled.model_labelled(start, others, width_mm)
    training = Training(Samples(photos, recipe, data), out, start, resume=resume, seed=seed)
    _run_training(training, len(counts))
    if RANK == 0:
        bundle, (before, after) = unlabelled.make_bundle(out, photos, counts, start)
        print(f"Count error on the checked photos: {percent(before)} before, {percent(after)} now.")
        if (after or 0) >= (before or 0):
            print("On these photos it is no better than the model that it began from.")
        print(plain(f"{bundle.id} is in {bundle.folder}. Send it from the office, with a trial."))


def _run_training(training: "Training", held_out: int) -> None:
    from trapnet.stopping import StoppedError
    from trapnet.training import RANK, SAVE_SECONDS

    def say(text: str) -> None:
        if RANK == 0:
            print(plain(text), flush=True)

    recipe, photos = training.recipe, len(training.samples.photos)
    epochs = sum(stage.epochs for stage in recipe.stages)
    if len(training.losses) < epochs:
        pictures = recipe.pictures.in_an_epoch(photos)
        say(f"Photos: {photos} to learn from, and {held_out} held out to score on.")
        say(f"Epochs: {epochs}, of {pictures} pictures each.")
        seconds = training.measure_seconds_left()
        say(f"Training will take {_duration(seconds)}. Ctrl-C stops it, and saves.")
    try:
        for loss in training.epochs(SAVE_SECONDS):
            say(f"Epoch {len(training.losses)} of {epochs}: loss {loss:.3f}")
    except StoppedError as error:
        advice = "Add --resume to go on, or make a bundle of it with `trapnet export`."
        raise StoppedError(f"{error} {advice}") from error
    say("Making the bundle, and scoring it.")


@app.command()
def export(
    run_folder: Annotated[
        Path, typer.Argument(metavar="RUN", help="The folder of a training run.")
    ],
    data: Data,
    out: Annotated[Path | None, typer.Option(help="Default: RUN/bundle.")] = None,
    width_mm: WidthMm = DEFAULT_WIDTH_MM,
    pairs: ClassMap = None,
    incomplete: Incomplete = False,
) -> None:
    """Make a bundle of a run as it stands, even an unfinished one."""
    _needs_torch()
    found = _read(data, width_mm, pairs, incomplete)
    _bundle(run_folder, found, out or run_folder / "bundle", incomplete)


def _bundle(
    run_folder: Path, data: LabelledSet, folder: Path, incomplete: bool, start: Bundle | None = None
) -> None:
    from trapnet.bundling import make_bundle

    bundle, report = make_bundle(run_folder, data, folder, incomplete, start)
    if report:
        _show_report(report)
    print(plain(f"{bundle.id} is ready: trapctl model install {folder}"))


@app.command()
def evaluate(
    data: Data,
    model: Annotated[Path | None, typer.Option(help="A bundle. Default: the shipped one.")] = None,
    out: Annotated[Path | None, typer.Option(help="Save the report and its plots here.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every photo, not only val.")] = False,
    width_mm: WidthMm = DEFAULT_WIDTH_MM,
    pairs: ClassMap = None,
    incomplete: Incomplete = False,
    as_json: AsJson = False,
) -> None:
    """Score a bundle: AP, precision, recall, F1 and count error for each species."""
    if out:
        _needs_torch()
    from trapnet.evaluation import scored

    found = _read(data, width_mm, pairs, incomplete)
    photos = found.val + (found.train + found.tune if everything else [])
    if not photos:
        raise TrapError(f"{data}: too few photos to hold any out; add --all")
    report = scored(open_bundle(model), photos, out)
    print_json(report) if as_json else _show_report(report)


@app.command()
def compare(
    data: Data,
    recipes: Annotated[
        list[str] | None, typer.Option("--recipe", help="Default: the five, and corn-resnet.")
    ] = None,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="Also train without each paper's added parts.")
    ] = False,
    each_part: Annotated[
        bool, typer.Option("--each-part", help="An ablation of the parts one by one, too.")
    ] = False,
    leave_out: Annotated[
        str | None,
        typer.Option(
            help="DATA has a folder for each trap: score on these (a,b), and learn the rest."
        ),
    ] = None,
    out: Path = Path("runs/comparison"),
    pictures: Annotated[int, typer.Option(min=16, help="Each system's budget.")] = 30_000,
    side: Annotated[int, typer.Option(min=64, max=1024, help="Of a training picture.")] = 224,
    px_per_mm: Annotated[float, typer.Option(min=0.2, max=10)] = 3.6,
    narrow: Annotated[
        list[float] | None,
        typer.Option(
            min=0.05, max=1, help="Share of the full width, once or for each system. Default: 0.25."
        ),
    ] = None,
    pretrained: Annotated[
        bool, typer.Option("--pretrained", help="Start from ImageNet weights, where there are any.")
    ] = False,
    seeds: Annotated[int, typer.Option(min=1)] = 1,
    species: Annotated[
        bool, typer.Option("--species", help="Name moths, not only find them.")
    ] = False,
    width_mm: WidthMm = DEFAULT_WIDTH_MM,
    pairs: ClassMap = None,
    incomplete: Incomplete = False,
) -> None:
    """Train systems on an equal budget, and write their tables and a plot."""
    _needs_torch()
    from trapnet import comparison
    from trapnet.claims import CLAIMS

    systems = [load_recipe(name) for name in recipes or CLAIMS]
    if side % 32:
        raise UsageError("--side must be a multiple of 32")
    widths = narrow or [0.25]
    if len(widths) == 1:
        widths = widths * len(systems)
    if len(widths) != len(systems):
        raise UsageError(f"give --narrow once, or once for each of the {len(systems)} systems")
    found = _read(data, width_mm, pairs, incomplete, leave_out)
    if not any(photo.moths.any() for photo in found.val):
        raise UsageError("compare needs held-out photos with boxed moths")
    finds = "species" if species else "moths"
    budget = comparison.Budget(pictures, side, px_per_mm, finds, pretrained)
    results = comparison.Comparison(found, budget, out)
    for seed in range(seeds):
        for system, width in zip(systems, widths, strict=True):
            claims = CLAIMS.get(system.name, ())
            narrowed = system.but(network={"narrow": width})
            results.add(narrowed, claims if each_part else claims[: int(ablation)], seed)
        results.save()
    print(budget)
    show(table(comparison.COLUMNS, results.rows(), left=3))
    if results.gains:
        show(table(comparison.CLAIM_COLUMNS, results.claim_rows(), left=3))


@app.command()
def leave_one_out(
    sets: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="A labelled folder for each trap.")
    ],
    recipe: Annotated[str, typer.Option(help="A name or a YAML file.")] = "corn-resnet",
    together: Annotated[
        list[str] | None, typer.Option(help="Traps to leave out together, such as a,b. Repeat it.")
    ] = None,
    pheromone: Annotated[str, typer.Option(help="Traps that get a mean of their own: a,b.")] = "",
    out: Annotated[Path | None, typer.Option(help="Default: runs/<recipe>.")] = None,
    width_mm: WidthMm = DEFAULT_WIDTH_MM,
    epochs: Epochs = None,
    pretrained: Pretrained = True,
) -> None:
    """Score a recipe on each kind of trap, with a model that has learned from the others only."""
    _needs_torch()
    from trapnet import leave_one_out as scoring
    from trapnet.traps import Traps

    chosen = load_recipe(recipe).lasting(epochs) if epochs else load_recipe(recipe)
    out = out or Path("runs") / chosen.name
    found = read_traps(sets, width_mm)
    folds, baited = folds_of(found, together or ()), traps_named(found, pheromone)
    report = scoring.leave_one_out(Traps(found, folds, sets, chosen, out, pretrained))
    write_whole(out / "report.json", f"{json.dumps(report, indent=2)}\n".encode())
    show(table(scoring.COLUMNS, scoring.rows_of(report, baited)))
    print(plain(f"Every figure is in {out / 'report.json'}"))


def main() -> None:
    run(app)
