"""Latitudes and longitudes as people type them."""

import re
from collections.abc import Mapping, Sequence

from trapd.analysis.places import Place
from trapd.office.sheets.cells import spelled

_HEADED_SOUTH_OR_WEST = re.compile(r"(?<![a-z])(s|w|south|west)(?![a-z])|南纬|西经")
_SOUTH_OR_WEST, _NORTH_OR_EAST = re.compile("[sw南西]"), re.compile("[ne北东]")
_NUMBER = r"(\d{1,3}(?:[.,]\d+)?)"
_DEGREES = re.compile(
    rf"[+-]?{_NUMBER}(?:[°度d: ]+{_NUMBER}(?:['′分: ]+{_NUMBER})?)?[°度'′分\"秒 ]*"
)


def place_in(
    header: Sequence[str], cells: Sequence[str], roles: Mapping[str, list[int]]
) -> Place | None:
    """A header such as `Longitude (°W)` gives the sign of the cells that have no letter."""

    def read(role: str, most: int) -> float | None:
        texts = []
        for n in roles.get(role, ()):
            headed = _HEADED_SOUTH_OR_WEST.search(spelled(header[n]))
            unlettered = not _NORTH_OR_EAST.search(spelled(cells[n]))
            texts.append(f"{cells[n]} w" if headed and unlettered else cells[n])
        return degrees(tuple(texts), most)

    north, east = read("latitude", 90), read("longitude", 180)
    return (north, east) if north is not None and east is not None and (north or east) else None


def degrees(texts: Sequence[str], most: int) -> float | None:
    """From the first cell that has them. A hemisphere's letter in any cell gives the sign."""
    cells = [spelled(text[:40]) for text in texts]
    for cell in cells:
        if found := _DEGREES.fullmatch(cell.strip("'nsew北南东西纬经 ")):
            parts = [float(part.replace(",", ".")) for part in found.groups("0")]
            value = parts[0] + parts[1] / 60 + parts[2] / 3600
            letters = "".join(c for c in cells if re.search(r"\d", c))
            negative = _SOUTH_OR_WEST.search(letters) or (
                "-" in cell and not _NORTH_OR_EAST.search(cell)
            )
            return round(-value if negative else value, 6) if value <= most else None
    return None
