"""A trap's accuracy card: what the model counted before each check, against what a person found."""

import math
from collections.abc import Sequence

from trapd.records import Accuracy, Agreement, Check, Count
from trapd.species import UNIDENTIFIED, in_order, total_of

_NEWEST = 10  # older checks are of a model that had been taught less
_ENOUGH_CHECKS, _ENOUGH_MOTHS, _GOOD_ERROR = 3, 30, 0.1
_NINE_IN_TEN = 1.645  # standard deviations
_USUAL_ERROR = 0.5  # in units of `_scale`. It weighs as much as one check


def _finished(checks: Sequence[Check]) -> list[Check]:
    done = [check for check in checks if check.person is not None]
    return sorted(done, key=lambda check: check.sequence)[-_NEWEST:]


def _pairs(checks: Sequence[Check], key: str | None = None) -> list[tuple[int, int]]:
    """The model's count and the person's, of one species or of all moths."""
    pairs = []
    for check in checks:
        person = check.person or {}
        if key is None:
            pairs.append((sum(check.model.values()), sum(person.values())))
        elif not (check.by_hand and person.keys() == {UNIDENTIFIED}):  # that is a total alone
            pairs.append((check.model.get(key, 0), person.get(key, 0)))
    return pairs


def _agreement(pairs: Sequence[tuple[int, int]]) -> Agreement:
    model, person = sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)
    off = sum(abs(counted - found) for counted, found in pairs)
    return Agreement(
        model=model,
        person=person,
        error=round(off / person, 3) if person else None,
        bias=round((model - person) / person, 3) if person else None,
    )


def accuracy_of(checks: Sequence[Check]) -> Accuracy:
    """More checks are needed while they are few, or the last ones were more than 10 % off."""
    done = _finished(checks)
    keys = in_order(key for check in done for key in {**check.model, **(check.person or {})})
    species = {key: _agreement(_pairs(done, key)) for key in keys}
    total, last = _agreement(_pairs(done)), done[-_ENOUGH_CHECKS:]
    moths = sum(found for _, found in _pairs(last))
    miscounted = sum(abs(counted - found) for counted, found in _pairs(last))
    misnamed = sum(abs(counted - found) for key in keys for counted, found in _pairs(last, key))
    are_few = len(done) < _ENOUGH_CHECKS or total.person < _ENOUGH_MOTHS
    return Accuracy(
        checks=len(done),
        total=total,
        species={key: own for key, own in species.items() if own.model or own.person},
        needs_more=are_few or max(miscounted, misnamed) > _GOOD_ERROR * moths,
    )


def _scale(moths: float) -> float:
    """Chance errors grow as the root of a count, and a camera's own errors in step with it."""
    return math.sqrt(1 + moths + (moths / 5) ** 2)


def checked_bounds(count: int, bounds: tuple[int, int], checks: Sequence[Check]) -> tuple[int, int]:
    """The model's `bounds`, cut to where the checks put the truth nine times in ten.

    A bound that the checks expect the truth to pass moves out instead.
    """
    pairs = [pair for pair in _pairs(_finished(checks)) if any(pair)]
    if len(pairs) < _ENOUGH_CHECKS or count > 2 * max(counted for counted, _ in pairs):
        return bounds
    errors = [(found - counted) / _scale(counted) for counted, found in pairs]
    bias = sum(errors) / (len(errors) + 1)
    squares = _USUAL_ERROR**2 + sum((error - bias) ** 2 for error in errors)
    reach = _NINE_IN_TEN * math.sqrt(squares / len(errors))
    least, likely, most = (round(count + _scale(count) * (bias + n)) for n in (-reach, 0, reach))
    lower = least if likely < bounds[0] else max(least, bounds[0])
    upper = most if likely > bounds[1] else min(most, bounds[1])
    return max(0, min(lower, count)), max(upper, count)


def with_checked_bounds(count: Count, checks: Sequence[Check]) -> Count:
    """The buried moths stay out of the lower bound, and the doubtful finds in the upper."""
    total, doubtful = total_of(count.moths), len(count.doubtful)
    own = sum(moth.sure for moth in count.moths), total + doubtful + count.hidden
    lower, upper = checked_bounds(total, own, checks) if total else own
    if (lower, upper) == own:
        return count
    sure = {moth.id for moth in sorted(count.moths, key=lambda moth: -moth.score)[:lower]}
    return count.but(
        moths=tuple(moth.but(sure=moth.id in sure) for moth in count.moths),
        hidden=max(0, upper - total - doubtful),
    )
