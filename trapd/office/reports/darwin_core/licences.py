"""The three licences that GBIF takes."""

from typing import NamedTuple


class Licence(NamedTuple):
    title: str
    url: str


LICENCES = {
    "cc0": Licence("CC0 1.0", "http://creativecommons.org/publicdomain/zero/1.0/legalcode"),
    "cc-by": Licence("CC BY 4.0", "http://creativecommons.org/licenses/by/4.0/legalcode"),
    "cc-by-nc": Licence("CC BY-NC 4.0", "http://creativecommons.org/licenses/by-nc/4.0/legalcode"),
}
STRICTEST = "cc-by-nc"
