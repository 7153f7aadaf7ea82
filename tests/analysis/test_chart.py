from datetime import date, datetime, timedelta, timezone

from trapd.analysis.season.chart import season_chart, well_dated
from trapd.analysis.season.drawing import Circle, Readout, Rectangle, Text
from trapd.analysis.season.periods import Period, periods
from trapd.analysis.season.weeks import weekly_rows
from trapd.records import Reading
from trapd.species import colour_of
from trapd.storage.export import reading_rows

COLOUR = colour_of("armyworm")


def readings(*catches):
    """Each catch is its nights, its count and any other fields."""
    end, made = datetime(2027, 6, 7, 7, tzinfo=timezone.utc), []
    for n, (nights, count, *fields) in enumerate(catches):
        start, end = end if nights else None, end + timedelta(nights or 0)
        ids = {"trap": "a", "id": str(n), "revision": 1, "sequence": n + 1}
        reading = Reading(**ids, start=start, end=end, nights=nights, counts={"armyworm": count})
        made.append(reading.but(**fields[0]) if fields else reading)
    return made


def shapes(kind, made):
    return [s for s in season_chart(list(periods(made))).shapes if isinstance(s, kind)]


def bars(made):
    return [s for s in shapes(Rectangle, made) if s.colour == COLOUR]


def values(made):
    return [" ".join(text.text for text in s.texts) for s in shapes(Readout, made)]


def test_a_count_without_a_baseline_is_an_outline_that_shrinks_no_other_bar():
    doubt = {"flags": ("baseline_unknown",), "bounds": {"armyworm": (0, 48)}}
    made = readings((2, 4), (3, 48, doubt))
    assert [bar.height for bar in bars(made)] == [bars(made[:1])[0].height]
    assert values(made)[1] == "06-12: 0–16 a night baseline unknown"
    assert next(weekly_rows(made))["peak_per_night"] == 2


def test_an_uncertain_count_is_a_bar_inside_its_bounds():
    made = readings((2, 10, {"flags": ("uncertain",), "bounds": {"armyworm": (8, 20)}}))
    (bar,), outline = bars(made), next(s for s in shapes(Rectangle, made) if s.colour is None)
    assert outline.y < bar.y < outline.y + outline.height < bar.y + bar.height
    assert values(made) == ["06-09: 5 (4–10) a night uncertain"]


def test_the_chart_and_both_tables_agree_after_a_first_reading():
    made = readings((None, 14), (2, 9))
    assert values(made) == ["06-09: 4.5 a night", "06-07: 14 in all start unknown"]
    assert [row["per_night"] for row in reading_rows(made)] == [None, 4.5]
    week = next(weekly_rows(made))
    assert (week["total"], week["peak_per_night"]) == (23, 4.5)
    assert values(made[:1]) == ["06-07: 14 in all start unknown"]


def test_a_total_of_unknown_nights_shows_its_bounds():
    made = readings((None, 14, {"flags": ("uncertain",), "bounds": {"armyworm": (9, 30)}}))
    assert values(made) == ["06-07: 14 (9–30) in all start unknown, uncertain"]
    assert "14 (9–30)" in [text.text for text in shapes(Text, made)]


def test_the_days_since_the_last_reading_are_drawn_as_no_data():
    chart = season_chart(list(periods(readings((10, 4)))), today=date(2027, 6, 27))
    no_data, counted = [s for s in chart.shapes if isinstance(s, Rectangle)][:2]
    assert (no_data.colour, no_data.x) == ("#e9e6df", counted.x)
    assert round(no_data.width / counted.width) == 2


def test_zero_is_a_ring_and_the_smallest_catch_is_a_bar():
    made = readings((2, 0), (2, 1), (2, 600))
    assert [bar.height >= 3 for bar in bars(made)] == [True, True]
    assert len(shapes(Circle, made)) == len(shapes(Circle, made[1:])) + 1


def test_moths_caught_without_a_lure_are_drawn():
    assert len(bars(readings((2, 6, {"unlured": ("armyworm",)})))) == 1


def test_three_years_are_drawn_whole_and_only_a_wrong_clocks_date_is_left_out():
    made = readings(*[(10, 5)] * 110)
    history = list(periods(made))
    stray = Period(date(1970, 1, 3), 2, {"armyworm": 1}, frozenset(["clock_doubtful"]))
    assert well_dated([stray, *history]) == history
    assert len(bars(made)) == 110
