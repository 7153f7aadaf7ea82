"""Species keys, and the names that people give them."""

import difflib
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping

from trapd.errors import UsageError
from trapd.records import Moth, Reading

TARGETS = ("armyworm", "bollworm", "corn_borer", "beet_armyworm")
UNIDENTIFIED = "unidentified"
NOT_A_MOTH = "not_a_moth"
UNSURE = "unsure"  # a label that is neither an example nor background
MOST_SPECIES = 40
ENOUGH_EXAMPLES = 8  # a species with fewer is provisional
# The longer side of a moth's box: from a small one with folded wings, to a large one's wingspan.
LENGTHS_MM = {
    "armyworm": (14, 42),
    "bollworm": (14, 40),
    "corn_borer": (12, 34),
    "beet_armyworm": (9, 28),
}
_LEAST_SHOWN = 0.8  # of that length, where a moth lies aslant or partly under another

# The digits are the class names of the YOLOv4-Corn paper's VOC files.
_NAMES = {
    "armyworm": "1, oriental armyworm, Mythimna separata, 黏虫, 粘虫, 黏蟲, 粘蟲",
    "bollworm": "2, cotton bollworm, Helicoverpa armigera, 棉铃虫, 棉鈴蟲",
    "corn_borer": "3, Asian corn borer, Ostrinia furnacalis, 玉米螟, 亚洲玉米螟, 亞洲玉米螟",
    "beet_armyworm": "4, Spodoptera exigua, 甜菜夜蛾",
    UNIDENTIFIED: "moth, another moth, other moth, other moths, 其他蛾, 其他蛾类, 未识别",
    NOT_A_MOTH: "not moth, non moth, no moth, 非蛾, 非蛾类, 不是蛾",
}
_BYCATCH = set(
    "ant bee beetle beetles bug chafer cricket debris dirt flies fly insect lacewing locust "
    "mosquito skeeter spider wasp anomala chrysopidae coridius gryllidae gryllotalpa holotrichia "
    "nilaparvata sirthenea sogatella trichoptera 甲虫 金龟子 苍蝇 蚊子 蟋蟀 蝼蛄 杂物".split()
)
# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = {
    "armyworm": "#d55e00",
    "bollworm": "#0072b2",
    "corn_borer": "#009e73",
    "beet_armyworm": "#cc79a7",
    UNIDENTIFIED: "#666666",
    NOT_A_MOTH: "#bbbbbb",
}
_SITE_COLOURS = ("#e69f00", "#56b4e9", "#000000")


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", label).casefold())


_KEYS = {
    "".join(_words(name)): key for key, names in _NAMES.items() for name in [key, *names.split(",")]
}


def species_key(label: str) -> str:
    """The key for a label in any spelling. An unknown species gets a key made of its words."""
    words = _words(label)
    return _KEYS.get("".join(words), "_".join(words))


def misspelt_for(key: str) -> str | None:
    """The species that an unknown key nearly spells. `fall_armyworm` is a species of its own."""
    words = set(key.split("_"))
    if key in _NAMES or any(words > set(target.split("_")) for target in TARGETS):
        return None
    close = difflib.get_close_matches(key.replace("_", ""), _KEYS, n=1, cutoff=0.85)
    return _KEYS[close[0]] if close else None


def mapped_key(label: str, class_map: Mapping[str, str]) -> str:
    """The key for a label under `--map`. `*` stands for every label that the map leaves out.

    With a map, a number that it leaves out is not taken for one of the paper's.
    """
    if ours := class_map.get("_".join(_words(label)), class_map.get("*")):
        return ours
    return UNSURE if class_map and label.isdecimal() else species_key(label)


def parse_class_map(pairs: Iterable[str]) -> dict[str, str]:
    class_map = {}
    for pair in pairs:
        theirs, _, ours = unicodedata.normalize("NFKC", pair).rpartition("=")
        name = "*" if theirs.strip() == "*" else "_".join(_words(theirs))
        if not name or not species_key(ours):
            raise UsageError("--map takes THEIRS=OURS, such as 5=armyworm")
        class_map[name] = species_key(ours)
    return class_map


def display_name(key: str) -> str:
    return key.replace("_", " ")


def colour_of(key: str) -> str:
    return _COLOURS.get(key) or _SITE_COLOURS[zlib.crc32(key.encode()) % len(_SITE_COLOURS)]


def is_moth(key: str) -> bool:
    """A name that is not known as by-catch is taken for a moth's."""
    words = set(key.split("_"))
    return key != NOT_A_MOTH and ("moth" in words or not words & _BYCATCH)


def fits_size(key: str, length_mm: float) -> bool:
    """A species whose size is not known may have any."""
    if key not in LENGTHS_MM:
        return True
    return bool(_LEAST_SHOWN * LENGTHS_MM[key][0] <= length_mm <= LENGTHS_MM[key][1])


def in_order(keys: Iterable[str]) -> list[str]:
    """The species among `keys`: the targets first, then the others by name."""
    species = set(keys) - {UNIDENTIFIED, NOT_A_MOTH}
    return [*(key for key in TARGETS if key in species), *sorted(species.difference(TARGETS))]


def with_targets(keys: Iterable[str]) -> list[str]:
    """The four target species, then the other species among `keys` by name."""
    return in_order([*TARGETS, *keys])


def species_list(names: str | Iterable[str]) -> tuple[str, ...]:
    """The keys of the species that a person lists. Raises ValueError for a name that is none."""
    keys = []
    for name in split_names(names):
        key = species_key(name)
        if key in ("", "all", UNSURE, NOT_A_MOTH) or key.isdecimal():
            raise ValueError(f"{name.strip()} is no species; give names such as corn_borer")
        if not is_moth(key):
            raise ValueError(f"{key} is taken for by-catch; if it is a moth, write {key}_moth")
        if meant := misspelt_for(key):
            raise ValueError(f"unknown species {key}; did you mean {meant}?")
        keys.append(key)
    listed = in_order(keys)
    if keys and not 1 <= len(listed) <= MOST_SPECIES:
        raise ValueError(f"give 1 to {MOST_SPECIES} species")
    return tuple(listed)


def split_names(names: str | Iterable[str]) -> list[str]:
    """A list of names, or one text with commas between them."""
    if isinstance(names, str):
        names = re.split("[,;、]", unicodedata.normalize("NFKC", names))
    return [name for name in map(str, names) if name.strip()]


def count_keys(keys: Iterable[str]) -> list[str]:
    """The keys of a table of counts, in the order in which they are shown.

    Where there is no key at all, they are those of the four targets.
    """
    return [*in_order(set(keys) or TARGETS), UNIDENTIFIED]


def counts_of(reading: Reading) -> Mapping[str, int | None]:
    """Where there is no data, each of the trap's species has None."""
    return reading.counts or dict.fromkeys(count_keys(reading.species))


def unless_targets(keys: Iterable[str]) -> tuple[str, ...]:
    """As `Reading.species` has them."""
    species = tuple(in_order(keys))
    return () if species == TARGETS else species


def total_of(moths: Iterable[Moth]) -> int:
    """With the buried ones, and without what is no moth."""
    return sum(1 + moth.buried for moth in moths if moth.species != NOT_A_MOTH)


def tally(moths: Iterable[Moth], species: Iterable[str]) -> dict[str, int]:
    """Every species that the model can name has a count, even of zero."""
    found: Counter[str] = Counter()
    for moth in moths:
        found[moth.species] += 1 + moth.buried
    return {key: found[key] for key in count_keys([*species, *found, UNIDENTIFIED])}
