import pytest

from trapd.vision.bundle import open_bundle
from trapnet.bundling import scored
from trapnet.data.sets import read_set


@pytest.mark.long
def test_the_shipped_model_finds_real_moths_and_leaves_the_rest(data):
    report = scored(open_bundle(), read_set(data / "belt", 200).val, None)
    recall, taken = report["species"]["any moth"]["recall"], report["non_moths_taken"]
    assert (recall["of"], taken["of"]) == (78, 46)
    assert recall["value"] >= 0.85
    assert taken["hits"] <= 2
