"""What the trap makes of a review's taps."""

import threading

import pytest

from rigs.reviewable import add_reading


@pytest.fixture
def tray(site):
    return add_reading(site, new=3)


@pytest.fixture
def client(visit, tray):
    return visit()


def send(client, capture, *taps):
    headers = {"Accept": "application/json"}
    return client.send(f"/review/{capture.id}", json={"taps": taps}, headers=headers)


def middle(box):
    return (box[0] + box[2]) / 4000, (box[1] + box[3]) / 3000


def counted(site):
    return {key: n for key, n in site.readings()[-1].counts.items() if n}


def test_a_tap_is_stored_while_a_job_has_the_trap(client, tray, site):
    capture, _ = tray
    tap = {"id": "a", "names": {capture.count.moths[0].id: "bollworm"}}
    with client.runtime.job():
        tapping = threading.Thread(target=send, args=[client, capture, tap])
        tapping.start()
        tapping.join(60)
        assert counted(site) == {"armyworm": 2, "bollworm": 1}


def test_taps_that_are_sent_twice_count_once_and_keep_a_name_that_the_page_had_not_seen(
    client, tray, site
):
    capture, (missed,) = tray
    first, second, third, _ = (moth.id for moth in capture.count.moths)
    taps = [
        {"id": "a", "names": {first: "bollworm"}},
        {"id": "b", "point": middle(missed), "label": "corn_borer"},
        {"id": "c", "names": {second: "not_a_moth"}},
        {"id": "d", "undo": True},
        {"id": "e", "names": dict.fromkeys([first, second, third], "armyworm")},
    ]
    for _ in range(2):
        assert send(client, capture, *taps).json["refusals"] == []
        assert counted(site) == {"armyworm": 2, "bollworm": 1, "corn_borer": 1}


def test_a_tap_on_a_boxed_or_an_old_moth_adds_none_unless_it_is_meant(client, tray, site):
    capture, _ = tray
    for moth in capture.count.moths[2:]:
        tap = {"id": moth.id, "point": middle(moth.box), "label": "bollworm"}
        assert "No moth was added" in send(client, capture, tap).json["refusals"][0]
    assert counted(site) == {"armyworm": 3}
    send(client, capture, tap | {"anyway": True})
    assert counted(site) == {"armyworm": 3, "bollworm": 1}


def test_a_tap_on_a_doubtful_find_takes_its_box_but_only_with_a_name(client, tray, site):
    capture, _ = tray
    (find,) = capture.count.doubtful
    tap = {"id": "a", "point": middle(find.box)}
    assert send(client, capture, tap).json["refusals"] == ["Choose a species first."]
    assert counted(site) == {"armyworm": 3}
    finds = send(client, capture, tap | {"label": "armyworm"}).json["finds"]
    assert counted(site) == {"armyworm": 4}
    named = [(one["id"], tuple(one["box"])) for one in finds if one["name"]]
    assert (named, len(finds)) == ([(find.id, find.box)], 5)


def test_a_half_done_review_is_not_tagged_reviewed_and_stays_first_in_the_list(site, visit):
    capture, _ = add_reading(site, new=3, old=0, doubtful=0)
    newer, _ = add_reading(site, new=3, old=0, doubtful=0)
    client, ids = visit(), [moth.id for moth in capture.count.moths]
    send(client, capture, {"id": "a", "names": {ids[0]: "bollworm"}})
    listed = client.get("/review").text
    assert listed.index(capture.id) < listed.index("half reviewed") < listed.index(newer.id)
    assert "reviewed" not in site.readings()[0].flags
    send(client, capture, {"id": "b", "names": dict.fromkeys(ids[1:], "bollworm")})
    assert "Review these first" not in client.get("/review").text
    assert "reviewed" in site.readings()[0].flags


@pytest.mark.parametrize("bad", [{"point": [2, 0]}, {"point": [0, 0], "label": "<b>"}, {"id": ""}])
def test_a_malformed_tap_is_refused(client, tray, site, bad):
    assert send(client, tray[0], {"id": "a"} | bad).status_code == 400
    assert site.readings()[0].revision == 1


def test_an_uncertain_reading_shows_its_bounds_and_is_offered_first(site, visit):
    uncertain, _ = add_reading(site, new=3, hidden=6, uncertain=True)
    newer, _ = add_reading(site, new=3, doubtful=0)
    client = visit()
    listed = client.get("/review").text
    assert listed.index("Review these first") < listed.index(uncertain.id) < listed.index(newer.id)
    lower, upper = site.readings()[0].total_bounds
    shown = client.get(f"/review/{uncertain.id}").text
    assert upper >= 9
    assert f"({lower}–{upper})" in shown
    assert "not sure of this count" in shown
