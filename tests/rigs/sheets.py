"""Imports a table that is written as text, and reads back what was stored."""

from datetime import timedelta

from sqlalchemy import text

from rigs.fleet import FIRST
from trapd.office.sheets.imports import add_import
from trapd.office.sheets.meanings import Meaning
from trapd.office.store.traps import all_traps

NOW = FIRST + timedelta(30)


def add(fleet, table, accepted=None, **said):
    data = table.encode() if isinstance(table, str) else table
    return add_import(fleet, "f", data, "me", NOW, Meaning(**said), accepted)


def catches(fleet, columns="trap, CAST(date AS TEXT), species, count, nights"):
    return sorted(map(tuple, fleet.rows(text(f"SELECT {columns} FROM catches"))))


def problems(report):
    return {problem.line.number: problem.text for problem in report.plan.problems}


def traps(fleet):
    with fleet.engine.connect() as connection:
        return all_traps(connection)
