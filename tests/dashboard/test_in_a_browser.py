import io
import threading
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect

from rigs.fleet import alert, catch, status
from rigs.waiting import until
from trapd.office.store.traps import all_traps

NAME = "<b>河边</b>"


@pytest.fixture
def county(dashboard):
    """Two traps that have reported today, and one that has no place."""
    dashboard.now = now = datetime.now(timezone.utc)
    times = {"from": (now - timedelta(2)).isoformat(), "to": now.isoformat()}
    dashboard.hear("catch", catch("east", 1, 30, **times), catch("west", 1, 0, **times))
    dashboard.hear("status", status("east", name=NAME, latitude=34.75, longitude=113.65))
    dashboard.hear("status", status("west", latitude=34.7, longitude=113.55), status("lost"))
    dashboard.hear("alert", alert("east", "flight_begun", 0, at=now.isoformat()))
    return now.date()


@pytest.fixture
def tiles():
    """A tile server on loopback. Its `asked` has each tile's zoom, column and row."""
    picture = io.BytesIO()
    Image.new("RGB", (256, 256), "white").save(picture, "PNG")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(tuple(map(int, self.path.strip("/.png").split("/"))))
            self.send_response(200)
            self.send_header("Content-Type", "image/png")
            self.end_headers()
            self.wfile.write(picture.getvalue())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def is_as_wide_as_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_morning_on_a_phone_in_chinese_with_no_internet(county, serve, window, broker):
    page = window(serve().address, "zh-CN", phone=True)
    page.goto("/")
    expect(page.locator(".rates tbody tr").first).to_contain_text(NAME)
    expect(page.locator(".rates tbody tr").first).to_contain_text("始发")
    assert is_as_wide_as_the_screen(page)
    page.get_by_role("button", name="确认").click()
    expect(page.locator("#alerts")).to_contain_text("没有待确认的预警")
    page.goto(f"/map?week={county}")
    expect(page.locator("#map")).to_contain_text(f"{NAME} · 15.0")
    assert is_as_wide_as_the_screen(page)
    page.locator("#choice").get_by_role("link", name="棉铃虫").click()
    expect(page.locator("#map")).to_contain_text(f"{NAME} · 0")
    page.locator("#map .narrow a[href$=east]").tap()
    page.wait_for_url("**/traps/*")
    expect(page.locator("#season .narrow rect[fill='#d55e00']")).to_have_count(1)
    assert is_as_wide_as_the_screen(page)
    broker.stop()
    until(lambda: page.reload() and page.get_by_text("收不到设备的消息").count())


@pytest.mark.long
def test_a_trap_is_placed_by_a_click_on_the_tiles_of_a_named_server(
    county, serve, window, tiles, fleet
):
    address = serve("--tiles", tiles.address + "/{z}/{x}/{y}.png").address
    page = window(address, also=[tiles.address])
    page.goto(f"/map?week={county}&place=lost")
    # At zoom 13, column 6682 and row 3251 hold 34.75 N, 113.65 E.
    until(lambda: page.wait_for_timeout(50) or (13, 6682, 3251) in tiles.asked)
    page.get_by_role("button", name="Zoom out").click()
    until(lambda: page.wait_for_timeout(50) or (12, 3341, 1625) in tiles.asked)
    box = page.locator("#map").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    zoomed = page.url
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 100, y + 60)
    page.mouse.up()
    page.wait_for_url(lambda url: url != zoomed)
    page.mouse.click(x + 100, y + 60)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    with fleet.engine.connect() as connection:
        assert all_traps(connection)["lost"].place == pytest.approx((34.725, 113.6), abs=0.002)
