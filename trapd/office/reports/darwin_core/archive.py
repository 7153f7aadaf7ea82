"""Writes the archive: a zip of two tables, their description, and the data set's."""

import io
import re
import uuid
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

from trapd.errors import TrapError
from trapd.files import move_into_place
from trapd.office.reports.darwin_core import terms
from trapd.office.reports.darwin_core.licences import Licence
from trapd.office.reports.darwin_core.taxa import Taxa
from trapd.office.store.traps import KnownTrap
from trapd.records import EARLIEST_DATE, IMPORTED, Reading

_DWC = "http://rs.tdwg.org/dwc/terms/"
_NOT_DWC = {"license": "http://purl.org/dc/terms/license"}
_TABLE = """\
  <{element} rowType="{dwc}{kind}" encoding="UTF-8" ignoreHeaderLines="1"
      fieldsTerminatedBy="\\t" linesTerminatedBy="\\n" fieldsEnclosedBy="">
    <files><location>{file}</location></files>
    <{key} index="0"/>
{fields}  </{element}>
"""
_META = """\
<?xml version="1.0" encoding="UTF-8"?>
<archive xmlns="http://rs.tdwg.org/dwc/text/" metadata="eml.xml">
{tables}</archive>
"""
_EML = """\
<?xml version="1.0" encoding="UTF-8"?>
<eml:eml xmlns:eml="eml://ecoinformatics.org/eml-2.1.1" packageId="{id}" system="trapd">
  <dataset>
    <title>{title}, {first} to {last}</title>
    <creator><organizationName>{publisher}</organizationName></creator>
    <language>en</language>
    <abstract><para>Moths caught in traps. An event is one catch. A species that was looked for
      and not caught is recorded as absent. Periods with no data are left out.</para></abstract>
    <intellectualRights><para>These data are published under
      <ulink url="{licence.url}"><citetitle>{licence.title}</citetitle></ulink>.
    </para></intellectualRights>
    <coverage><temporalCoverage><rangeOfDates>
      <beginDate><calendarDate>{first}</calendarDate></beginDate>
      <endDate><calendarDate>{last}</calendarDate></endDate>
    </rangeOfDates></temporalCoverage></coverage>
    <contact><organizationName>{publisher}</organizationName></contact>
  </dataset>
</eml:eml>
"""


def write_archive(
    readings: Iterable[Reading],
    traps: Mapping[str, KnownTrap],
    taxa: Taxa,
    path: Path,
    licence: Licence,
    blur_km: float | None = None,
    publisher: str | None = None,
) -> int:
    """Returns the number of events. `readings` come trap by trap, and only one's ids are held."""
    trap: KnownTrap | None = None
    used: Counter[str] = Counter()
    days: set[date] = set()
    written, simulated = 0, False
    with TemporaryDirectory(dir=path.parent) as name:
        folder = Path(name)
        with (
            _table(folder / "event.txt", terms.EVENT) as events,
            _table(folder / "occurrence.txt", terms.OCCURRENCE) as occurrences,
        ):
            for reading in filter(_is_dated, readings):
                if trap is None or trap.id != reading.trap:
                    trap = traps.get(reading.trap) or KnownTrap(reading.trap)
                    shared = terms.location(trap, blur_km) | {"license": licence.url}
                    used.clear()
                found = list(terms.occurrences(reading, partial(taxa.name_of, trap, reading)))
                if not found:
                    continue
                event = terms.event(reading) | shared
                # Two files may each give some species of one check.
                if not used[event["eventID"]]:
                    used[event["eventID"]] = 1
                    events.write(_line(map(event.get, terms.EVENT)))
                    written += 1
                for one in found:
                    one["occurrenceID"] = _unique(one["occurrenceID"], used)
                    occurrences.write(_line(map(one.get, terms.OCCURRENCE)))
                days |= {date.fromisoformat(t[:10]) for t in event["eventDate"].split("/")}
                simulated = simulated or reading.simulated
        if not written:
            raise TrapError("there are no readings with data to export")
        with zipfile.ZipFile(folder / "archive.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("meta.xml", _meta())
            archive.writestr("eml.xml", _eml(days, simulated, publisher, licence))
            for table in ("event.txt", "occurrence.txt"):
                archive.write(folder / table, table)
        move_into_place(folder / "archive.zip", path)
    return written


def _unique(name: str, used: Counter[str]) -> str:
    used[name] += 1
    return name if used[name] == 1 else f"{name}:{used[name]}"


def _is_dated(reading: Reading) -> bool:
    return IMPORTED in reading.flags or reading.end >= EARLIEST_DATE


def _table(path: Path, columns: Sequence[str]) -> io.TextIOWrapper:
    file = path.open("w", encoding="utf-8", newline="")
    file.write(_line(columns))
    return file


def _line(values: Iterable[object]) -> str:
    return (
        "\t".join(_text(v) if isinstance(v, str) else "" if v is None else str(v) for v in values)
        + "\n"
    )


def _text(text: str) -> str:
    """On one line, and nothing that a spreadsheet would run."""
    text = text if text.isprintable() else re.sub(r"[\s\0-\x1f\x7f-\x9f]+", " ", text).strip()
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _meta() -> str:
    tables = ""
    for element, key, kind, columns in [
        ("core", "id", "Event", terms.EVENT),
        ("extension", "coreid", "Occurrence", terms.OCCURRENCE),
    ]:
        addresses = [_NOT_DWC.get(term, _DWC + term) for term in columns]
        fields = "".join(f'    <field index="{n}" term="{a}"/>\n' for n, a in enumerate(addresses))
        file = f"{kind.lower()}.txt"
        tables += _TABLE.format(
            element=element, key=key, kind=kind, dwc=_DWC, file=file, fields=fields
        )
    return _META.format(tables=tables)


def _eml(days: set[date], simulated: bool, publisher: str | None, licence: Licence) -> str:
    return _EML.format(
        id=uuid.uuid4(),
        title="SIMULATED moth trap catches" if simulated else "Moth trap catches",
        licence=licence,
        first=min(days),
        last=max(days),
        publisher=escape(_text(publisher or "Not stated")),
    )
