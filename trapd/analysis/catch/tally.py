"""From the moths of a capture, and what people said of them, to a reading."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from trapd.analysis.catch.corrections import Counted, is_finished, overlaps_any, unsettled
from trapd.analysis.catch.finds import Finds
from trapd.analysis.catch.lure_log import baited
from trapd.analysis.catch.scale import fits_width, lengths_mm
from trapd.analysis.clock.nights import known_start, nights_between
from trapd.config import Config
from trapd.records import (
    Capture,
    Correction,
    Count,
    Findings,
    Judgement,
    Lure,
    Moth,
    PeriodStart,
    Reading,
)
from trapd.species import NOT_A_MOTH, UNIDENTIFIED, tally, with_targets

_LIES_ON = 0.1  # the overlap of two boxes


def unlured(
    lures: Sequence[Lure], start: datetime | None, end: datetime, listed: Sequence[str] = ()
) -> tuple[str, ...]:
    """Where lures are logged, the species that had no live one through most of a period."""
    middle = start + (end - start) / 2 if start else end
    in_place = {lure.species: lure for lure in lures if lure.at <= middle}
    live = {key for key, lure in in_place.items() if middle < lure.expires}
    expected = (listed or with_targets(in_place)) if in_place else []
    return tuple(key for key in expected if key not in live)


class _Catch(NamedTuple):
    counts: dict[str, int] | None = None
    bounds: dict[str, tuple[int, int]] | None = None
    total_bounds: tuple[int, int] | None = None
    baseline_unknown: bool = False
    uncertain: bool = False


def _start_of(capture: Capture, before: Sequence[Capture]) -> PeriodStart:
    since = before[0] if before else None
    baselines = [one.count for one in before if one.purpose == "baseline" and one.count]
    new = tally((moth for count in baselines for moth in count.moths if moth.new), ())
    return PeriodStart(
        hidden=since.count.hidden if since and since.count and since.id == capture.earlier else 0,
        new_after_sweep={key: moths for key, moths in new.items() if moths},
        baseline_unknown=capture.baseline_unknown,
        gap=capture.since not in (capture.earlier, None),
    )


def hidden_new(count: Count, start: PeriodStart, moths: Sequence[Moth]) -> int:
    """How many more new moths there may be, that are not counted as new.

    A moth that lands squarely on an old one can be taken for it. So for each new moth that is
    seen to lie on an old one, another may be lost.
    """
    counted = [moth for moth in moths if moth.species != NOT_A_MOTH]
    lies_on_old = overlaps_any((moth for moth in counted if not moth.new), _LIES_ON)
    on_old = sum(lies_on_old(moth.box) for moth in counted if moth.new)
    return max(count.hidden - start.hidden, on_old)


def _catch(capture: Counted, count: Count, start: PeriodStart, moths: Sequence[Moth]) -> _Catch:
    """The new moths. Those that were new after the last sweep are in the upper bounds alone."""
    catch, extra = _since_baseline(capture, count, start, moths), start.new_after_sweep
    if not extra or catch.counts is None:
        return catch
    bounds = catch.bounds or {key: (n, n) for key, n in catch.counts.items()}
    least, most = catch.total_bounds or (sum(catch.counts.values()),) * 2
    return catch._replace(
        bounds={
            key: (lower, upper + sum(extra.get(name, 0) for name in {key, UNIDENTIFIED}))
            for key, (lower, upper) in bounds.items()
        },
        total_bounds=(least, most + sum(extra.values())),
        uncertain=True,
    )


def _since_baseline(
    capture: Counted, count: Count, start: PeriodStart, moths: Sequence[Moth]
) -> _Catch:
    doubtful = unsettled(capture, moths)
    new_moths, new_doubtful = [m for m in moths if m.new], [d for d in doubtful if d.new]
    is_settled = is_finished(capture, moths)
    new = Finds(new_moths, new_doubtful, 0 if is_settled else hidden_new(count, start, moths))
    counts = tally(new_moths, count.species)
    if count.compared and not start.baseline_unknown:
        if not new.uncertain:
            return _Catch(counts)
        return _Catch(counts, new.bounds(counts), new.total_bounds, uncertain=True)
    # After a gap, a moth that the last usable photo lacks may still predate the period.
    surely_new = new if count.compared and not start.gap else Finds()
    present = Finds(moths, doubtful, 0 if is_settled else count.hidden)
    keys = tally(moths, count.species)
    lower, upper = surely_new.bounds(keys), present.bounds(keys)
    uncertain = new.uncertain or present.uncertain
    # The new finds can be in doubt where all finds together are not.
    bounds = {key: (lower[key][0], max(lower[key][1], upper[key][1])) for key in keys}
    least, most = surely_new.total_bounds
    return _Catch(counts, bounds, (least, max(most, present.total_bounds[1])), True, uncertain)


def _moth_flags(count: Count | None, moths: Sequence[Moth]) -> dict[str, bool]:
    return Finds([moth for moth in moths if moth.new]).flags(count.lure) if count else {}


def _photo_flags(capture: Capture, moths: Sequence[Moth], lures: Sequence[Lure]) -> list[str]:
    if capture.photo is None:
        return []
    lengths = lengths_mm(moths, capture.photo.width / capture.counted_width_mm)
    fits = fits_width(lengths, baited(lures, capture.stamp.at))
    return [*capture.photo.flags, "width_doubtful"] if fits is False else list(capture.photo.flags)


def reading_of(
    capture: Capture,
    before: Sequence[Capture],
    moths: Sequence[Moth],
    lures: Sequence[Lure],
    config: Config,
    sequence: int,
) -> Reading:
    """`before` has the capture that began the period, and those of its sweeps, newest first."""
    since = before[0] if before else None
    start = known_start(since.stamp, capture.stamp) if since else None
    count = None if capture.gap else capture.count
    catch = _catch(capture, count, _start_of(capture, before), moths) if count else _Catch()
    lapsed = unlured(lures, start, capture.stamp.at, config.trap.species)
    flags = {
        "gap": bool(capture.gap),
        capture.gap or "": bool(capture.gap),
        "uncounted": not capture.gap and count is None,
        "before_sweep": capture.purpose == "before_sweep",
        "start_unknown": start is None,
        "baseline_unknown": catch.baseline_unknown,
        "uncertain": catch.uncertain,
        "crowded": bool(count and count.crowded),
        **_moth_flags(count, moths),
        **dict.fromkeys(_photo_flags(capture, moths, lures) if count else (), True),
        "clock_doubtful": not capture.stamp.trusted or bool(since and not since.stamp.trusted),
        "lure_lapsed": bool(lapsed),
        "reviewed": is_finished(capture, moths),
    }
    return Reading(
        trap=config.trap.id,
        id=capture.id,
        revision=1,
        sequence=sequence,
        start=start,
        end=capture.stamp.at,
        nights=nights_between(start, capture.stamp.at, config.trap.zone) if start else None,
        counts=catch.counts,
        bounds=catch.bounds,
        total_bounds=catch.total_bounds,
        provisional=count.provisional if count else (),
        unlured=lapsed,
        flags=tuple(flag for flag, holds in flags.items() if holds),
        model=count.model if count else None,
        runtime=count.runtime if count else None,
        series=capture.series,
        timezone=config.trap.timezone,
        simulated=config.simulated,
    )


def findings_of(
    reading: Reading,
    capture: Capture,
    before: Sequence[Capture],
    corrections: Sequence[Correction],
    thresholds: Mapping[str, float],
) -> Findings:
    assert capture.photo and capture.count
    return Findings(
        revision=reading.revision,
        end=reading.end if capture.stamp.trusted else None,
        nights=reading.nights,
        width=capture.photo.width,
        height=capture.photo.height,
        width_mm=capture.counted_width_mm,
        start=_start_of(capture, before),
        count=capture.count.but(fixtures=(), runtime_note=None),
        corrections=tuple(Judgement.model_validate(vars(one)) for one in corrections),
        thresholds=dict(thresholds),
    )


def counted_again(reading: Reading, findings: Findings, moths: Sequence[Moth]) -> Reading:
    """The reading as its trap will revise it, once these are its moths."""
    catch = _catch(findings, findings.count, findings.start, moths)
    flags = {
        "uncertain": catch.uncertain,
        **_moth_flags(findings.count, moths),
        "reviewed": is_finished(findings, moths),
    }
    kept = [flag for flag in reading.flags if flag not in flags]
    return reading.but(
        counts=catch.counts,
        bounds=catch.bounds,
        total_bounds=catch.total_bounds,
        flags=(*kept, *(flag for flag, holds in flags.items() if holds)),
    )
