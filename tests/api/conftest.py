import pytest

import trapd
from rigs.trays import drawn, insects
from trapd.species import TARGETS


@pytest.fixture(scope="session")
def quick():
    return trapd.Counter(400, lures=TARGETS)


@pytest.fixture(scope="session")
def tray():
    """Its pixels, and its 8 moths' boxes."""
    return drawn(insects(8, seed=2))
