"""An agronomist uploads last year's sheet, answers what it leaves open, and takes it back."""

import io

import pytest
from playwright.sync_api import expect

from rigs.sheets import add, catches, problems
from rigs.waiting import free_port
from trapd.office.dashboard.app import serve_dashboard
from trapd.office.settings import Settings
from trapd.office.weather.stations import days_held

SHEET = "虫情记录\n屯,日期,玉米螟\n<b>东庄,1/6/2024,3\n<b>东庄,8/6/2024,14\n<b>东庄,9/6/2024,很多\n"


@pytest.mark.long
def test_a_sheet_is_previewed_imported_and_taken_back_on_a_phone(dashboard, store, window):
    settings = Settings(store, port=free_port())
    dashboard.restart(settings)
    with serve_dashboard(dashboard.app, settings):
        page = window(f"http://127.0.0.1:{settings.port}", "zh-CN", phone=True)
        page.goto("/imports")
        file = {"name": "虫情.csv", "mimeType": "text/csv", "buffer": SHEET.encode("gbk")}
        page.get_by_label("文件").set_input_files(file)
        page.get_by_role("button", name="预览").click()
        expect(page.get_by_role("status")).to_contain_text("请选择诱捕器所在的列，或")
        page.locator("[name='column:屯']").select_option("role:trap")
        page.get_by_role("button", name="重新预览").click()
        expect(page.get_by_role("status")).to_contain_text("可能是 2024-06-01，也可能是 2024-01-06")
        page.get_by_label("日期顺序").select_option("dmy")
        page.get_by_label("诱捕器名称").press("Enter")
        expect(page.get_by_text("行号 5 “很多”不是数字")).to_be_visible()
        expect(page.get_by_role("row", name="<b>东庄 2024-06-08 7 14")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert list(dashboard.fleet.readings()) == []
        page.get_by_role("button", name="导入").click()
        expect(page.get_by_role("status")).to_have_text(
            ["已导入 2 条记录。", "有 1 行暂未导入。再次上传该文件即可处理。"]
        )
        assert [r.counts["corn_borer"] for r in dashboard.fleet.readings()] == [3, 14]
        page.get_by_text("撤销这次导入").click()
        page.get_by_role("button", name="删除这些记录").click()
        expect(page.get_by_role("status")).to_contain_text("已撤销导入")
        assert list(dashboard.fleet.readings()) == []


@pytest.mark.long
def test_doubts_are_settled_on_the_page_and_remembered(dashboard, store, window):
    add(dashboard.fleet, "trap,date,ecb\nPenn Yan,2024-05-30,1\nHall,2024-06-06,5\n")
    rows = ["PennYan,2024-06-06,2", "Hall,2024-06-06,6", "Hall,2024-06-13,900"]
    rows += ["Hall,2024-06-20,7", "Hall,2024-06-27,", "Hall,2024-07-04,28"]
    table = "\n".join(["trap,date,ecb", *rows])
    settings = Settings(store, port=free_port())
    dashboard.restart(settings)
    with serve_dashboard(dashboard.app, settings):
        page = window(f"http://127.0.0.1:{settings.port}", "zh-CN", phone=True)
        page.goto("/imports")
        with page.expect_download() as download:
            page.get_by_role("link", name="下载模板").click()
        assert download.value.path().read_text("utf-8-sig").startswith("诱捕器,日期,黏虫")
        file = {"name": "a.csv", "mimeType": "text/csv", "buffer": table.encode()}
        page.get_by_label("文件").set_input_files(file)
        page.get_by_role("button", name="预览").click()
        page.get_by_label("已保存的玉米螟为 5 头").check()
        page.get_by_label("玉米螟 900 头").check()
        page.locator("[name='name:PennYan']").select_option(label="Penn Yan")
        page.get_by_label("空白单元格表示").select_option("unchecked")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_role("button", name="导入").click()
        expect(page.get_by_role("status")).to_contain_text("请核对新的预览")
        assert len(catches(dashboard.fleet)) == 2
        page.get_by_role("button", name="导入").click()
        expect(page.get_by_text("已更正 1 条记录。")).to_be_visible()
    assert catches(dashboard.fleet, "trap, count, nights") == [
        *[("Hall", 6, None), ("Hall", 7, 7), ("Hall", 28, 14), ("Hall", 900, 7)],
        *[("Penn-Yan", 1, None), ("Penn-Yan", 2, 7)],
    ]
    assert problems(add(dashboard.fleet, table)) == {}


@pytest.mark.long
def test_a_weather_file_with_no_unit_is_asked_about_on_the_page(dashboard, store, window):
    table = b"DATE,TMAX,Cold\n2026-06-01,77,59\n2026-06-02,0,0\n"
    settings = Settings(store, port=free_port())
    dashboard.restart(settings)
    with serve_dashboard(dashboard.app, settings):
        page = window(f"http://127.0.0.1:{settings.port}", "zh-CN", phone=True)
        page.goto("/forecast")
        file = {"name": "north.csv", "mimeType": "text/csv", "buffer": table}
        page.get_by_label("文件").set_input_files(file)
        page.get_by_role("button", name="添加气温").click()
        page.get_by_label("Cold").select_option("role:tmin")
        page.get_by_label("单位").select_option("f")
        page.get_by_label("气象站").first.press("Enter")
        expect(page.get_by_text("第 3 行：最高和最低气温都是 0")).to_be_visible()
    assert days_held(dashboard.fleet)["north"][0] == 1


def test_an_upload_that_is_no_table_or_is_gone_says_so(dashboard):
    address = dashboard.send("/imports", {"file": (io.BytesIO(b"\0\1\2"), "a.xls")}).location
    assert "a.xls cannot be read as a table" in dashboard.get(address).text
    dashboard.restart(dashboard.settings)
    assert "Send it again" in dashboard.get(address).text
    assert "Choose a file" in dashboard.send("/imports").text
