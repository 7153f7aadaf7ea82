"""Finds the trap that each name in a file stands for, or asks."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import combinations

from trapd.config import TRAP_ID
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.sheets.cells import tidy_name
from trapd.office.sheets.checks import Name, TrapRows
from trapd.office.sheets.files import header_key
from trapd.office.sheets.stored import Past
from trapd.office.store.traps import KnownTrap


@dataclass
class Matches:
    """`same` has the names that proved to be a stored trap's, and `asked` those that may be."""

    known: Mapping[str, KnownTrap]
    traps: dict[Name, KnownTrap] = field(default_factory=dict)
    same: dict[str, str] = field(default_factory=dict)
    asked: dict[Name, list[KnownTrap]] = field(default_factory=dict)

    def check_answers(self, given: Mapping[str, str]) -> None:
        stored = _KnownNames({**self.known, **{trap.id: trap for trap in self.traps.values()}})
        for answer in given.values():
            if answer and not stored.find(answer):
                raise UsageError(Notice("import_trap_unknown", trap=answer))

    def notes(self) -> list[Notice]:
        """Of new traps that are spelt almost alike."""
        new = {trap.title for trap in self.traps.values() if trap.id not in self.known}
        first: dict[str, str] = {}
        pairs = [(first.setdefault(_letters(name), name), name) for name in sorted(new)]
        return [Notice("import_names_alike", one=a, other=b) for a, b in pairs if a != b]


def match_names(
    names: Mapping[Name, TrapRows],
    known: Mapping[str, KnownTrap],
    said: Mapping[str, str],
    past: Callable[[str], Past],
) -> Matches:
    """`said` has a person's word: a trap for a name, or nothing for a new trap."""
    stored, matches = _KnownNames(known), Matches(known)
    by_key = {_key(name): answer for name, answer in said.items()}
    answers = {name: by_key.get(_key(" ".join(name))) for name in names}
    for name, answer in answers.items():
        if trap := stored.find(answer or " ".join(name)):
            matches.traps[name] = trap
    taken = {
        trap.id for trap in (*matches.traps.values(), *map(stored.find, said.values())) if trap
    }
    unsettled = {n: names[n] for n in names if n not in matches.traps and answers[n] is None}
    for name, trap in _proven(unsettled, stored, past):
        if trap.id not in taken and name not in matches.traps:
            matches.traps[name], matches.same[" ".join(name)] = trap, trap.id
            taken.add(trap.id)
    fuller = {shorter: name for name in names for shorter in _shorter(name)}
    # The names that others may refer to come first.
    for name in sorted(names, key=lambda name: (bool(answers[name]), -len(name))):
        if name in matches.traps:
            continue
        near = [*stored.with_shorter_name(name), *stored.with_longer_name(name)]
        alike = [trap for trap in near if trap.id in known and trap.id not in taken]
        alike += stored.spelt_alike(name)
        if name in fuller and fuller[name] in matches.traps:  # its site may only be forgotten
            alike.append(matches.traps[fuller[name]])
        if alike and answers[name] is None:
            matches.asked[name] = list(dict.fromkeys(alike))
        else:
            matches.traps[name] = stored.find(answers[name] or "") or stored.add(" ".join(name))
    return matches


def _proven(
    names: Mapping[Name, TrapRows], stored: "_KnownNames", past: Callable[[str], Past]
) -> list[tuple[Name, KnownTrap]]:
    """Names with a stored trap of a shorter name that is surely theirs. The surest come first."""
    claims = [(name, trap) for name in names for trap in stored.with_shorter_name(name)]
    claimed = Counter(trap.id for _, trap in claims)
    proof: Counter[tuple[Name, KnownTrap]] = Counter()
    for name, trap in claims:
        is_camera_id = not (trap.hand_counted or trap.id.isdecimal()) and claimed[trap.id] == 1
        proof[name, trap] = _agreement(names[name], trap, past) or (1 if is_camera_id else 0)
    return [claim for claim, agreeing in proof.most_common() if agreeing]


def _shorter(name: Name) -> list[Name]:
    """It without one or more of its parts."""
    return [some for size in range(1, len(name)) for some in combinations(name[-6:], size)]


def _agreement(rows: TrapRows, trap: KnownTrap, past: Callable[[str], Past]) -> int:
    """How many of the name's catches the trap has too. 0 if most shared days differ."""
    stored = {(key, one.day): one for key, own in past(trap.id).items() for one in own}
    written: Counter[tuple[str, int]] = Counter()
    for key, cells in rows.cells.items():
        for cell in cells:
            found = stored.get((key, cell.check.day))
            if found and cell.moths:
                nights = (found.nights or 1) if cell.measure == "rates" else 1
                written[key, found.day] += round(cell.moths * nights)
    same = sum(stored[when].moths == moths for when, moths in written.items())
    return same if 2 * same > len(written) else 0


def _id_for(name: str) -> str:
    made = name.rstrip(".。").replace(" ", "-")
    if TRAP_ID.fullmatch(made):
        return made
    words = "-".join(re.findall(r"[^\W_]+", name))[:50] or "trap"
    return f"{words}-{zlib.crc32(name.casefold().encode()):08x}"


def _key(name: str) -> str:
    """A spreadsheet drops the zeros of 007."""
    return re.sub(r"(?<![\d.])0+(?=\d)", "", tidy_name(name).casefold().rstrip(".。"))


class _KnownNames:
    def __init__(self, known: Mapping[str, KnownTrap]) -> None:
        self._exact = {tidy_name(trap.title): trap for trap in known.values()} | dict(known)
        self._by_key = {_key(name): trap for name, trap in self._exact.items()}
        self._by_letters: dict[str, list[KnownTrap]] = defaultdict(list)
        self._by_some_words: dict[str, list[KnownTrap]] = defaultdict(list)
        for trap in known.values():
            self._by_letters[_letters(trap.title)].append(trap)
            words = _key(trap.title).split()
            for cut in range(1, len(words)):
                self._by_some_words[" ".join(words[:cut])].append(trap)
                self._by_some_words[" ".join(words[cut:])].append(trap)

    def find(self, name: str) -> KnownTrap | None:
        """By its id or its name, in any letter case."""
        keys = _key(name), _key(_id_for(name))
        return self._exact.get(name) or self._by_key.get(keys[0]) or self._by_key.get(keys[1])

    def add(self, name: str) -> KnownTrap:
        trap = self.find(name) or KnownTrap(_id_for(name), name, hand_counted=True)
        self._by_key |= {_key(name): trap, _key(trap.id): trap}
        return trap

    def with_shorter_name(self, name: Name) -> list[KnownTrap]:
        """Such as North, for the trap North at the site Avon."""
        found = [self.find(" ".join(some)) for some in _shorter(name)]
        # A released importer took the two accents of Estação for one Chinese character.
        found.append(self.find(" ".join(name).encode("cp1252", "replace").decode("gbk", "replace")))
        return list(dict.fromkeys(trap for trap in found if trap))

    def with_longer_name(self, name: Name) -> list[KnownTrap]:
        return self._by_some_words.get(_key(" ".join(name)), [])

    def spelt_alike(self, name: Name) -> list[KnownTrap]:
        """Such as PennYan and Penn Yan."""
        return self._by_letters.get(_letters(" ".join(name)), [])


def _letters(name: str) -> str:
    """Numbers stay apart, since 1-12 is not 11-2."""
    return header_key(re.sub(r"(?<=\d)\W+(?=\d)", "x", _key(name)))
