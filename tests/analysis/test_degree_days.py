import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapd.analysis.forecast.degree_day_models import default_model, shipped_models
from trapd.analysis.forecast.degree_days import degree_days

# The University of California's table for Esparto, 1 to 6 January 2020, from the manual of its
# package degday: lowest and highest °F, then triangle and sine degree days between 55 and 93.9.
ESPARTO = [
    (38, 55, 0.00, 0.00),
    (36, 67, 2.32, 3.31),
    (33, 59, 0.31, 0.68),
    (37, 59, 0.36, 0.74),
    (38, 63, 1.28, 1.99),
    (36, 58, 0.20, 0.48),
]


def heat(low, high, *method):
    return float(degree_days(np.array([low], float), np.array([high], float), *method)[0])


@pytest.mark.parametrize(("low", "high", "triangle", "sine"), ESPARTO)
def test_the_university_of_california_s_table(low, high, triangle, sine):
    assert heat(low, high, 55, 93.9, "triangle") == pytest.approx(triangle, abs=0.005)
    assert heat(low, high, 55, 93.9, "sine") == pytest.approx(sine, abs=0.005)


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(60, 85, 22.5), (40, 70, 10), (70, 99, 28), (30, 45, 0)]
)
def test_the_clamped_mean_follows_iowa_state_s_rule_and_its_example(low, high, expected):
    assert heat(low, high, 50, 86, "clamped_mean") == expected


@given(st.floats(-10, 35), st.floats(0, 20), st.sampled_from(["horizontal", "intermediate"]))
def test_each_formula_is_the_area_under_its_curve(low, swing, cutoff):
    phase = (np.arange(5000) + 0.5) / 5000
    for method, shape in (("sine", (1 - np.cos(np.pi * phase)) / 2), ("triangle", phase)):
        curve = low + swing * shape
        area = np.clip(curve, 10, 33).mean() - 10
        area -= np.maximum(curve - 33, 0).mean() * (cutoff == "intermediate")
        assert heat(low, low + swing, 10, 33, method, cutoff) == pytest.approx(area, abs=1e-3)


@pytest.mark.parametrize("method", ["sine", "triangle", "clamped_mean"])
def test_a_day_with_no_temperature_is_not_a_day_with_no_heat(method):
    assert np.isnan(heat(np.nan, np.nan, 10, 30, method))


@pytest.mark.parametrize(
    ("species", "longitude", "zone", "expected"),
    [
        ("corn_borer", -77, "UTC", "ostrinia_nubilalis"),
        ("corn_borer", 125, "Europe/Paris", "ostrinia_furnacalis"),
        ("corn_borer", None, "Europe/Paris", "ostrinia_nubilalis"),
        ("bollworm", None, "Europe/Paris", "helicoverpa_armigera"),
        ("bollworm", None, "America/New_York", "helicoverpa_zea"),
        ("bollworm", None, "UTC", "helicoverpa_armigera"),
        ("codling_moth", 0, "UTC", None),
    ],
)
def test_the_place_chooses_the_model(species, longitude, zone, expected):
    assert default_model(species, longitude, zone) == expected


def test_migrants_have_no_generation():
    assert not any(
        shipped_models()[n].generation for n in ("spodoptera_exigua", "mythimna_separata")
    )
