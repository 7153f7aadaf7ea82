import pytest

from rigs.trays import tray_jpeg


@pytest.mark.long
def test_a_hand_count_on_the_page_fills_the_accuracy_card(site, visit):
    (site.folder / "tray.jpg").write_bytes(tray_jpeg(10))
    reading = site.configure(camera={"kind": "folder", "directory": "."}).json("capture-now")
    client = visit()
    assert "accuracy is unknown" in client.get("/accuracy").text
    for wrong in ({}, {"count-bollworm": "-1"}, {"count-bollworm": "9" * 99}, {"count-yeti": "1"}):
        assert client.send("/accuracy", {"reading": reading["id"]} | wrong).status_code == 422
    client.send("/accuracy", {"reading": reading["id"], "count-bollworm": " 20 "})
    assert "-50 %" in client.get("/accuracy").text
    assert "Error 50 %. More reviews are needed." in client.get("/").text
