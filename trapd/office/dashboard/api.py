"""The read-only JSON API, and the OpenAPI file that describes it."""

from datetime import date
from itertools import islice
from typing import Any

from flask import Blueprint, Response, abort, request, url_for
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json
from werkzeug.exceptions import HTTPException

from trapd.errors import UsageError
from trapd.office.dashboard.access import API_PAGES
from trapd.office.dashboard.context import fleet, known_traps, today
from trapd.office.reports.tables import TABLES, Column, Query, Table
from trapd.office.store.sites import known_area
from trapd.office.store.traps import KnownTrap

pages = Blueprint(API_PAGES, __name__, url_prefix="/api/v1")
_DAYS: dict[str, Any] = {"ge": Query.since, "le": Query.until}


class Parameters(BaseModel):
    """A misspelt one is refused, or it would give more rows than were meant."""

    model_config = ConfigDict(extra="forbid")
    trap: str | None = Field(None, description="Only this trap, or its site.")
    area: str | None = Field(None, description="Only the traps of this area.")
    since: date = Field(Query.since, description="For catches and alerts: the first day.", **_DAYS)
    until: date = Field(Query.until, description="For catches and alerts: the last day.", **_DAYS)
    day: date | None = Field(None, description="For rates and seasons. Default: today.", **_DAYS)
    limit: int = Field(1000, ge=1, le=10_000, description="The most rows on a page.")
    page: str = Field("0:", pattern=r"^[0-9]{1,7}:", description="As `next` gives it.")


@pages.get("/<name>")
def rows(name: str) -> Response:
    """A page begins at a row of a trap, so new rows of other traps do not move it."""
    table = TABLES.get(name) or abort(404, f"There is no table {name[:40]}.")
    try:
        asked = Parameters.model_validate(request.args.to_dict())
    except ValidationError as error:
        first = error.errors()[0]
        abort(400, f"{str(first['loc'][0])[:40]}: {first['msg']}")
    query = Query(fleet(), _traps(asked, table), asked.day or today(), asked.since, asked.until)
    skip, _, from_trap = asked.page.partition(":")
    found = list(islice(table.rows(query, from_trap), int(skip), int(skip) + asked.limit + 1))
    following = None
    if len(found) > asked.limit:
        trap, _row = found.pop()
        given = sum(own == trap for own, _ in found) + (int(skip) if trap == from_trap else 0)
        arguments: dict[str, Any] = request.args.to_dict() | {"page": f"{given}:{trap}"}
        following = url_for(".rows", name=name, **arguments)
    answer = {name: [row for _, row in found], "next": following}
    return Response(to_json(answer), mimetype="application/json")


@pages.get("/openapi.json")
def openapi() -> Any:
    parameters = [
        {"name": name, "in": "query", "description": schema["description"], "schema": schema}
        for name, schema in Parameters.model_json_schema()["properties"].items()
    ]
    return {
        "openapi": "3.1.0",
        "info": {"title": "trapd office", "version": "1"},
        "servers": [{"url": pages.url_prefix}],
        "security": [{"token": []}],
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "paths": {
            f"/{name}": {"get": _operation(name, table), "parameters": parameters}
            for name, table in TABLES.items()
        },
    }


@pages.errorhandler(HTTPException)
def _refuse(error: HTTPException) -> Any:
    headers = {"WWW-Authenticate": "Bearer"} if error.code == 401 else {}
    return {"problem": error.description}, error.code, headers


def _traps(asked: Parameters, table: Table) -> list[KnownTrap]:
    known = known_traps()
    traps = list(known.values())
    if asked.trap is not None:
        own = known.get(asked.trap) or abort(404, f"There is no trap {asked.trap[:64]}.")
        traps = [t for t in traps if t.site == own.site] if table.by_site and own.site else [own]
    if asked.area is not None:
        try:
            with fleet().engine.connect() as connection:
                area = known_area(connection, asked.area)
        except UsageError as error:
            abort(404, str(error))
        traps = [trap for trap in traps if trap.area == area]
    return traps


def _operation(name: str, table: Table) -> dict[str, Any]:
    row = _object({column.key: _schema(column) for column in table.columns})
    following = {"type": ["string", "null"], "description": "The path of the next page."}
    page = _object({name: {"type": "array", "items": row}, "next": following})
    problem = _object({"problem": {"type": "string"}})
    return {
        "operationId": name,
        "summary": table.about,
        "responses": {
            status: {"description": about, "content": {"application/json": {"schema": schema}}}
            for status, about, schema in (
                ("200", "A page of rows.", page),
                ("4XX", "A wrong parameter or token.", problem),
            )
        },
    }


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _schema(column: Column) -> dict[str, Any]:
    if column.kind in ("date", "date-time"):
        return {"type": ["string", "null"], "format": column.kind}
    return {"type": [column.kind, "null"]}
