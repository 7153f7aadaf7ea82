"""The field as it really is: true time, flights of moths, the tray, and faults that come and go."""

import math
import threading
from bisect import bisect, insort
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np

from trapd.records import Stamp
from trapd.species import TARGETS
from trapd.vision.synthetic.tray import Insect, random_catch

WIDTH_MM, HEIGHT_MM = 400, 300
CALM_DAYS = 8
BAD_PHOTOS = ("lens fogged", "no video", "black and white", "lens misted", "small photo")
# The longest that each fault lasts, in days.
LASTING_FAULTS = {
    "broker away": 30,
    "acknowledgements dropped": 6,
    "camera dead": 7,
    "camera hung": 3,
    "half a photo": 3,
    "camera flaky": 12,
    **dict.fromkeys(BAD_PHOTOS, 9),
    "cleaner jammed": 14,
    "disk full": 4,
    "disk read-only": 3,
    "disk flaky": 8,
    "battery flat": 6,
    "model damaged": 8,
    "counting slow": 5,
    "no time sync": 25,
    "power cuts": 20,
    "office away": 20,
    "broker's queue full": 10,
    "broker over quota": 6,
    "small packets": 20,
    "stray messages": 10,
    "card cloned": 8,
    "lures forgotten": 60,
    "disk taken by another program": 12,
    "battery not in the config": 12,
    "width not in the config": 12,
}
SUDDEN_FAULTS = (
    "clock jumps",
    "clock starts in 1970",
    "database damaged",
    "broker loses its data",
    "office backed up",
    "office restored",
)
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_BOOTING = timedelta(seconds=40)
_NIGHT_HOURS, _BY_DAY = 9.5, 0.1  # from dusk; and the share of moths that land at any hour

_DAY_HOURS = range(5, 18)
_IN_A_STEP = 0.01  # the chance of a moth in each short wait: by itself, one would hardly ever come


class PowerCut(BaseException):
    """Not an Exception, so that nothing in the trap can catch it."""


@dataclass(frozen=True)
class Arrival:
    at: datetime
    insect: Insect


def flight_rates(days: np.ndarray, peaks: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Moths a night on these days, from flights with these peaks."""
    return 0.25 + (heights * np.exp(-(((days[:, None] - peaks) / 5.5) ** 2))).sum(1)


class World:
    """It is also the trap's clock."""

    def __init__(
        self,
        seed: int,
        days: int,
        faults: bool,
        first: datetime | None = None,
        may_rename: bool = True,
    ) -> None:
        self.seed, self.days, self.has_faults, self.may_rename = seed, days, faults, may_rename
        self.rng = rng = np.random.default_rng(seed)
        self.zone = ZoneInfo(("Asia/Shanghai", "Europe/Berlin", "America/New_York")[seed % 3])
        first = first or datetime(2026, 6 if seed % 3 == 0 else 8, 20, 10, 30, tzinfo=self.zone)
        self.now = first.astimezone(timezone.utc)
        self.end = self.now + timedelta(days)
        self.stopping = threading.Event()
        self.tray: list[Arrival] = []
        self.landed: list[Arrival] = []
        self.unseen = 0
        self.capture_times: dict[str, datetime] = {}
        self.photographed: dict[str, list[Arrival]] = {}
        self.suffered: Counter[str] = Counter()
        self.never_syncs = faults and rng.random() < 0.05
        # Every fifth board powers off between readings, and boots from the time that it saved.
        self.powers_off = faults and seed % 5 == 0
        self.never_syncs |= self.powers_off and seed % 2 == 0
        self._backed_since = _EPOCH
        self._coming = sorted(self._flights(days))
        self._boots, self._booted, self._error = 1, self.now - timedelta(minutes=1), timedelta(0)
        self.lasting_faults: list[tuple[datetime, datetime, str]] = []
        self.sudden_faults: list[tuple[datetime, str]] = []
        if faults:
            self._plan_faults(days - CALM_DAYS)

    def nightly_rates(self, species: str, days: int) -> np.ndarray:
        peaks = np.arange(self.rng.uniform(12, 34), days + 20, self.rng.uniform(32, 45))
        return flight_rates(np.arange(days), peaks, self.rng.uniform(3, 14, len(peaks)))

    def _flights(self, days: int) -> list[tuple[datetime, str]]:
        rng, moths = self.rng, []
        for species in TARGETS:
            for day, rate in enumerate(self.nightly_rates(species, days)):
                dusk = datetime.combine(self.now.date() + timedelta(day), time(19), self.zone)
                for hours in rng.uniform(0, _NIGHT_HOURS, rng.poisson(rate)):
                    if self.has_faults and rng.random() < _BY_DAY:
                        hours = rng.uniform(0, 24)
                    moths.append(
                        ((dusk + timedelta(hours=hours)).astimezone(timezone.utc), species)
                    )
        return moths

    def _plan_faults(self, days: float) -> None:
        rng = self.rng
        for name, longest in LASTING_FAULTS.items():
            usual = 0.15 if name in BAD_PHOTOS else 0.45
            for _ in range(rng.poisson(1.5 if name == "power cuts" else usual)):
                first = rng.uniform(0, days)
                last = min(days, first + rng.uniform(0.1, longest))
                self.lasting_faults.append(
                    (self.now + timedelta(first), self.now + timedelta(last), name)
                )
        for name in SUDDEN_FAULTS:
            for day in rng.uniform(0, max(days - 4, 0), rng.poisson(0.6)):
                at = self.now + timedelta(day)
                self.sudden_faults.append((at, name))
                if name.startswith("clock"):
                    self.lasting_faults.append(
                        (at, at + timedelta(rng.uniform(0.01, 4)), "no time sync")
                    )
        for day in rng.uniform(0, days, rng.poisson(max(days, 0) / 10)):
            self._plan_service(self.now + timedelta(day))
        if rng.random() < 0.3:
            started = self.now + timedelta(rng.uniform(0, days))
            self.lasting_faults.append((self.now, started, "office not started"))
        if rng.random() < 0.2 and self.may_rename:
            self.sudden_faults.append((self.now + timedelta(rng.uniform(0, days)), "trap renamed"))
        self.sudden_faults.sort(reverse=True)

    def _plan_service(self, at: datetime) -> None:
        """At any hour. Half the time, the camera dies before it or in it."""
        self.sudden_faults.append((at, "serviced"))
        if self.rng.random() < 0.5:
            dies = at + timedelta(minutes=self.rng.uniform(-20, 40))
            mended = dies + timedelta(hours=self.rng.uniform(0.5, 12))
            self.lasting_faults.append((dies, mended, "camera dead"))

    def suffers(self, fault: str, chance: float = 1) -> bool:
        holds = any(
            name == fault and first <= self.now < last for first, last, name in self.lasting_faults
        )
        strikes = holds and (chance >= 1 or self.rng.random() < chance)
        self.suffered[fault] += strikes
        return strikes

    def step(self) -> None:
        """Called at each step of the trap's work, any of which may be its last."""
        if self.suffers("power cuts", 0.04):
            raise PowerCut

    def read(self) -> Stamp:
        synced = not self.never_syncs and not self.suffers("no time sync")
        self._error = timedelta(0) if synced else self._error
        uptime = (self.now - self._booted).total_seconds()
        at = self.now + self._error
        return Stamp(at=at, boot=f"boot-{self._boots}", uptime_seconds=uptime, trusted=synced)

    def read_backed(self) -> int | None:
        return int((self.now - self._backed_since).total_seconds()) if self.powers_off else None

    def read_volts(self) -> float:
        return 10.9 if self.suffers("battery flat") else 12.7

    def wait(self, seconds: float) -> None:
        span = timedelta(seconds=seconds)
        if self.has_faults and self.rng.random() < _IN_A_STEP:
            insort(self._coming, (self.now + span * self.rng.random(), self.rng.choice(TARGETS)))
        self.advance(self.now + span)
        self.step()

    def advance(self, to: datetime) -> None:
        """Time passes, and moths land."""
        self.now = max(self.now, to)
        while self._coming and self._coming[0][0] <= self.now:
            at, species = self._coming.pop(0)
            present = [arrival.insect for arrival in self.tray[-60:]]
            insect = random_catch(self.rng, 1, WIDTH_MM, HEIGHT_MM, present)[-1]
            self.tray.append(Arrival(at, insect._replace(kind=str(species))))
            self.landed.append(self.tray[-1])

    def landed_between(self, after: datetime, until: datetime) -> list[Arrival]:
        first, last = (bisect(self.landed, at, key=lambda one: one.at) for at in (after, until))
        return self.landed[first:last]

    def sweep(self, share: float) -> None:
        """Even a sound cleaner leaves a moth now and then."""
        if not self.suffers("cleaner jammed"):
            gone = [arrival for arrival in self.tray if self.rng.random() <= 0.98 * share]
            self.tray = [arrival for arrival in self.tray if arrival not in gone]
            self._set_aside_unseen(gone)

    def empty_by_hand(self) -> None:
        """The trap must show a gap for a moth that lands in a service by night."""
        gone, self.tray = self.tray, []
        self._set_aside_unseen(a for a in gone if a.at.astimezone(self.zone).hour in _DAY_HOURS)

    def _set_aside_unseen(self, gone: Iterable[Arrival]) -> None:
        """No reading can have a moth that came and went after the last photo."""
        last_photo = next(reversed(self.capture_times.values()), _EPOCH)
        for arrival in gone:
            if arrival.at > last_photo:
                self.landed.remove(arrival)
                self.unseen += 1

    def reboot(self, clock_lost: bool = False) -> None:
        hours = math.exp(self.rng.uniform(math.log(0.02), math.log(40)))
        self.power_off(timedelta(hours=hours))
        if clock_lost:
            self._error, self._backed_since = _EPOCH - self._booted, self._booted

    def power_off(self, span: timedelta) -> None:
        """The trap is running again after `span`."""
        self.advance(self.now + span)
        self._boots, self._booted = self._boots + 1, self.now - _BOOTING
        if self.powers_off:
            self._error -= span - _BOOTING

    def jump_clock(self) -> None:
        days = math.exp(self.rng.uniform(math.log(0.05), math.log(4000)))
        self._error += timedelta(float(self.rng.choice([-1, 1])) * days)
