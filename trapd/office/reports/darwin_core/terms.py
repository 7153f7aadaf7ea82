"""A reading as a Darwin Core event, and its counts as occurrences."""

import math
import uuid
from collections.abc import Callable, Iterator
from typing import Any
from zoneinfo import ZoneInfo

from trapd.office.store.traps import KnownTrap
from trapd.records import IMPORTED, VISIT, Reading
from trapd.species import UNIDENTIFIED, display_name

Terms = dict[str, Any]
EVENT = (
    *("eventID", "eventDate", "samplingProtocol", "sampleSizeValue", "sampleSizeUnit"),
    *("locationID", "locality", "decimalLatitude", "decimalLongitude", "geodeticDatum"),
    *(
        "coordinateUncertaintyInMeters",
        "dataGeneralizations",
        "informationWithheld",
        "eventRemarks",
        "license",
    ),
)
OCCURRENCE = (
    *("eventID", "occurrenceID", "basisOfRecord", "occurrenceStatus", "individualCount"),
    *("organismQuantity", "organismQuantityType", "lifeStage", "scientificName", "kingdom"),
    *("vernacularName", "identificationVerificationStatus", "identificationRemarks"),
    "occurrenceRemarks",
)
_KM_A_DEGREE = 111.2


def location(trap: KnownTrap, blur_km: float | None) -> Terms:
    """A blurred trap has only a code, since its id or name may be a farm's."""
    if blur_km:
        code = f"site-{_digest(trap.id)[:8]}"
        terms: Terms = {"locationID": code, "informationWithheld": "the trap's name"}
    else:
        terms = {"locationID": trap.id, "locality": trap.name}
    if trap.latitude is None or trap.longitude is None:
        return terms
    north, east = trap.latitude, trap.longitude
    if blur_km:
        north, east = blurred(north, east, blur_km)
        terms["coordinateUncertaintyInMeters"] = math.ceil(750 * blur_km + 20)  # past the corners
        terms["dataGeneralizations"] = f"the place is the centre of a {blur_km:g} km grid cell"
    return terms | {"decimalLatitude": north, "decimalLongitude": east, "geodeticDatum": "WGS84"}


def blurred(latitude: float, longitude: float, km: float) -> tuple[float, float]:
    """The centre of a fixed grid's cell. Random offsets could be averaged away across exports."""

    def centre(degrees: float, step: float, most: int) -> float:
        return round(min(most, max(-most, (math.floor(degrees / step) + 0.5) * step)), 4)

    north = centre(latitude, km / _KM_A_DEGREE, 90)
    shrink = max(0.01, math.cos(math.radians(north)))
    return north, centre(longitude, km / _KM_A_DEGREE / shrink, 180)


def event(reading: Reading) -> Terms:
    zone, by_hand = ZoneInfo(reading.timezone), _is_by_hand(reading)
    moments = [moment.astimezone(zone) for moment in (reading.start, reading.end) if moment]
    times = [str(m.date()) if by_hand else m.isoformat(timespec="seconds") for m in moments]
    return {
        "eventID": _event_id(reading),
        "eventDate": "/".join(times),
        "samplingProtocol": "moth trap, counted by hand" if by_hand else "moth trap with a camera",
        "sampleSizeValue": reading.nights or None,
        "sampleSizeUnit": "trap nights" if reading.nights else None,
        "eventRemarks": " ".join([*reading.flags, *["simulated"] * reading.simulated]),
    }


def occurrences(reading: Reading, name_of: Callable[[str], str]) -> Iterator[Terms]:
    event_id, by_hand = _event_id(reading), _is_by_hand(reading)
    for species, count in (reading.counts or {}).items():
        lower, upper = (reading.bounds or {}).get(species, (count, count))
        if "baseline_unknown" in reading.flags:  # the rest may have come before the event
            count = lower
        if count or _is_absent(reading, species, upper):
            yield {
                "eventID": event_id,
                "occurrenceID": f"{event_id}:{species}",
                "basisOfRecord": "HumanObservation" if by_hand else "MachineObservation",
                "occurrenceStatus": "present" if count else "absent",
                "individualCount": count,
                "organismQuantity": count,
                "organismQuantityType": "individuals",
                "lifeStage": "adult",
                "scientificName": name_of(species),
                "kingdom": "Animalia",
                "vernacularName": display_name(species),
                "occurrenceRemarks": f"between {lower} and {upper}" if lower < upper else None,
            } | ({} if by_hand else _identification(reading, species))


def _is_by_hand(reading: Reading) -> bool:
    """A scout's photo is counted by a model."""
    return IMPORTED in reading.flags and reading.model is None


def _event_id(reading: Reading) -> str:
    """A camera's reading has an id for good. A hand count's changes with each import."""
    if IMPORTED in reading.flags and VISIT not in reading.flags:
        zone = ZoneInfo(reading.timezone)
        days = [str(m.astimezone(zone).date()) for m in (reading.start, reading.end) if m]
        return _digest("/".join([reading.trap, *days]))
    return _digest(f"{reading.trap}/{reading.id}")


def _digest(text: str) -> str:
    """So that an id does not spell out a blurred trap's."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, text))


def _is_absent(reading: Reading, species: str, upper: int) -> bool:
    """Whether a zero says that the species was not there."""
    if upper > 0 or species in (UNIDENTIFIED, *reading.unlured) or reading.nights == 0:
        return False
    # With no bounds to rule it out, any moth that a camera left unnamed may be this species.
    is_ruled_out = _is_by_hand(reading) or species in (reading.bounds or {})
    return is_ruled_out or not (reading.counts or {}).get(UNIDENTIFIED)


def _identification(reading: Reading, species: str) -> Terms:
    remarks = [f"named by the model {reading.model or ''}".strip()]
    if species in reading.provisional:
        remarks.append("from few examples")
    if "reviewed" in reading.flags:
        remarks.append("a person reviewed some or all moths")
    return {
        "identificationVerificationStatus": "unverified",
        "identificationRemarks": ", ".join(remarks),
    }
