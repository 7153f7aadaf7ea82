"""Made-up weather and flights, and a server on loopback that answers as Open-Meteo's docs say."""

import json
import math
import threading
from datetime import date, datetime, time, timedelta, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from sqlalchemy import func, select, update

from trapd.office.store.batch import Batch
from trapd.records import Reading
from trapd.storage.tables import readings

PEAK = date(2026, 6, 15)


def days_from(first, last):
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def steady(first=date(2025, 1, 1), last=date(2026, 12, 31), low=15, high=25):
    """10 degree days each day, above a base of 10."""
    return dict.fromkeys(days_from(first, last), (low, high))


def weather_file(path, days):
    lines = [f"{day},{high},{low}\n" for day, (low, high) in days.items()]
    path.write_text("".join(["date,tmax_c,tmin_c\n", *lines]))
    return path


def flight_counts(peak=PEAK, height=20, before=30, after=25):
    """Moths in each night."""
    nights = range(-before, after + 1)
    return {peak + timedelta(n): round(height * math.exp(-((n / 4) ** 2) / 2)) for n in nights}


def nightly_readings(trap, counts, species="corn_borer", zone="Europe/Paris"):
    for day, moths in counts.items():
        end = datetime.combine(day, time(7), timezone.utc)
        names = {"trap": trap, "id": f"{trap}-{day}", "sequence": day.toordinal() - 730_000}
        times = {"start": end - timedelta(1), "end": end, "timezone": zone}
        yield Reading(**names, **times, revision=1, nights=1, counts={species: moths})


def store_counts(fleet, trap, counts, **options):
    batch = Batch()
    for reading in nightly_readings(trap, counts, **options):
        batch.add(trap, reading)
    fleet.save(batch)


def spoil_a_reading(fleet, trap):
    """Its first gets a time zone that this machine lacks, as in a store from another."""
    first = select(func.min(readings.c.number)).filter_by(trap=trap).scalar_subquery()
    with fleet.writing() as connection:
        spoilt = update(readings).where(readings.c.number == first)
        connection.execute(spoilt.values(timezone="Gone/Away"))


class OpenMeteoMock(HTTPServer):
    """Set `answer` to a status and a body to get that instead.

    It `refuses` some latitudes, and answers 403 for the archive unless it `has_archive`.
    """

    def __init__(self, today):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.today, self.asked, self.answer, self.nulls = today, [], None, set()
        self.refuses, self.has_archive = set(), True
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def daily(self, path, query):
        """Raises ValueError where the service answers 400."""
        if abs(float(query["latitude"])) > 90 or query.get("timezone") != "auto":
            raise ValueError("Latitude must be in range of -90 to 90°")
        if float(query["latitude"]) in self.refuses:
            raise ValueError("No data is available for this location")
        if path == "/v1/archive":
            if not self.has_archive:
                raise PermissionError("This needs the Professional plan")
            first, last = (date.fromisoformat(query[end]) for end in ("start_date", "end_date"))
            if not date(1940, 1, 1) <= first <= last <= self.today:
                raise ValueError("Parameter 'end_date' is out of allowed range")
            known = days_from(first, min(last, self.today - timedelta(5)))
        else:
            past, ahead = int(query.get("past_days", 0)), int(query.get("forecast_days", 7))
            if path != "/v1/forecast" or not (0 <= past <= 92 and 0 <= ahead <= 16):
                raise ValueError("Past days is invalid. Allowed range 0 to 92")
            first, last = self.today - timedelta(past), self.today + timedelta(ahead - 1)
            known = days_from(first, last)
        days, known = days_from(first, last), set(known) - self.nulls
        values = {"temperature_2m_max": 25.0, "temperature_2m_min": 15.0}
        return {"time": [str(day) for day in days]} | {
            name: [values[name] if day in known else None for day in days]
            for name in query["daily"].split(",")
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        self.server.asked.append((address.path, query))
        try:
            status, body = self.server.answer or (
                200,
                {"daily": self.server.daily(address.path, query)},
            )
        except ValueError as error:
            status, body = 400, {"error": True, "reason": str(error)}
        except PermissionError as error:
            status, body = 403, {"error": True, "reason": str(error)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
