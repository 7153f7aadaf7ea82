"""Hand counts go in as people wrote them, once, and can be taken back."""

import io
import json
from contextlib import nullcontext
from datetime import date

import pytest
from openpyxl import Workbook

from rigs.fleet import catch
from rigs.postgres import postgres
from rigs.sheets import NOW, add, catches, problems, traps
from trapd.errors import UsageError
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.reports.bulletin.week import week_of
from trapd.office.sheets.catches import Accepted
from trapd.office.sheets.imports import list_imports, take_back
from trapd.office.sheets.meanings import Meaning
from trapd.office.sheets.preview import CountFile, preview
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.store.traps import KnownTrap
from trapd.tasks.publishing.weekly_report import weekly_report

WIDE = "trap,date,corn_borer,armyworm\nA,2024-06-13,3,0\nA,2024-06-20,14,\n"
CATCHES = [
    ("A", "2024-06-13", "armyworm", 0, 7),
    ("A", "2024-06-13", "corn_borer", 3, 7),
    ("A", "2024-06-20", "corn_borer", 14, 7),
]


@pytest.fixture
def fleet():
    return Fleet()


def merged_cells():
    book, file = Workbook(), io.BytesIO()
    for row in (
        ["站点", "日期", "玉米螟", None, None, "黏虫"],
        [None, None, "雌", "雄", "合计"],
        ["A", date(2024, 6, 13), 1, 2, 3, 0],
        [None, date(2024, 6, 20), 10, 4, 14],
    ):
        book.active.append(row)
    for cells in ("A1:A2", "B1:B2", "C1:E1", "F1:F2", "A3:A4", "F3:F4"):
        book.active.merge_cells(cells)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("table", "chosen"),
    [
        (WIDE, {}),
        ("站点,调查日期,玉米螟(头),粘虫,备注\nA,2024年6月13日,3,0,雨\nA,2024年6月20日,14,—,\n", {}),
        ("站点,年,月,日,玉米螟雌,玉米螟雄,黏虫\nA,2024,6,13,1,2,0\nA,2024,6,20,10,4,\n", {}),
        ("站点,年份,日期,玉米螟♀,玉米螟,黏虫\nA,2024,6月13日,1,3,0\nA,2024,6月20日,10,14,\n", {}),
        ("Site,Date,Pest,Count\nA,13/6/24,ECB,3\na,13/6/24,Armyworm,0\nA ,20/6/24,ECB,14\n", {}),
        ("trap,species,2024-06-13,2024-06-20,total\nA,玉米螟,3,14,17\nA,黏虫,0,,0\n", {}),
        (
            "trap,date,corn borer per night,armyworm/night\nA,2024-06-13,0.43,0\nA,2024-06-20,2,\n",
            {},
        ),
        (
            "trap,date,corn_borer,armyworm\nA,2024-06-13,0.43,0\nA,2024-06-20,2,\n",
            {"counts": "rates"},
        ),
        ("站点,日期,玉米螟,,黏虫\n,,雌,雄,\nA,2024-06-13,1,2,0\nA,2024-06-20,10,4,\n", {}),
        ("站点,日期,诱蛾量(头),\n,,玉米螟,黏虫\nA,2024-06-13,3,0\nA,2024-06-20,14,\n", {}),
        (merged_cells(), {}),
        ("trap,date,ecb,armyworm,\nA,2024-06-13,3,0,rain\nA.,2024-06-20,14,,\n", {}),
        ("date,corn_borer,armyworm\n2024-06-20,14,\n2024-06-13,3,0\n", {"trap": "A"}),
        (
            "Dorf,Tag,Z,E,CEW\nA,2024-06-13,3,0,1\nA,2024-06-20,14,,1\n",
            {
                "columns": {"dorf": "trap", "Tag": "date"},
                "species": {"z": "corn_borer", "E": "armyworm", "CEW": ""},
            },
        ),
    ],
    ids=range(14),
)
def test_each_shape_of_table_gives_the_same_catches(fleet, table, chosen):
    assert problems(add(fleet, table, **chosen)) == {}
    assert catches(fleet) == CATCHES


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ("trap,when,corn_borer\nA,2024-06-13,1\n", "--column date=HEADER.*trap, when"),
        ("date,corn_borer\n2024-06-13,1\n", "--trap"),
        ("trap,date,count\nA,2024-06-13,1\n", "--species"),
        ("trap,date,corn_borer,玉米螟\nA,2024-06-13,1,1\n", "same species"),
        ("trap,date,corn_borer\nA,1/6/2024,1\nA,8/6/2024,1\n", "2024-06-01 or 2024-01-06"),
    ],
)
def test_what_a_file_leaves_open_is_asked_and_nothing_is_stored(fleet, table, advice):
    with pytest.raises(UsageError, match=advice):
        add(fleet, table)
    assert not list_imports(fleet)


def test_bad_and_repeated_rows_are_listed_by_line_and_the_rest_goes_in(fleet):
    rows = ["06-06,1", "06-13,-2", "06-20,7", "06-20,7", "06-20,8", "06-31,9", "07-04,7"]
    rows += ["07-11,2.5", "07-18,1,5", "07-25,", "08-01,few", "08-08,0"]
    table = "Counts\n\ntrap,date,ecb\n" + "".join(f"A,2024-{row}\n" for row in rows)
    report = add(fleet, table + "A,2042-08-15,1\nTotal,,40\n")
    causes = {5: "-2", 7: "repeats line 6", 8: "another count", 9: "not a date", 11: "--rates"}
    causes |= {12: "more cells", 14: "few", 16: "year from now", 17: "a total"}
    assert problems(report).keys() == causes.keys()
    assert all(cause in problems(report)[line] for line, cause in causes.items())
    assert report.plan.empty == 1
    assert catches(fleet, "count, nights") == [(0, 7), (1, 7), (7, 7), (7, 7)]


@pytest.mark.parametrize(
    ("header", "rows", "nights"),
    [
        ("date", ["06-01", "06-08", "06-22", "06-29", "09-01"], [7, 7, 14, 7, 7]),
        ("date", ["06-01"], [None]),
        ("start,date", ["06-01,2024-06-07", "06-08,2024-06-14"], [7, 7]),
        ("start,date", ["06-01,2024-06-08", "06-08,2024-06-15", "06-13,2024-06-18"], [7, 7, 3]),
        ("date,nights", ["06-01,2", "06-08,5"], [2, 5]),
    ],
)
def test_nights_come_from_the_row_or_from_the_check_before(fleet, header, rows, nights):
    add(fleet, f"trap,ecb,{header}\n" + "".join(f"A,1,2024-{row}\n" for row in rows))
    assert [reading.nights for reading in fleet.readings()] == nights


def test_next_week_s_file_carries_on_from_the_store(fleet):
    add(fleet, WIDE)
    report = add(fleet, WIDE.replace(",14,", ",15,") + "A,2024-06-25,10,1\n", blanks="emptied")
    assert (report.plan.present, list(problems(report))) == (1, [3])
    add(fleet, "trap,date,corn_borer\na,2024-06-28,6\n")
    found = [(r.nights, r.counts["corn_borer"], r.flags, r.series) for r in fleet.readings()]
    assert found[0] == (7, 3, ("imported", "nights_assumed"), 2024)
    assert found[1:] == [(n, count, ("imported",), 2024) for n, count in [(7, 14), (5, 10), (3, 6)]]


def test_names_and_places_are_kept_and_trap_numbers_are_told_apart_by_site(fleet):
    rows = ["东 庄,1,北纬36°30′,117.25", "Penn Yan,1,42°39'36\"N,77.05 W", "a/#+,1,95,0"]
    report = add(
        fleet, "site,trap,lat,lon,date,ecb\n" + "".join(f"{r},2024-06-01,1\n" for r in rows)
    )
    assert set(traps(fleet).values()) == {
        KnownTrap("东-庄-1", "东 庄 1", 36.5, 117.25, True, site="东 庄"),
        KnownTrap("Penn-Yan-1", "Penn Yan 1", 42.66, -77.05, True, site="Penn Yan"),
        KnownTrap(list(report.traps)[2], "a/#+ 1", None, None, True, site="a/#+"),
    }
    assert list(report.traps)[2].startswith("a-1-")
    assert "The place of a/#+ 1 cannot be read, and is left out." in report.notes


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_an_import_goes_in_once_and_can_be_taken_back(kind, tmp_path):
    server = postgres() if kind == "postgresql" else nullcontext(str(tmp_path / "fleet.sqlite"))
    with server as location, fleet_engine(location, must_exist=False) as engine:
        fleet = Fleet(engine)
        with engine.connect() as connection:
            file = CountFile(connection, "f", WIDE.encode(), Meaning())
            assert len(preview(connection, file, Accepted(), NOW).plan.catches) == 2
        first, again = add(fleet, WIDE), add(fleet, WIDE.replace(",", ";"))
        assert (again.number, again.plan.present, problems(again)) == (None, 2, {})
        placed = "trap,date,ecb,lat,lon\nA,2024-06-20,15,42,-77\n"
        corrected = add(fleet, placed, Accepted(corrections=True))
        assert (catches(fleet)[-1][3], traps(fleet)["A"].place) == (15, (42, -77))
        assert take_back(fleet, corrected.number, "me", NOW) == 0
        other = add(fleet, WIDE.replace("A,", "B,"))
        assert take_back(fleet, other.number, "me", NOW) == 2
        assert (catches(fleet), list(traps(fleet))) == (CATCHES, ["A"])
        borer = week_of(fleet, date(2024, 6, 17), NOW.date()).species[0]
        assert (borer.key, list(borer.this_week)) == ("corn_borer", ["A"])
        assert borer.this_week["A"].per_night == pytest.approx(2)
        with pytest.raises(UsageError, match="taken back already"):
            take_back(fleet, other.number, "me", NOW)
        hear(Subscriber(fleet), 1)
        take_back(fleet, first.number, "me", NOW)
        assert [reading.id for reading in fleet.readings()] == ["A-1"]
        assert add(fleet, WIDE).number == 4
        assert next(fleet.readings()).end.date() == date(2024, 6, 13)


def hear(subscriber, *sequences):
    payloads = [json.dumps({"schema": 1} | catch("A", n)).encode() for n in sequences]
    subscriber.connected(NOW)
    subscriber.take([Incoming("traps/A/catch", payload) for payload in payloads], NOW)
    return subscriber.review(NOW)


def test_a_hand_counted_trap_is_never_awaited(fleet):
    add(fleet, WIDE)
    subscriber = Subscriber(fleet)
    assert (hear(subscriber), subscriber.newly_overdue(NOW), subscriber.traps) == ([], [], {})
    assert max(row["week"] for row in weekly_report(fleet, NOW)) == "2024-W25"
    assert fleet.alerts() == []


def test_hand_counts_fill_a_camera_s_past_and_leave_its_sequence_alone(fleet):
    subscriber = Subscriber(fleet)
    hear(subscriber, 1, 2)
    days = ["2026-05-25", "2026-06-01", "2026-06-08"]
    report = add(fleet, "trap,date,armyworm\n" + "".join(f"a,{day},9\n" for day in days))
    assert "the trap itself has counted" in problems(report)[4]
    assert [(r.sequence, r.series) for r in fleet.readings()] == [(0, 1), (0, 1), (1, 1), (2, 1)]
    assert hear(Subscriber(fleet), 3) == []
    assert [entry.sequence for entry in fleet.entries("A")] == [1, 2, 3]
    assert traps(fleet) == {"A": KnownTrap("A")}


def test_a_hand_counted_trap_that_gets_a_camera_is_followed(fleet):
    add(fleet, WIDE)
    status = json.dumps({"schema": 1, "trap": "A", "state": "online"}).encode()
    Subscriber(fleet).take([Incoming("traps/A/status", status)], NOW)
    assert (list(Subscriber(fleet).traps), traps(fleet)["A"].hand_counted) == (["A"], False)


def test_delaware_s_rates_go_in_as_they_are(fleet, data):
    report = add(fleet, (data / "counts/DE.csv").read_bytes())
    repeated = [problem.kind == "repeat" for problem in report.plan.problems]
    assert (len(report.plan.catches), sum(repeated), len(repeated)) == (19_326, 174, 175)
    assert ("Laurel-CEW-Pheromone", "2019-07-15", "bollworm", 63, 4) in catches(fleet)


@pytest.mark.long
def test_the_command_imports_lists_and_takes_back(site, tmp_path):
    file, store = tmp_path / "counts.csv", ("--store", tmp_path / "fleet.sqlite")
    file.write_text(WIDE + "A,soon,1,1\n")
    assert "Would add 2 readings" in site.trapctl("import", file, *store, "--dry-run").stdout
    assert not store[1].exists()
    done = site.trapctl("import", file, *store)
    assert ("armyworm 0, corn borer 17" in done.stdout, done.stderr[:7]) == (True, "line 4:")
    site.trapctl("import", "--undo", 1, *store)
    assert (
        json.loads(site.trapctl("import", "--list", "--json", *store).stdout)["state"]
        == "taken back"
    )
