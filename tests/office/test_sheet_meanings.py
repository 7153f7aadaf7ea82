"""A sheet is stored as its writer meant it, or is asked about. The answer is remembered."""

import json
import re
import tarfile
import time
from datetime import date, timedelta
from pathlib import Path

import pytest

from rigs.released import FIXTURES
from rigs.sheets import NOW, add, catches, problems, traps
from trapd.errors import UsageError
from trapd.office.sheets.catches import Accepted
from trapd.office.sheets.columns import template
from trapd.office.sheets.imports import take_back
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.store.traps import set_trap

CORRECT = Accepted(corrections=True)
AVON = "site,trap,date,ecb\nAvon,North,2024-06-06,7\nAvon,North,2024-06-13,14\n"


@pytest.fixture
def fleet():
    return Fleet()


def weekly(*counts, header="trap,date,ecb", trap="A"):
    """From 6 June 2024."""
    days = (date(2024, 6, 6) + timedelta(weeks=n) for n in range(len(counts)))
    return f"{header}\n" + "".join(f"{trap},{d},{n}\n" for d, n in zip(days, counts, strict=True))


def stored(fleet):
    """Each catch's moths and nights, by date."""
    return [row[1:] for row in catches(fleet, "date, count, nights")]


def totals(fleet):
    found = {}
    for trap, count in catches(fleet, "trap, count"):
        found[trap] = found.get(trap, 0) + count
    return found


def test_a_new_row_at_another_site_adds_only_itself(fleet):
    add(fleet, AVON)
    report = add(fleet, AVON + "Eden,North,2024-06-13,5\n")
    assert (report.plan.present, problems(report)) == (2, {})
    assert totals(fleet) == {"Avon-North": 21, "Eden-North": 5}


@pytest.mark.parametrize("header", ["site,trap", "farm,trap", "farm,field", "乡镇,监测点"])
def test_one_name_at_two_farms_in_two_files_is_two_traps(fleet, header):
    for farm in ("Avon", "Eden"):
        add(fleet, weekly(7, 14, header=f"{header},date,ecb", trap=f"{farm},North"))
    assert totals(fleet) == {"Avon-North": 21, "Eden-North": 21}


def test_a_site_that_no_column_has_can_be_given(fleet):
    add(fleet, weekly(7, 14), site="Avon")
    add(fleet, weekly(1, 2), site="Eden")
    add(fleet, weekly(7, 14, 3))
    assert totals(fleet) == {"Avon-A": 24, "Eden-A": 3}


@pytest.mark.parametrize(("name", "again"), [("007", "7"), ("7", "007"), ("T-01", "t-1")])
def test_a_name_that_a_spreadsheet_has_changed_is_the_same_trap(fleet, name, again):
    add(fleet, weekly(7, 14, trap=name))
    add(fleet, weekly(7, 14, 3, trap=again))
    assert totals(fleet) == {name: 24}


@pytest.mark.parametrize("name", ["PennYan", "Penn Yan 2", "Yan"])
@pytest.mark.parametrize("answer", ["Penn-Yan", ""])
def test_a_name_like_a_stored_one_waits_until_a_person_says_which_it_is(fleet, name, answer):
    add(fleet, weekly(7, 14, trap="Penn Yan"))
    header, trap = ("site,trap", "Penn Yan,2") if "2" in name else ("trap", name)
    table = f"{header},date,ecb\n{trap},2024-06-20,3\n"
    assert "--same-trap" in problems(add(fleet, table))[2]
    add(fleet, table, same_traps={name: answer})
    add(fleet, table.replace("06-20", "06-27"))
    assert sorted(totals(fleet).values()) == ([27] if answer else [6, 21])


@pytest.mark.parametrize(
    ("header", "monday", "tuesday"),
    [("species,count", "ECB,14", "CEW,14"), ("ECB,CEW", "14,", ",14")],
)
def test_nights_come_from_the_checks_of_the_same_species(fleet, header, monday, tuesday):
    rows = [f"A,2024-06-{d},{monday}\nA,2024-06-{d + 1},{tuesday}\n" for d in (10, 17, 24)]
    assert problems(add(fleet, f"site,date,{header}\n" + "".join(rows))) == {}
    assert catches(fleet, "per_night") == [(2,)] * 6


@pytest.mark.parametrize("late", [0, 1])
def test_the_time_at_which_a_form_was_opened_is_not_the_start_of_the_catch(fleet, late):
    rows = [
        f"2024-06-{d + late}T09:12:03.120+02:00,2024-06-{d + late}T09:15:00+02:00,A,2024-06-{d},7\n"
        for d in (10, 17, 24)
    ]
    add(fleet, "start,end,trap,date,FAW\n" + "".join(rows))
    assert stored(fleet) == [(7, 7)] * 3


@pytest.mark.parametrize(
    "header", ["玉米螟（累计）", "累计玉米螟", "ECB cumulative", "ecb_cum", "ECB (season total)"]
)
def test_running_totals_are_stored_as_what_each_adds(fleet, header):
    add(fleet, weekly(7, 21, 42, header=f"trap,date,{header}"))
    add(fleet, f"trap,date,{header}\nA,2024-06-27,50\nA,2024-07-04,\nA,2024-07-11,54\n")
    add(fleet, f"trap,date,{header}\nA,2025-06-05,3\n")
    assert stored(fleet) == [(7, 7), (14, 7), (21, 7), (8, 7), (4, 14), (3, 7)]


def test_a_running_total_beside_the_count_is_left_out(fleet):
    add(fleet, weekly("7,7", "14,21", header="trap,date,玉米螟,玉米螟（累计）"))
    assert stored(fleet) == [(7, 7), (14, 7)]


def test_a_running_total_that_falls_is_held_back(fleet):
    table = weekly(7, 21, 4, 9, 15)
    assert list(problems(add(fleet, table, counts="cumulative"))) == [4, 5]
    assert stored(fleet) == [(7, 7), (14, 7), (6, 7)]
    add(fleet, table, Accepted({"4"}))
    assert [moths for moths, _ in stored(fleet)] == [7, 14, 4, 5, 6]


@pytest.mark.parametrize(
    ("table", "nights"),
    [
        ("2024年虫情\n站点,日期,玉米螟\nA,6月6-10日,1\nA,6月11-15日,2\n", 5),
        ("Counts, 2024\ntrap,date,ecb\nA,June 2-8,1\nA,June 9-15,2\n", 7),
        ("Counts, 2024\ntrap,date,ecb\nA,June 1-8,1\nA,June 8-15,2\n", 7),
        ("2024年虫情\n站点,日期,玉米螟\nA,6月8日,1\nA,6月15日,2\n", 7),
        ("2024年虫情\n站点,月,日,玉米螟\nA,6,8,1\nA,6,15,2\n", 7),
        ("2024年虫情\n站点,虫种,6月6-10日,6月11-15日\nA,玉米螟,1,2\n", 5),
    ],
)
def test_periods_and_the_title_s_year_are_read(fleet, table, nights):
    assert problems(add(fleet, table)) == {}
    assert stored(fleet) == [(1, nights), (2, nights)]
    assert catches(fleet)[-1][1] == "2024-06-15"


def test_a_year_is_remembered_for_the_same_sheet_and_asked_again_for_another(fleet):
    table = "站点,日期,玉米螟\nA,6月1日,1\n"
    add(fleet, table, year=2024)
    add(fleet, table + "A,6月8日,2\n")
    with pytest.raises(UsageError, match="--year"):
        add(fleet, "站点,日期,玉米螟\nA,6月3日,5\n")
    add(fleet, f"2025年\n{table}2026年,,\nA,5月30日,4\n")
    days = ["2024-06-01", "2024-06-08", "2025-06-01", "2026-05-30"]
    assert [row[1] for row in catches(fleet)] == days


def test_one_year_is_not_taken_for_both_sides_of_new_year(fleet):
    table = "trap,date,faw\nA,Dec 21,1\nA,Dec 28,2\nA,Jan 4,3\nA,Mar 29,4\n"
    assert list(problems(add(fleet, table, year=2024))) == [4, 5]


def test_the_meaning_is_remembered_until_its_import_is_taken_back(fleet):
    header = "Dorf,Tag,Zünsler\n"
    said = {"columns": {"Dorf": "trap", "Tag": "date"}, "species": {"Zünsler": "corn_borer"}}
    first = add(fleet, header + "A,1/6/2024,7\n", date_order="dmy", **said)
    second = add(fleet, header + "A,8/6/2024,14\n")
    assert catches(fleet)[-1] == ("A", "2024-06-08", "corn_borer", 14, 7)
    with pytest.raises(UsageError, match="another order"):
        add(fleet, header + "B,6/1/2024,1\nB,6/15/2024,1\n")
    grown = add(fleet, header + "A,1/6/2024,7\nA,8/6/2024,14\nA,6/15/2024,1\n")
    assert (grown.plan.present, list(problems(grown))) == (2, [4])
    for report in (first, second):
        take_back(fleet, report.number, "me", NOW)
    with pytest.raises(UsageError, match="--column date="):
        add(fleet, header + "A,8/6/2024,14\n")


def test_totals_do_not_turn_into_rates_or_back(fleet):
    add(fleet, weekly(1, 2))
    with pytest.raises(UsageError, match="--totals or --rates"):
        add(fleet, weekly(1, 2, 0.5, 1.5, 2.5))
    add(fleet, weekly(0.5, 1.5, trap="B"), counts="rates")
    with pytest.raises(UsageError, match="--totals or --rates"):
        add(fleet, weekly(1, 2, 3, 4, 5, 6, trap="C"))


@pytest.mark.parametrize(
    ("table", "option"),
    [
        ("编号,日期,玉米螟\n1,2024-06-06,1\n2,2024-06-13,2\n", "--column trap="),
        ("编号,站点,日期,玉米螟\n1,A,2024-06-06,1\n2,A,2024-06-06,2\n", "--column trap="),
        ("trap,start,date,ecb\nA,2024-06-06,2024-06-06,1\n", "--column start="),
        (weekly(1, header="trap,date,ECB (last year)"), "--species"),
        (weekly(1, header="trap,date,玉米螟（幼虫）"), "--species"),
        (weekly("玉米螟（幼虫）,1", header="trap,date,虫种,数量"), "--species"),
    ],
)
def test_a_column_that_may_mean_two_things_is_asked_about(fleet, table, option):
    with pytest.raises(UsageError, match=option):
        add(fleet, table)


def test_numbers_of_rows_are_no_traps_but_numbers_that_come_again_are(fleet):
    add(fleet, "编号,监测点,日期,玉米螟\n1,东,2024-06-06,1\n2,西,2024-06-06,2\n3,东,2024-06-13,4\n")
    add(fleet, weekly(8, 8, header="站点,编号,日期,玉米螟", trap="北,1"))
    assert totals(fleet) == {"东": 5, "西": 2, "北-1": 16}


@pytest.mark.parametrize("name", ["全县合计", "合 计", "小计", "全县", "County total", "Subtotal:"])
def test_a_total_is_no_trap(fleet, name):
    assert "a total" in problems(add(fleet, weekly(7) + f"{name},2024-06-06,7\n"))[3]
    assert totals(fleet) == {"A": 7}


@pytest.mark.parametrize(
    "again", ["trap,date,faw,ecb", ",,faw,ecb", "诱捕器,日期,草地贪夜蛾,玉米螟"]
)
def test_a_second_header_holds_for_the_rows_under_it(fleet, again):
    add(fleet, f"trap,date,ecb,faw\nA,2024-06-06,1,20\n{again}\nA,2024-06-13,30,2\n")
    borer, armyworm = (
        [("corn_borer", 1), ("corn_borer", 2)],
        [("fall_armyworm", n) for n in (20, 30)],
    )
    assert catches(fleet, "species, count") == borer + armyworm


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("species,count", [",ECB-E,3", ",ECB-Z,3"]),
        ("race,ecb", [",E,2", ",Z,4"]),
        ("性别,玉米螟", [",雌,2", ",雄,4", ",合计,6"]),
        ("虫种,数量", [",玉米螟♀,3", ",玉米螟♂,3"]),
        ("时间,玉米螟", [",上午,2", ",下午,4"]),
        ("ecb", [" 08:00,3", " 18:30,3"]),
    ],
)
def test_races_sexes_and_times_of_day_are_added_up(fleet, header, rows):
    report = add(fleet, f"trap,date,{header}\n" + "".join(f"A,2024-06-06{row}\n" for row in rows))
    assert (problems(report), totals(fleet)) == ({}, {"A": 6})


@pytest.mark.parametrize(("answer", "moths"), [("add", 5), ("first", 2), ("last", 3)])
def test_other_repeats_are_asked_about(fleet, answer, moths):
    table = weekly(2) + "A,2024-06-06,3\n"
    assert "--repeats" in problems(add(fleet, table))[3]
    assert problems(add(fleet, table, CORRECT, repeats=answer)) == {}
    assert totals(fleet) == {"A": moths}


def test_moths_of_no_known_sex_are_not_taken_for_the_total(fleet):
    table = "trap,date,sex,ecb\nA,2024-06-06,,1\nA,2024-06-06,m,2\nA,2024-06-06,f,4\n"
    assert "--repeats" in problems(add(fleet, table))[3]
    add(fleet, table, CORRECT, repeats="add")
    assert totals(fleet) == {"A": 7}


def test_a_site_or_date_that_is_written_once_holds_for_the_rows_under_it(fleet):
    add(fleet, "site,date,ecb\nA,2024-06-06,1\n,2024-06-13,2\nB,2024-06-06,4\n,2024-06-13,8\n")
    add(fleet, "date,trap,ecb\n2024-06-20,A,16\n,B,32\n")
    assert totals(fleet) == {"A": 19, "B": 44}


def test_a_trap_s_name_does_not_run_on_into_another_site(fleet):
    rows = ["Avon,North,2024-06-06,1", ",,2024-06-13,2", "Eden,,2024-06-06,4", ",,2024-06-13,8"]
    report = add(fleet, "\n".join(["site,trap,date,ecb", *rows]))
    assert (list(problems(report)), totals(fleet)) == ([4, 5], {"Avon-North": 3})


def test_a_forgotten_name_is_not_filled_in(fleet):
    assert "no trap" in problems(add(fleet, weekly(1, 2) + ",2024-06-20,4\n"))[4]


def test_a_row_that_lacks_its_site_is_asked_about(fleet):
    table = AVON + ",North,2024-06-20,4\n"
    assert "may be the trap Avon-North" in problems(add(fleet, table))[4]
    add(fleet, table, same_traps={"North": "Avon North"})
    assert totals(fleet) == {"Avon-North": 25}


def test_two_spellings_in_one_file_are_pointed_out_and_can_be_joined(fleet):
    table = weekly(1, trap="PennYan") + "Penn Yan,2024-06-13,2\n"
    assert "Penn Yan and PennYan are two traps" in add(Fleet(), table).notes[0]
    with pytest.raises(UsageError, match="no trap Penn Jan"):
        add(fleet, table, same_traps={"PennYan": "Penn Jan"})
    add(fleet, table, same_traps={"PennYan": "Penn Yan"})
    assert totals(fleet) == {"Penn-Yan": 3}


def test_a_camera_trap_is_known_by_its_id_at_any_site(fleet):
    with fleet.writing() as connection:
        set_trap(connection, "North")
    add(fleet, AVON)
    assert totals(fleet) == {"North": 21}


def test_one_cell_of_text_loses_nothing_else(fleet):
    report = add(fleet, weekly("12头,1", "诱芯丢失,2", "5 只,3", header="站点,日期,玉米螟,黏虫"))
    assert problems(report) == {3: "“诱芯丢失” is not a number"}
    assert stored(fleet) == [(1, 7), (12, 7), (2, 7), (3, 7), (5, 7)]


@pytest.mark.parametrize(
    ("header", "place"),
    [
        ("Latitude (°N),Longitude (°W)", (42.5, -77.3)),
        ("lat_s,lon_w", (-42.5, -77.3)),
        ("北纬,西经", (42.5, -77.3)),
        ("Latitude (WGS84),Longitude (degrees)", (42.5, 77.3)),
    ],
)
def test_a_header_gives_the_hemisphere(fleet, header, place):
    add(fleet, weekly("1,42.5,77.3", header=f"trap,date,ecb,{header}"))
    assert traps(fleet)["A"].place == place


def placed(*cells):
    return weekly(*cells, header="trap,date,ecb,lat,lon")


def test_a_place_follows_its_sheet_and_goes_with_its_import(fleet):
    add(fleet, weekly(1))
    wrong, right = add(fleet, placed("1,42,77")), add(fleet, placed("1,42,-77"))
    assert traps(fleet)["A"].place == (42, -77)
    take_back(fleet, right.number, "me", NOW)
    assert traps(fleet)["A"].place == (42, 77)
    take_back(fleet, wrong.number, "me", NOW)
    assert traps(fleet)["A"].place is None


def test_a_place_that_a_person_set_is_only_changed_as_a_correction(fleet):
    add(fleet, placed("1,42,77"))
    with fleet.writing() as connection:
        set_trap(connection, "A", latitude=43, longitude=-77)
    assert "stands at 43.0, -77.0" in problems(add(fleet, placed("1,42,77")))[2]
    corrected = add(fleet, placed("1,42,77"), CORRECT)
    assert traps(fleet)["A"].place == (42, 77)
    take_back(fleet, corrected.number, "me", NOW)
    assert traps(fleet)["A"].place == (43, -77)


@pytest.mark.parametrize(("answer", "nights"), [("unchecked", 14), ("emptied", 7)])
def test_a_catch_after_a_blank_week_waits_for_one_answer(fleet, answer, nights):
    table = weekly(14, 14, "", 28, 14)
    assert "--blanks" in problems(add(fleet, table))[5]
    assert stored(fleet) == [(14, 7)] * 3
    add(fleet, table, blanks=answer)
    assert problems(add(fleet, weekly(14, 14, "", 28, 14, "未查", 28))) == {}
    assert stored(fleet)[2::2] == [(28, nights)] * 2


def test_a_count_far_above_its_neighbours_waits_until_it_is_accepted(fleet):
    table = weekly(20, 35, 3000, 25)
    assert list(problems(add(fleet, table))) == [4]
    assert stored(fleet) == [(20, 7), (35, 7), (25, 7)]
    add(fleet, table, Accepted({"4"}))
    assert (problems(add(fleet, table)), totals(fleet)) == ({}, {"A": 3080})
    assert problems(add(fleet, weekly(0, 5, 90, 900, 2000, 40, trap="B"))) == {}


@pytest.mark.parametrize("year", [2014, 2023, 2025])
@pytest.mark.parametrize("line", [2, 4, 6])
def test_one_date_in_the_wrong_year_is_held_back(fleet, line, year):
    rows = weekly(7, 7, 7, 7, 7).splitlines()
    rows[line - 1] = rows[line - 1].replace("2024", str(year))
    held = problems(add(fleet, "\n".join(rows)))
    assert (list(held), "a slip for 2024" in held[line]) == ([line], True)
    assert problems(add(fleet, weekly(7, 7, 7, 7, 7))) == {}
    assert stored(fleet) == [(7, 7)] * 5


@pytest.mark.parametrize("day", ["2025-05-30", "2025-06-05", "2025-06-12"])
def test_a_new_season_s_first_check_is_in_no_doubt(fleet, day):
    assert problems(add(fleet, weekly(7, 7, 7) + f"A,{day},1\n")) == {}


def test_a_changed_count_is_offered_made_and_taken_back(fleet):
    header = "trap,date,ecb,faw"
    first = add(fleet, weekly("1,2", "3,4", header=header))
    before, table = catches(fleet), weekly("1,2", "30,4", header=header)
    assert re.search("stored as 3 in 7 nights.*has 30", problems(add(fleet, table))[3])
    assert catches(fleet) == before
    second = add(fleet, table, Accepted({"3"}))
    assert catches(fleet, "count, revision") == [(1, 1), (2, 1), (4, 2), (30, 2)]
    third = add(fleet, table.replace(",4\n", ",40\n"), CORRECT)
    with pytest.raises(UsageError, match="Take import 3 back first"):
        take_back(fleet, second.number, "me", NOW)
    take_back(fleet, third.number, "me", NOW)
    take_back(fleet, second.number, "me", NOW)
    assert catches(fleet) == before
    add(fleet, table, CORRECT)
    assert (take_back(fleet, first.number, "me", NOW), catches(fleet)) == (2, [])


def test_a_changed_date_is_a_correction_and_no_second_catch(fleet):
    add(fleet, weekly(7, 14))
    table = weekly(7, 14).replace("06-13", "06-14")
    assert list(problems(add(fleet, table))) == [3]
    add(fleet, table, CORRECT)
    assert stored(fleet) == [(7, 7), (14, 8)]


def test_a_check_that_is_added_late_shortens_only_its_own_species_nights(fleet):
    add(fleet, weekly("1,2", "3,4", header="trap,date,ecb,faw"))
    late = "trap,date,ecb\nA,2024-06-10,5\n"
    assert "covers this day" in problems(add(fleet, late))[2]
    add(fleet, late, CORRECT)
    assert stored(fleet) == [(1, 7), (2, 7), (5, 4), (3, 3), (4, 7)]


@pytest.mark.parametrize(("dates", "traps"), [(198, 39_000), (100, 6000)])
def test_too_many_cells_are_refused_at_once(fleet, dates, traps):
    header = ",".join(str(date(2024, 1, 1) + timedelta(n)) for n in range(dates))
    table = f"trap,species,{header}\n" + f"A,ecb{',1' * dates}\n" * traps
    began = time.process_time()
    with pytest.raises(UsageError, match="too large"):
        add(fleet, table)
    assert time.process_time() - began < 3


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_template_needs_no_confirming(fleet, language):
    report = add(fleet, template(language) + b"A,2024-06-06,1,2,3,4,42,-77\r\n")
    assert report.moths == {"armyworm": 1, "bollworm": 2, "corn_borer": 3, "beet_armyworm": 4}
    assert (traps(fleet)["A"].place, report.notes) == ((42, -77), [])


def test_the_manual_s_sheets_need_no_options():
    manual = (Path(__file__).parents[2] / "docs/plain-traps.md").read_text("utf-8")
    tables = re.findall(r"```csv\n(.*?)```", manual, re.S)
    assert [add(Fleet(), table).moths["corn_borer"] for table in tables] == [17] * 3


@pytest.fixture
def released(tmp_path):
    """tests/fixtures/make_imports_0002.py says what is in it."""
    with tarfile.open(FIXTURES / "imports-0002.tar.xz") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    (tmp_path / "fleet.sqlite").write_bytes(files.pop("fleet.sqlite"))
    with fleet_engine(str(tmp_path / "fleet.sqlite"), must_exist=True) as engine:
        yield Fleet(engine), files


def test_no_sheet_that_a_release_stored_is_stored_again(released):
    fleet, files = released
    before = catches(fleet)
    kinds = {name: [p.kind for p in add(fleet, data).plan.problems] for name, data in files.items()}
    assert catches(fleet) == before
    assert {name: own for name, own in kinds.items() if own} == {
        "running.csv": ["correction"],
        "numbered.csv": ["question"],
        "form.csv": ["correction"],
    }
    for name in ("running.csv", "form.csv"):
        add(fleet, files[name], CORRECT)
    assert totals(fleet)["东庄"] == 21
    assert ("Form", "2024-06-13", "fall_armyworm", 14, 7) in catches(fleet)


def test_a_weekly_sheet_that_a_release_stored_carries_on(released):
    fleet, files = released
    before = totals(fleet)
    add(fleet, files["sites.csv"] + b"Eden,North,2024-06-13,5\nAvon,North,2024-06-20,1\n")
    add(fleet, "site,trap,date,ECB\nAvon,North,2024-06-27,2\n")
    assert totals(fleet) == before | {"North": 24, "Eden-North": 5}


@pytest.mark.long
def test_the_command_names_the_option_that_settles_each_doubt(site, tmp_path):
    file, store = tmp_path / "counts.csv", ("--store", tmp_path / "fleet.sqlite")
    site.trapctl("import", "--template", file, "--language", "zh")
    with file.open("a") as sheet:
        sheet.writelines(
            f"A,6月{d}日,{n}\n" for d, n in [(1, 9), (8, 900), (15, 9), (22, ""), (29, 8)]
        )
    assert "--year" in site.trapctl("import", file, *store, status=2).stderr
    held = site.trapctl("import", file, *store, "--year", 2024).stderr
    assert re.fullmatch(r"line 3: .*--accept.*\nline 6: .*--blanks.*\n", held)
    done = site.trapctl("import", file, *store, "--accept", 3, "--blanks", "unchecked", "--json")
    assert json.loads(done.stdout)["moths"] == {"armyworm": 908}
    file.write_text(file.read_text().replace("900", "90"))
    assert "Corrected 1 readings" in site.trapctl("import", file, *store, "--correct").stdout
