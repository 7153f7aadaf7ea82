from hypothesis import given
from hypothesis import strategies as st

from trapd.mqtt.receipts import Stored, lacking, runs_of
from trapd.mqtt.schemas import MOST_RUNS, Receipt
from trapd.storage.outbox import Outbox
from trapd.tasks.publishing.resend import Resender


def receipt_of(held):
    first, runs = runs_of(held)
    fields = {"schema": 1, "trap": "bench", "simulated": True, "since": "", "alerts": {}}
    return Receipt.model_validate(fields | {"first": first, "readings": runs})


@given(
    st.lists(st.tuples(st.integers(1, 3), st.integers(0, 3)), max_size=30),
    st.sets(st.integers(1, 40)),
)
def test_nothing_lacking_is_confirmed_and_resending_ends_even_beside_another_card(pairs, others):
    own = [Stored(n, f"own-{n}", revision) for n, (revision, _) in enumerate(pairs, 1)]
    held = {
        one.id: one._replace(revision=min(one.revision, stored))
        for one, (_, stored) in zip(own, pairs, strict=True)
        if stored
    }
    other_card = [Stored(n, f"other-{n}", 1) for n in others]
    sent = lacking(receipt_of([*held.values(), *other_card]), own)
    lost = [one for one in own if held.get(one.id) != one]
    assert set(lost) <= set(sent) if others else sent == lost
    assert (
        lacking(receipt_of([*own, *(o for o in other_card if o.sequence <= len(own))]), own) == []
    )


def test_a_receipt_that_is_cut_short_asks_for_nothing_that_it_leaves_out():
    own = [Stored(n, str(n), 1 + n % 2) for n in range(1, MOST_RUNS + 50)]
    assert lacking(receipt_of(own[:-1]), own) == own[-1:]


def test_an_office_that_is_gone_is_tried_ever_less_often_even_over_restarts(bench):
    bench.catch(1)
    bench.published("catch")
    receipt, hours = receipt_of([]).model_dump_json(by_alias=True).encode(), []
    for hour in range(0, 600, 6):
        resender = Resender(bench.trap)
        resender.hear(receipt)
        resender.resend_if_due()
        hours += [hour] * len(Outbox(bench.trap.store).payloads("traps/bench/catch"))
        bench.published("catch")
        bench.wait(6)
    assert hours == [0, 6, 12, 18, 24, 30, 36, 54, 126, 402]
