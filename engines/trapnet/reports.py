"""Scores as tables, plots and a model card."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from trapd.species import colour_of, display_name
from trapd.vision.bundle import Bundle
from trapnet.evaluation import ANY_MOTH, Trial, curve_of

COLUMNS = ("Species", "Moths", "AP", "Precision", "Recall", "F1", "Count error", "Bias")


def percent(value: Any, signed: bool = False) -> str:
    if isinstance(value, dict) and value["of"]:
        low, high = value["interval"]
        return f"{100 * value['value']:.0f} % ({100 * low:.0f}-{100 * high:.0f})"
    return "-" if value is None or isinstance(value, dict) else f"{100 * value:{'+' * signed}.1f} %"


def rows_of(report: Mapping[str, Any]) -> list[list[Any]]:
    return [
        [
            *(display_name(key), f["moths"], *map(percent, (f["ap"], f["precision"], f["recall"]))),
            *(f["f1"], percent(f["count_error"]), percent(f["count_bias"], signed=True)),
        ]
        for key, f in report["species"].items()
    ]


def markdown(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "".join(
        f"| {' | '.join('-' if c is None else str(c) for c in line)} |\n" for line in lines
    )


def save_report(report: Mapping[str, Any], trials: Sequence[Trial], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.json").write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    species = [key for key in report["species"] if key != ANY_MOTH]
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    for key, figures in report["species"].items():
        if figures["moths"]:
            points = curve_of(trials, key, species)
            label = f"{display_name(key)}: AP {percent(figures['ap'])}, n = {figures['moths']}"
            colour = "black" if key == ANY_MOTH else colour_of(key)
            axes.plot(points.recall, points.precision, color=colour, label=label)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.legend(loc="lower left")
    figure.savefig(folder / "precision-recall.png", dpi=130)
    _confusion(report["confusion"]).savefig(folder / "confusion.png", dpi=130)


def _confusion(confusion: Mapping[str, Mapping[str, int]]) -> Figure:
    given = [*list(confusion)[:-1], "missed"]
    cells = [[row.get(key, 0) for key in given] for row in confusion.values()]
    figure = Figure((2.5 + 0.6 * len(given), 2 + 0.55 * len(given)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(
        [[n / (sum(row) or 1) for n in row] for row in cells], cmap="Blues", vmin=0, vmax=1.8
    )
    for y, row in enumerate(cells):
        for x, n in enumerate(row):
            axes.text(x, y, str(n), ha="center", va="center")
    axes.set_xticks(range(len(given)), map(display_name, given), rotation=40, ha="right")
    axes.set_yticks(range(len(cells)), map(display_name, confusion))
    axes.set(xlabel="Counted as", ylabel="Truly")
    return figure


def save_losses(losses: Sequence[float], path: Path) -> None:
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(range(1, len(losses) + 1), losses, marker=".")
    axes.set(xlabel="Epoch", ylabel="Training loss")
    figure.savefig(path, dpi=130)


def card(bundle: Bundle, report: Mapping[str, Any] | None) -> str:
    manifest = bundle.manifest
    spec = manifest.detector
    scale = f"{spec.px_per_mm:g} px/mm" if spec.px_per_mm else "the whole photo fitted in"
    lines = [
        f"# {bundle.id}\n",
        f"The detector sees {spec.input_size[0]}x{spec.input_size[1]} pixels, with {scale}. "
        f"It finds: {', '.join(map(display_name, spec.classes))}."
        + " The identifier names each moth."
        * bool(manifest.identifier),
        "\n## Learned from\n",
        *(f"- {source}" for source in manifest.learned_from),
        "\n## Accuracy\n",
    ]
    if report is None:
        return "\n".join([*lines, "Not measured: the set is too small to hold photos out.\n"])
    method = (
        f"On {report['photos']} photos that took no part in training or in choosing the threshold, "
        "at IoU 0.5, with 95 % intervals. A moth that has no box counts against precision.\n"
    )
    return "\n".join([*lines, method, markdown(COLUMNS, rows_of(report))])
