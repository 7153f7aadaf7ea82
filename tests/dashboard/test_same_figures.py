"""Random counties have the same figures and flights on every page, in print and in the export."""

import html
import re
from datetime import date, datetime, time, timedelta, timezone
from statistics import fmean

import pytest
from hypothesis import HealthCheck, Phase, example, given, seed, settings
from hypothesis import strategies as st
from sqlalchemy import delete

from rigs.fleet import FIRST, alert, catch, status
from trapd.office.receiving.parts import OfficeLoop
from trapd.office.receiving.subscriber import Subscriber
from trapd.office.serve import parts_of
from trapd.office.sheets.imports import add_import
from trapd.office.store.tables import hand_flights, imports, statuses, traps
from trapd.storage.tables import alerts, counts, readings
from trapd.tasks.publishing.weekly_report import weekly_report

SUNDAY = date(2026, 6, 21)
NOW = datetime.combine(SUNDAY, time(20), timezone.utc)
KINDS = ["plain", "gap", "lapsed", "unnamed", "no baseline", "crowded", "revised", "no start"]
moths = st.sampled_from([0, 0, 1, 3, 20, 70, 280])
# A camera's catches, newest first, and the kind and age of each of its alerts.
cameras = st.tuples(
    st.lists(st.tuples(st.integers(0, 5), moths, st.sampled_from(KINDS)), min_size=2, max_size=8),
    st.lists(st.tuples(st.sampled_from(["flight_begun", "peak_passed"]), st.integers(0, 30))),
)
# A hand trap's weekly counts, oldest first, and the days since its last.
hand_traps = st.tuples(st.lists(moths, min_size=2, max_size=8), st.integers(0, 9))


def add_camera(dashboard, trap, catches, raised):
    end, payloads = NOW - timedelta(hours=1), []
    for n, (nights, count, kind) in enumerate(catches):
        start = end - timedelta(nights, minutes=1)
        fields = {"from": start.isoformat(), "to": end.isoformat(), "nights": nights}
        fields |= {
            "gap": {"counts": None, "flags": ["gap"]},
            "lapsed": {"unlured": ["armyworm"], "flags": ["lure_lapsed"]},
            "unnamed": {"bounds": {"armyworm": [count, count + 9]}, "flags": ["uncertain"]},
            "no baseline": {
                "bounds": {"armyworm": [count // 2, count + 5]},
                "flags": ["baseline_unknown"],
            },
            "crowded": {"flags": ["crowded", *["uncertain"] * (n % 2)]},
            "no start": {"from": None, "nights": None, "flags": ["start_unknown"]},
        }.get(kind, {})
        if kind == "revised":
            payloads.append(catch(trap, 20 - n, 999, **fields))
        payloads.append(catch(trap, 20 - n, count, 1 + (kind == "revised"), **fields))
        end = start
    dashboard.hear("catch", *payloads)
    dashboard.hear("alert", *(alert(trap, kind, 20 - age) for kind, age in raised))
    dashboard.hear("status", status(trap, latitude=36, longitude=117 + int(trap[1:]) / 10))


def add_hand_trap(dashboard, trap, weekly, age):
    rows = [
        f"{trap},36.2,117.{trap[1:]},{SUNDAY - timedelta(age + 7 * back)},{count}"
        for back, count in enumerate(reversed(weekly))
    ]
    sheet = "\n".join(["trap,lat,lon,date,armyworm", *rows])
    add_import(dashboard.fleet, "f", sheet.encode(), "", FIRST + timedelta(21))


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def cell(page, heading):
    """The figure, bounds and flight in the first cell of the row whose heading has this."""
    found = re.search(rf'<th scope="row">[^\n]*?{heading}.*?</th>\s*<td(.*?)</td>', page, re.S)
    text = found[1] if found else ""
    parts = "<b>(.*?)</b>", r'bounds">\((.*?)\)', "(flight from .*?|past peak)<"
    return tuple(words("".join(re.findall(part, text))) for part in parts)


def number(text):
    value = float(text.lstrip("≥<").partition("–")[0])
    return pytest.approx(value, abs=0.51 if value >= 100 else 0.101 if "<" in text else 0.051)


@seed(1)
@settings(
    max_examples=25,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(cameras, min_size=1, max_size=4), st.lists(hand_traps, max_size=2), st.booleans())
@example(
    [([(7, 0, "lapsed")], []), ([(7, 280, "no baseline")], []), ([(7, 0, "unnamed")], [])],
    [([0, 1, 2, 6, 60, 95, 130], 0)],
    False,
)
def test_every_page_the_bulletin_and_the_export_agree(dashboard, cameras, by_hand, does_chores):
    with dashboard.fleet.writing() as connection:
        for table in (counts, readings, alerts, hand_flights, imports, statuses, traps):
            connection.execute(delete(table))
    parts = parts_of(dashboard.fleet, dashboard.settings)
    dashboard.office = OfficeLoop(Subscriber(dashboard.fleet), parts)
    dashboard.now, names = NOW, []
    for n, camera in enumerate(cameras):
        names.append(f"c{n}")
        add_camera(dashboard, names[-1], *camera)
    for n, hand_trap in enumerate(by_hand):
        names.append(f"h{n}")
        add_hand_trap(dashboard, names[-1], *hand_trap)
    if does_chores:
        dashboard.office.do_chores(NOW)

    morning = dashboard.get("/").text
    on_map = dashboard.get(f"/map?species=armyworm&week={SUNDAY}").text
    printed = dashboard.get(f"/bulletin/print?week={SUNDAY}").text
    printed_map = printed.partition("<h3>Armyworm")[2].partition("</figure>")[0]
    exported = {
        row["trap"]: row
        for row in weekly_report(dashboard.fleet, NOW, SUNDAY, SUNDAY)
        if row["species"] == "armyworm" and row["per_night"] is not None
    }
    flights = []
    for trap in names:
        figure, bounds, flight = cell(morning, f'"/traps/{trap}"')
        assert cell(dashboard.get(f"/traps/{trap}").text, " armyworm") == (figure, bounds, flight)
        assert cell(on_map, f'"/traps/{trap}"')[:2] == (figure, bounds)
        assert f"<title>{trap} · {html.escape(figure or '–')}</title>" in on_map
        assert set(re.findall(f">{trap} · (.*?)<", printed_map)) <= {html.escape(figure or "–")}
        assert bool(figure) == (trap in exported)
        if figure:
            assert exported[trap]["per_night"] == number(figure)
            flights.append(flight)

    card = words(re.search(r'<a class="card".*?</a>', morning, re.S)[0])
    row = words("".join(re.findall(r'"species">Armyworm</th>(.*?)</tr>', printed, re.S)[:1]))
    if not exported:
        assert "no data" in card and row[:1] in ("", "–")
        return
    mean = card.split()[1]
    assert fmean(one["per_night"] for one in exported.values()) == number(mean)
    assert row.startswith(f"{mean} ({len(exported)})")
    trend = re.findall(r'class="trend (\w+)', re.search(r'class="figure".*?</p>', morning, re.S)[0])
    assert trend == re.findall("rising|falling|steady", row)
    begun, past = sum("from" in one for one in flights), flights.count("past peak")
    assert (f"In flight at {begun} of {len(exported)}" if begun else "No flight") in card
    assert re.findall(r"Begun at (\d+)", row) == ([str(begun)] if begun else [])
    assert re.findall(r"Past peak at (\d+)", row) == ([str(past)] if past else [])
