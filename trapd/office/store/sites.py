"""A site has one trap or several, and lies in an area, such as a township."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.store.tables import sites, traps
from trapd.office.store.traps import KnownTrap
from trapd.storage.inserts import upsert


class Site(NamedTuple):
    name: str
    area: str | None
    traps: list[KnownTrap]


def sites_of(known: Iterable[KnownTrap]) -> list[Site]:
    """By name. A trap that names no site is one by itself."""
    grouped: dict[tuple[str, str], list[KnownTrap]] = defaultdict(list)
    for trap in known:
        grouped[(trap.site, "") if trap.site else (trap.title, trap.id)].append(trap)
    found = [Site(name, own[0].area, own) for (name, _), own in grouped.items()]
    return sorted(found, key=lambda site: site.name.casefold())


def area_names(connection: Connection) -> list[str]:
    query = select(sites.c.area).where(sites.c.name.in_(select(traps.c.site))).distinct()
    return sorted(area for area in connection.scalars(query) if area)


def known_area(connection: Connection, typed: str) -> str:
    """As it is stored. Raises UsageError."""
    for area in area_names(connection):
        if area.casefold() == typed.strip().casefold():
            return area
    raise UsageError(Notice("area_unknown", area=typed[:80]))


def add_sites(connection: Connection, areas: Mapping[str, str | None]) -> dict[str, str]:
    """By each new site, its area. One that is known keeps its own.

    Returns each name as it is stored, since letter case makes no second site.
    """
    known = {row.name.casefold(): row.name for row in connection.execute(select(sites))}
    known_areas = {area.casefold(): area for area in area_names(connection)}
    rows = []
    for name, area in areas.items():
        if name.casefold() not in known:
            known[name.casefold()] = name
            spelling = area and known_areas.setdefault(area.casefold(), area)
            rows.append({"name": name, "area": spelling})
    upsert(connection, sites, rows)
    return {name: known[name.casefold()] for name in areas}


def set_area(connection: Connection, site: str, area: str | None) -> None:
    """For all the site's traps."""
    known = {name.casefold(): name for name in area_names(connection)}
    upsert(connection, sites, [{"name": site, "area": area and known.get(area.casefold(), area)}])
