"""Writes a photo and its boxes into a Pascal VOC set."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from trapd.files import copy_whole, write_whole


def write_voc(
    root: Path,
    name: str,
    photo: Path,
    size: tuple[int, int],
    width_mm: float,
    rows: Iterable[tuple[Sequence[float], str, bool]],
) -> None:
    """A row is a box, its label, and whether it is difficult. `width_mm` is our own element."""
    copy_whole(photo, root / "JPEGImages" / f"{name}{photo.suffix}")
    tree = ElementTree.Element("annotation")
    _fill(tree, filename=f"{name}{photo.suffix}")
    extent = ElementTree.SubElement(tree, "size")
    _fill(extent, width=size[0], height=size[1], depth=3, width_mm=width_mm)
    for box, label, difficult in rows:
        entry = ElementTree.SubElement(tree, "object")
        _fill(entry, name=label, difficult=int(difficult))
        x1, y1, x2, y2 = (round(float(value)) for value in box)
        _fill(ElementTree.SubElement(entry, "bndbox"), xmin=x1, ymin=y1, xmax=x2, ymax=y2)
    ElementTree.indent(tree)
    write_whole(root / "Annotations" / f"{name}.xml", ElementTree.tostring(tree, "utf-8"))


def _fill(parent: ElementTree.Element, **values: object) -> None:
    for tag, value in values.items():
        ElementTree.SubElement(parent, tag).text = str(value)
