import pytest
import torch

from rigs.trays import drawn, encoded, insects
from trapd.species import TARGETS
from trapd.vision.voc_writer import write_voc


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def drawn_set(root, trays):
    """With the paper's labels."""
    for n in range(trays):
        catch = insects(24, seed=n)
        pixels, boxes = drawn(catch, (1200, 900))
        (photo := root.parent / "tray.jpg").write_bytes(encoded(pixels))
        labels = [str(TARGETS.index(insect.kind) + 1) for insect in catch if insect.kind in TARGETS]
        rows = [(box, label, False) for box, label in zip(boxes, labels, strict=True)]
        write_voc(root, f"托盘{n}", photo, (1200, 900), 400, rows)
    return root


@pytest.fixture(scope="session")
def voc(tmp_path_factory):
    return drawn_set(tmp_path_factory.mktemp("数据"), 8)


@pytest.fixture
def large_voc(tmp_path_factory):
    return drawn_set(tmp_path_factory.mktemp("large"), 40)
