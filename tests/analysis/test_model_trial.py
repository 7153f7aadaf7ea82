import pytest

from trapd.analysis.review.model_trial import mistakes_of
from trapd.records import Moth


def moth(place, species="armyworm", reviewed=False):
    box = (place * 100, 0, place * 100 + 50, 50)
    return Moth(box=box, species=species, score=1, reviewed=reviewed)


REVIEWED = [moth(0, "bollworm", True), moth(1), moth(2, "not_a_moth", True)]
RIGHT = [moth(0, "bollworm"), moth(1)]


@pytest.mark.parametrize(
    ("found", "missed_false_misnamed"),
    [
        (RIGHT, (0, 0, 0)),
        ([], (2, 0, 0)),
        ([moth(0), moth(1)], (0, 0, 1)),
        ([RIGHT[0], moth(1, "corn_borer")], (0, 0, 0)),  # nobody named that one
        ([*RIGHT, moth(2)], (0, 1, 0)),
        ([*RIGHT, moth(3)], (0, 0, 0)),  # nobody judged that place
        ([*RIGHT, moth(4)], (0, 1, 0)),
        ([*RIGHT, moth(1.05)], (0, 1, 0)),
    ],
)
def test_mistakes_are_counted_against_what_a_person_said_or_left(found, missed_false_misnamed):
    assert mistakes_of(found, REVIEWED, [moth(3).box]) == missed_false_misnamed
