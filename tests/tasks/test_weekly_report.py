from datetime import datetime, timedelta, timezone

from trapd.tasks.publishing.weekly_report import weekly_report

NOW = datetime(2026, 7, 8, tzinfo=timezone.utc)


def totals(store, trap, **options):
    rows = weekly_report(store, NOW, trap=trap, **options)
    return [(row["monday"], row["total"]) for row in rows if row["species"] == "armyworm"]


def test_a_trap_that_promised_a_reading_and_sent_none_has_empty_weeks(bench):
    promised = {"mute": NOW - timedelta(7), "new": NOW + timedelta(1)}
    empty = [("2026-06-29", None), ("2026-07-06", None)]
    assert totals(bench.trap.store, None, first_due=promised) == empty


def test_a_reading_dated_in_the_future_hides_no_overdue_week(bench):
    bench.catch(2)
    bench.wait(24 * 3000)
    bench.tick()
    last, store = bench.trap.store.last_reading(), bench.trap.store
    stray = last.but(revision=2, start=last.end - timedelta(2), nights=2)
    store.save_reading(stray, store.capture(last.id), [], hurry=False)
    assert totals(store, "bench", until=NOW.date()) == [
        ("2026-06-15", 2), ("2026-06-22", None), ("2026-06-29", None), ("2026-07-06", None)
    ]  # fmt: skip
