"""What the review pages of a trap and of the office both tell their script."""

from collections.abc import Mapping, Sequence
from typing import Any

from trapd.species import colour_of
from trapd.ui.language import gettext as _
from trapd.ui.language import species_name, translated


def labels_shown(keys: Sequence[str]) -> list[dict[str, str]]:
    """The last is `not_a_moth`, whose key on the keyboard is always 0."""
    presses = [*(str(n) if n < 10 else "" for n in range(1, len(keys))), "0"]
    return [
        {"key": key, "name": species_name(key), "colour": colour_of(key), "press": press}
        for key, press in zip(keys, presses, strict=True)
    ]


def not_taken(withheld: Mapping[str, str], refusals: Sequence[str]) -> dict[str, Any]:
    """`warning` is for another page than the review, which cannot ask about `withheld` names."""
    texts = [translated(text) for text in refusals]
    kept = [_("Another person had named some of your moths. Their names are kept.")]
    warning = " ".join(texts + kept if withheld else texts)
    return {"withheld": withheld, "refusals": texts, "warning": warning}
