import pytest
from playwright.sync_api import expect

from rigs.browser import chromium
from trapd.tasks.service import lures


@pytest.mark.long
def test_a_tap_shows_the_value_that_the_weekly_csv_has(bench, site):
    """Armyworm has no lure here, so its zero is no data."""
    lures.log_change(bench.trap, ["bollworm"])
    for count in (14, 9, 0, 1):
        bench.catch(count)
    site.configure(
        trap=bench.sections["trap"], storage={"directory": str(bench.trap.store.directory)}
    )
    site.storage = bench.trap.store.directory
    site.daemon("trapctl", "serve")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 375, "height": 740}, has_touch=True)
        page.goto(f"http://127.0.0.1:{site.port}/season")
        readouts = page.locator(".narrow .readout")
        for n, value in enumerate(["4.5 a night", "no data", "0.5 a night", "14 in all"]):
            readouts.nth(n).tap()
            expect(page.locator(".readout text:visible").first).to_contain_text(f": {value}")
        weeks = page.request.get(f"http://127.0.0.1:{site.port}/export/weeks.csv").text()
    assert "2026-06-22,armyworm,5.5,3,4.5," in weeks
    assert "2026-06-29,armyworm,,0,," in weeks
