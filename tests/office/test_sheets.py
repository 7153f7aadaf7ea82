"""A table gives the same cells however it was saved, or a message that names the cause."""

import io
import zipfile
from datetime import date, datetime

import pytest
from openpyxl import Workbook

from trapd.errors import UsageError
from trapd.office.sheets.cells import number_reader
from trapd.office.sheets.dates import DateOrderError, order_shown, read_days
from trapd.office.sheets.files import Row, Sheet, header_key, read_sheets

TABLE = [["站点", "日期", "玉米螟"], ["东庄 1", "2024-06-01", "3"], ["王堃村", "2024-06-08", ""]]


def read(data):
    return read_sheets(data, "f", lambda cell: header_key(cell) in ("站点", "日期", "trap", "date"))


def day_in(*cells, order=None, year=None):
    """The first of a column's cells."""
    return read_days(cells[0], order or order_shown("f", cells), year).last


def column(*cells, decimal_point=False):
    return Sheet("f", ["x"], [Row(n, [cell]) for n, cell in enumerate(cells, 2)], decimal_point)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_any_usual_encoding_and_separator_give_the_same_rows_with_their_lines(encoding, separator):
    header, first, second = (separator.join(row) for row in TABLE)
    text = "\r\n".join(["虫情, 2024 年", "", header, first, separator * 2, header, second])
    (sheet,) = read(text.encode(encoding))
    assert (sheet.header, sheet.rows) == (TABLE[0], [(4, TABLE[1]), (7, TABLE[2])])


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ("Mühle", "Café 20°C", "Estação", "SÃO CONCEIÇÃO", "Größe")),
        *((name, "gbk") for name in ("东庄", "北", "A区", "A棉", "Trap区", "王")),
        ("北", "utf-8"),
    ],
)
def test_one_name_is_enough_to_tell_the_encoding(name, encoding):
    rows = "a,2024-06-01,1\n" * 500
    for text in (f"{name},2024-06-01,1\n", f"{rows}{name},2024-06-01,1\n{rows}"):
        (sheet,) = read(f"trap,date,count\n{text}".encode(encoding))
        assert name in sheet.column(0)


def test_each_visible_worksheet_is_read():
    book, file = Workbook(), io.BytesIO()
    for title in ("2023", "2024", "hidden"):
        page = book.create_sheet(title)
        for row in (["Title"], [], ["trap", "date", "n"], [7, datetime(2024, 6, 1), 1.234]):
            page.append(row)
    page.sheet_state = "hidden"
    book.save(file)
    sheets = read(file.getvalue())
    assert [sheet.name for sheet in sheets] == ["f (2023)", "f (2024)"]
    ((line, cells),) = sheets[0].rows
    assert (line, day_in(cells[1])) == (4, date(2024, 6, 1))
    assert number_reader(sheets[0], [2])(cells[2]) == 1.234


def bomb():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = 10**9
    return file.getvalue()


def far_corner():
    book, file = Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no rows"),
        (b"trap,date\n", "no rows"),
        (b"PK\3\4 cut short", "cannot be read"),
        (b"\xd0\xcf\x11\xe0\0\0 an old workbook", "cannot be read"),
        (b'trap,date\n"a,1\nb,2\nc,3\n', "line 2"),
        (b"trap,date" + b",x" * 300 + b"\n1,2", "too large"),
        (bomb(), "too large"),
        (far_corner(), "too large"),
    ],
    ids=range(8),
)
def test_what_is_no_table_is_refused_with_its_cause(data, cause):
    with pytest.raises(UsageError, match=cause):
        read(data)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2024-06-13",
            "2024/6/13",
            "2024.6.13",
            "20240613",
            "2024年6月13日",
            "２０２４－６－１３",
        ),
        *("13/6/2024", "6/13/24", "13.06.2024", "13-Jun-24", "June 13th, 2024", "Thu 13 June 2024"),
        *("2024-06-13T08:00:00+08:00", "6/13/2024 12:00 AM", "45456", "'2024-06-13"),
    ],
)
def test_date_spellings(text):
    assert day_in(text) == date(2024, 6, 13)


@pytest.mark.parametrize(
    "cells",
    [("1/2/2024", "8/2/2024"), ("24/6/15", "24/6/22"), ("13/1/2024", "1/13/2024", "1/2/2024")],
)
def test_an_order_that_the_column_does_not_settle_is_asked_about(cells):
    with pytest.raises(DateOrderError, match="--date-order"):
        day_in(*cells)


@pytest.mark.parametrize(
    "text",
    [
        *("6月11-15日", "6月11日至15日", "6月11日—6月15日", "2024年6月11～15日", "6.11-6.15"),
        *("June 11-15", "Jun 11 – 15, 2024", "11-15 June", "11 June to 15 June 2024", "6/11-6/15"),
        *("2024-06-11 - 2024-06-15", "2024-06-11~2024-06-15", "11.-15.6.2024", "6/11/24-6/15/24"),
    ],
)
def test_period_spellings(text):
    assert read_days(text, order_shown("f", [text]), 2024) == (date(2024, 6, 11), date(2024, 6, 15))


def test_a_period_may_run_into_the_next_month_or_year():
    assert read_days("June 28-July 4", None, 2024) == (date(2024, 6, 28), date(2024, 7, 4))
    assert read_days("2024年12月28日-1月3日", None, None) == (date(2024, 12, 28), date(2025, 1, 3))


@pytest.mark.parametrize("text", ["6月1日", "June 1", "1-Jun", "6/1", "06-01", "6.01"])
def test_a_date_with_no_year_takes_the_sheet_s(text):
    assert day_in(text, order="mdy", year=2024) == date(2024, 6, 1)
    with pytest.raises(ValueError, match="not a date"):
        day_in(text, order="mdy")


@pytest.mark.parametrize("text", ["June 2024", "2024-06", "6月上旬", "6.1", "13", "June 28-4"])
def test_what_names_no_one_day_is_no_date(text):
    with pytest.raises(ValueError, match="not a date"):
        day_in(text, order="mdy", year=2024)


def test_one_date_or_the_option_settles_the_order():
    assert day_in("1/2/2024", "15/2/2024") == date(2024, 2, 1)
    assert day_in("1/2/2024", order="mdy") == date(2024, 1, 2)
    with pytest.raises(ValueError, match="31/2/2024"):
        day_in("31/2/2024")


@pytest.mark.parametrize(
    ("cells", "number"),
    [
        *[((text,), 1234.5) for text in ("1234,5", "1,234.5", "1.234,5", "1 234,5", "1.2345E3")],
        *[((text,), None) for text in ("", "NA", "—", "缺测")],
        (("−３",), -3),
        (("0,125",), 0.125),
        (("1,234", "2,5"), 1.234),
        (("1,234", "2.5"), 1234),
        (("1.234", "2.5"), 1.234),
    ],
)
def test_number_spellings(cells, number):
    assert number_reader(column(*cells), [0])(cells[0]) == number


@pytest.mark.parametrize("text", ["1,234", "1.234", "inf", "3-5", "many", "1,2,3"])
def test_a_number_in_doubt_is_refused(text):
    with pytest.raises(ValueError, match=text):
        number_reader(column(text), [0])(text)
