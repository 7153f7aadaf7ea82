import re
import sqlite3
from contextlib import closing, nullcontext

import pytest
from sqlalchemy import text

from rigs.fleet import catch
from rigs.postgres import postgres
from rigs.site import REPOSITORY
from trapd.mqtt.payloads import reading_from
from trapd.office.store.batch import Batch
from trapd.office.store.database import Fleet, fleet_engine

PAGE = (REPOSITORY / "docs/data.md").read_text("utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def fill(fleet):
    catches = [
        catch("north", 1, 4),
        catch("north", 1, 7, revision=2),
        catch("north", 2, 12, bounds={"armyworm": [9, 15]}, flags=["uncertain"]),
        catch("north", 3, counts=None, flags=["gap"]),
        catch("south", 1, 2),
        catch("south", 2, 30, bounds={"armyworm": [0, 30]}, flags=["baseline_unknown"]),
    ]
    fleet.save(Batch(readings=[reading_from(payload) for payload in catches]))


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_queries_give_what_the_page_says(tmp_path, kind):
    server = postgres() if kind == "postgresql" else nullcontext(str(tmp_path / "fleet.sqlite"))
    with server as location, fleet_engine(location, must_exist=False) as engine:
        fill(fleet := Fleet(engine))
        totals, latest, busy = (list(map(tuple, fleet.rows(text(q)))) for q in examples("sql"))
    assert [row for row in totals if row[1] == "armyworm"] == [
        ("north", "armyworm", 19, 16, 22, 4),
        ("south", "armyworm", 32, 2, 32, 4),
    ]
    assert [(trap, str(day), *rest) for trap, day, *rest in latest] == [
        ("north", "2026-06-07", None, "gap"),
        ("south", "2026-06-05", 15, "baseline_unknown"),
    ]
    assert [(trap, str(day), *rest) for trap, day, *rest in busy] == [
        ("north", "2026-06-05", "armyworm", 6)
    ]


def test_the_queries_run_on_a_trap_too(bench):
    bench.catch(1)
    bench.catch(12)
    with closing(sqlite3.connect(bench.trap.store.path)) as database:
        totals, latest, busy = (database.execute(query).fetchall() for query in examples("sql"))
    assert (totals[0][1:3], latest[0][2], busy[0][2:]) == (("armyworm", 13), 6, ("armyworm", 6))


def test_the_pandas_example_keeps_no_data_apart_from_zero(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with fleet_engine("fleet.sqlite", must_exist=False) as engine:
        fill(Fleet(engine))
    (example,), names = examples("python"), {}
    exec(example, names)
    north = names["rates"].loc["north"]
    assert north["armyworm"].tolist()[:2] == [3.5, 6]
    assert north["bollworm"].isna().tolist() == [False, False, True]
