import io
import json
import re

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

from rigs.reviewable import add_reading
from rigs.trays import tray_jpeg
from rigs.waiting import until
from trapd.files import photos_in
from trapd.vision.labels import LabelFiles
from trapd.vision.teaching.lessons import Lessons
from trapd.web.security import UPLOAD_BYTES


def serve(site):
    return site.daemon("trapctl", "serve")


def press(page, name):
    page.get_by_role("button", name=name).tap()


def stop(daemon):
    daemon.kill()
    daemon.wait()


@pytest.mark.long
def test_a_heap_s_review_says_why_the_count_is_above_its_boxes(phone, site):
    capture, _ = add_reading(site, new=6, old=0, doubtful=0, buried=3)
    serve(site)
    page = phone()
    for language, words in (("zh", "被压住的蛾子"), ("en", "estimate of those that are buried")):
        page.goto(f"/review/{capture.id}?lang={language}")
        expect(page.get_by_text(words)).to_be_visible()
        expect(page.locator("#moths .crop")).to_have_count(6)
        expect(page.locator("#counts")).to_contain_text("9 (6–9)")


@pytest.mark.long
def test_every_page_fits_a_phone_and_a_desk_in_both_languages(phone, site):
    serve(site)
    page = phone()
    page.goto("/")
    press(page, "Capture and sweep now")
    expect(page.get_by_text("Reading 1")).to_be_visible()
    (reading,) = site.readings()
    for width, language, word in [(360, "en", "Season"), (360, "zh", "虫情"), (1280, "en", "Now")]:
        page.set_viewport_size({"width": width, "height": 740})
        for path in ["", "season", "review", f"review/{reading.id}", "service", "setup", "open"]:
            page.goto(f"/{path}?lang={language}")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            expect(page.locator("nav")).to_contain_text(word)
    page.goto("/")
    assert page.locator("#tray .box").count() == sum(reading.counts.values())
    page.goto("/season")
    with page.expect_download() as download:
        page.get_by_text("Readings (CSV)").click()
    assert reading.id in download.value.path().read_text("utf-8-sig")


def choose(page, label):
    page.locator("#labels").get_by_role("button", name=label).press("Enter")


def tap_tray(page, box):
    tray = page.locator("#tray")
    scale = tray.bounding_box()["width"] / 4000
    tray.dblclick(position={"x": (box[0] + box[2]) * scale, "y": (box[1] + box[3]) * scale})


def counted(site):
    return {key: n for key, n in site.readings()[0].counts.items() if n}


def test_in_chinese_groups_are_named_in_a_few_taps_and_no_doubtful_find_slips_in(phone, site):
    groups = [0, 1, 0, 0, 1, 0, 2, 3, 0]
    capture, _ = add_reading(site, 8, old=0, doubtful=2, species="unidentified", groups=groups)
    serve(site)
    page = phone("zh-CN")
    page.goto(f"/review/{capture.id}")
    marked, bar = page.locator(".crop[aria-pressed=true]"), page.locator("#labels")
    expect(page.locator("#moths .title")).to_have_text([f"本组 {n} 个" for n in (4, 2, 1, 1)])
    expect(marked).to_have_text(["尚未定名"] * 4)
    expect(page.locator("#right")).to_be_disabled()
    marked.last.tap()
    bar.get_by_text("棉铃虫").dblclick()
    expect(page.locator("#said")).to_have_text("棉铃虫 × 3 · 已选 1 个")
    bar.get_by_text("不是蛾").tap()
    press(page, "其余一起定名")
    expect(marked).to_have_count(4)
    bar.get_by_text("玉米螟").tap()
    until(lambda: counted(site) == {"bollworm": 3, "corn_borer": 4})
    assert "reviewed" not in site.readings()[0].flags
    press(page, "其余都不是蛾")
    expect(page.locator("#counts")).to_contain_text("已复核")
    assert counted(site) == {"bollworm": 3, "corn_borer": 4}
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.long
def test_a_second_phone_asks_before_it_replaces_a_name_and_undoes_only_its_own(phone, site):
    capture, _ = add_reading(site, new=3, old=0, doubtful=0, groups=[0, 0, 1])
    serve(site)
    first, second = phone(), phone()
    for page in (first, second):
        page.goto(f"/review/{capture.id}")
    choose(first, "bollworm")
    until(lambda: counted(site) == {"bollworm": 2, "armyworm": 1})
    choose(second, "is right")
    expect(second.locator("#question")).to_contain_text("bollworm × 2. You said: armyworm × 2")
    expect(second.locator("#undo")).to_be_disabled()
    assert counted(site) == {"bollworm": 2, "armyworm": 1}
    press(second, "Keep their name")
    press(second, "Group of 2")
    choose(second, "corn borer")
    press(second, "Use my name")
    until(lambda: counted(site) == {"corn_borer": 2, "armyworm": 1})
    press(second, "Undo")
    until(lambda: counted(site) == {"bollworm": 2, "armyworm": 1})


@pytest.mark.long
def test_a_review_moves_nothing_shows_each_step_offline_and_loses_none(phone, site, camera):
    groups = [0, 0, 0, 0, 0, 1, 1, 1, 2]
    capture, (missed,) = add_reading(site.use(camera), new=9, groups=groups)
    daemon, page = serve(site), phone()
    page.goto(f"/review/{capture.id}")
    crops, reviewed = page.locator("#moths .crop"), page.locator(".crop.reviewed:visible")
    marked, said = page.locator(".crop[aria-pressed=true]"), page.locator("#said")
    expect(crops).to_have_count(9)
    expect(page.locator("#tray .old")).to_have_count(1)

    def places():
        return page.evaluate(
            "[...document.querySelectorAll('#moths .crop, #doubts .crop, #rest, .viewer')]"
            ".map((part) => part.getBoundingClientRect().top + scrollY)"
        )

    before = places()
    for n, label in [(8, "not a moth"), (5, "another moth")]:
        crops.nth(n).tap()
        choose(page, label)
    expect(crops.nth(5)).to_have_text("✓ another moth")
    page.locator("#doubts .crop").tap()
    choose(page, "corn borer")
    expect(page.locator(".crop.waiting")).to_have_count(0)

    stop(daemon)
    press(page, "Undo")
    expect(said).to_contain_text("Undone: corn borer × 1")
    expect(marked).to_have_text(["? not counted"])
    press(page, "Redo")
    press(page, "2×")
    for _ in range(2):
        tap_tray(page, missed)
        choose(page, "corn borer")
    expect(page.locator("#added .crop")).to_have_text(["✓ corn borer"])
    press(page, "Undo")
    expect(reviewed).to_have_count(3)
    press(page, "Redo")
    press(page, "All the rest are right")
    expect(reviewed).to_have_count(11)
    press(page, "Undo")
    expect(reviewed).to_have_count(4)
    expect(marked).to_have_count(7)
    assert places() == pytest.approx(before, abs=1)
    press(page, "Group of 3")
    choose(page, "bollworm")
    expect(page.get_by_text("kept on this phone")).to_be_visible()
    page.goto("about:blank")
    serve(site)
    page.goto("/")
    until(
        lambda: counted(site) == {"armyworm": 5, "bollworm": 2, "corn_borer": 2, "unidentified": 1}
    )
    until(lambda: len(Lessons(site.storage).labels()) == 6)
    page.goto(f"/review/{capture.id}")
    press(page, "Undo")
    expect(marked).to_have_text(["armyworm"] * 2)
    until(lambda: len(Lessons(site.storage).labels()) == 4)

    site.trapctl("export", "--format", "voc", "--output", "voc")
    (photo,) = photos_in(site.folder / "voc")
    boxes = LabelFiles(site.folder / "voc").boxes(photo, 2000, 1500)
    assert (len(boxes.names), boxes.names.count("not_a_moth"), boxes.width_mm) == (12, 1, 400)


@pytest.mark.long
def test_in_chinese_a_visit_outlasts_a_dead_camera_a_wrong_unit_and_a_restart(phone, site, camera):
    def expect_text(text):
        expect(page.get_by_text(text)).to_be_visible()

    def measure(unit):
        page.get_by_label(unit).check()
        press(page, "保存宽度")

    del site.sections["trap"]["photo_width_mm"]
    daemon, page = serve(site.use(camera)), phone("zh-CN")
    page.goto("/setup")
    press(page, "锁定清扫装置并开始")
    expect_text("请勿清空接虫盘")
    expect_text("相机：照片是空的")

    camera.photo = lambda: tray_jpeg(6)
    press(page, "拍摄预览")
    ruler = page.locator("#ruler")
    expect(ruler).to_be_visible()
    width = ruler.bounding_box()["width"]
    ruler.click(position={"x": 0.2 * width, "y": 0.1 * width})
    frame = ruler.locator("image").get_attribute("href")
    press(page, "拍摄预览")
    until(lambda: ruler.locator("image").get_attribute("href") != frame)
    ruler.click(position={"x": 0.5 * width, "y": 0.5 * width})
    page.get_by_label("两刻度间的距离").fill("20")
    measure("毫米")
    expect_text("是否把厘米和毫米弄混了")
    page.get_by_text("重新测量").tap()
    measure("厘米")
    expect_text("已保存：")
    press(page, "从照片的四角重新开始")
    page.locator("#outline").click(position={"x": 0.02 * width, "y": 0.015 * width})
    press(page, "保存边界")
    expect_text("从下一张照片起生效")
    saved = json.loads(page.locator("#mend").get_attribute("data-saved"))
    assert saved == [pytest.approx([0.02, 0.02], abs=0.01), [1, 0], [1, 1], [0, 1]]

    page.get_by_text("去结束维护").tap()
    with page.expect_response("**/tick"):
        page.get_by_label("棉铃虫").check()
    stop(daemon)
    serve(site)
    other = phone()
    other.goto("/service")
    expect(other.get_by_label("bollworm")).to_be_checked()
    page.get_by_label("蛾还在盘上").check()
    page.get_by_label("开始新的监测季").check()
    press(page, "结束并解锁")
    press(page, "结束维护并开始新的监测季")
    expect_text("随时可能启动")
    expect(page.get_by_text("未登记")).to_have_count(3)
    expect(other.get_by_text("Keep your hands out of the trap. The cleaner")).to_be_visible()
    page.goto("/")
    expect(page.get_by_role("button", name="立即拍照")).to_be_disabled()
    (reading,) = site.readings()
    assert (sum(reading.counts.values()), site.pulses(), site.captures()[-1].series) == (6, 0, 2)
    assert site.captures()[-1].width_mm == pytest.approx(400, abs=4)


@pytest.mark.long
def test_set_up_takes_the_picture_and_its_sharpness_away_when_the_camera_dies(phone, site, camera):
    serve(site.use(camera))
    page = phone()
    page.goto("/setup")
    press(page, "Lock the cleaner and begin")
    expect(page.get_by_text("Do not empty the tray")).to_be_visible()
    camera.photo = lambda: tray_jpeg(6)
    press(page, "Take a preview")
    expect(page.locator(".figure")).to_be_visible()
    camera.photo = lambda: b""
    press(page, "Take a preview")
    for _ in ("at once", "after a reload"):
        expect(page.locator("#preview-problem")).to_contain_text("the photo is empty")
        for part in (".figure", "#ruler", "#outline"):
            expect(page.locator(part)).to_be_hidden()
        expect(page.get_by_role("button", name="Save the width")).to_be_disabled()
        page.reload()


@pytest.mark.long
def test_in_chinese_a_wrong_lure_is_deleted_and_another_taken_out(phone, site):
    site.trapctl("lure", "armyworm", "bollworm", "corn borer")
    serve(site)
    page = phone("zh-CN")
    page.goto("/service")
    page.get_by_text("取出诱芯或更正记录").tap()
    fitted = page.locator("#fitted p")
    expect(fitted).to_have_count(3)
    page.locator("#entries").get_by_label("玉米螟").check()
    press(page, "删除勾选的记录")
    expect(page.get_by_text("诱芯记录已保存")).to_be_visible()
    page.get_by_role("radio", name="黏虫").check()
    press(page, "取出了该诱芯")
    expect(fitted).to_have_text(["棉铃虫"])
    expect(page.locator("#entries label")).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.long
def test_a_phone_s_heic_is_counted_its_name_stays_text_and_a_huge_file_is_refused(phone, site):
    serve(site)
    page = phone()
    page.goto("/open")
    chooser, huge = page.locator("[name=photo]"), site.folder / "huge.jpg"
    huge.write_bytes(bytes(UPLOAD_BYTES + 1))
    chooser.set_input_files(huge)
    assert re.search("limit is 40 MB", chooser.evaluate("(input) => input.validationMessage"))
    name, heic = "<img src=x onerror=alert(1)>.heic", io.BytesIO()
    picture = pillow_heif.from_pillow(Image.open(io.BytesIO(tray_jpeg(6))))
    picture.save(heic, quality=70, enc_params={"preset": "ultrafast"})
    chooser.set_input_files({"name": name, "mimeType": "image/heic", "buffer": heic.getvalue()})
    press(page, "Count it")
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    of_species = page.locator("#counts tr:has(.dot) b")
    assert sum(map(int, of_species.all_inner_texts())) == 6
    assert site.captures() == []
