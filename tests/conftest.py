import os
from pathlib import Path

import pytest
from hypothesis import settings

from rigs.bench import Bench
from rigs.camera import HttpCamera
from rigs.mosquitto import Mosquitto
from rigs.site import Site
from rigs.trays import pictured

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collectstart():
    pictured.clear()


def pytest_runtest_logstart():
    pictured.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("hardware"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    if "TRAPD_DATA" not in os.environ:
        pytest.skip("TRAPD_DATA does not name the folder of real photos (docs/architecture.md)")
    return Path(os.environ["TRAPD_DATA"])


@pytest.fixture(scope="session")
def counter():
    from trapd.vision.bundle import open_bundle
    from trapd.vision.counter import Counter

    return Counter(open_bundle())


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as running:
        yield running


@pytest.fixture
def camera():
    with HttpCamera() as running:
        yield running


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as made:
        yield made


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path / "bench")
    yield made
    made.trap.store.close()
