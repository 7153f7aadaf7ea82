"""A run's curves, and a report's plots."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from trapd.files import replacing, write_whole
from trapd.species import colour_of, display_name
from trapnet.reports import ANY_MOTH, percent
from trapnet.scoring import Curve


def save_report(report: Mapping[str, Any], curves: Mapping[str, Curve], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "report.json", f"{json.dumps(report, indent=2)}\n".encode())
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    for key, figures in report["species"].items():
        if figures["moths"]:
            points = curves[key]
            label = f"{display_name(key)}: AP {percent(figures['ap'])}, n = {figures['moths']}"
            colour = "black" if key == ANY_MOTH else colour_of(key)
            axes.plot(points.recall, points.precision, color=colour, label=label)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.legend(loc="lower left")
    save_png(figure, folder / "precision-recall.png")
    save_png(_confusion(report["confusion"]), folder / "confusion.png")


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
    save_png(figure, path)


def save_png(figure: Figure, path: Path) -> None:
    with replacing(path) as part:
        figure.savefig(part, format="png", dpi=130)
