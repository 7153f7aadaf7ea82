import io
import re

import pytest

from rigs.waiting import until
from trapd.errors import TrapError
from trapd.tasks.service import maintenance
from trapd.web.security import UPLOAD_BYTES

PAGES = ["/", "/season", "/review", "/service", "/setup", "/open", "/export/weeks.csv"]


def token(client, path="/"):
    return re.search(r'name="token" value="(.*?)"', client.get(path).text)[1]


def test_every_page_works_before_the_first_reading(visit):
    client = visit()
    assert [client.get(path).status_code for path in PAGES] == [200] * len(PAGES)
    assert [client.get(path).status_code for path in ("/review/x", "/photos/x")] == [404, 404]


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:80", 200), ("[::1]:8080", 200), ("trap.lan", 200), ("evil.example", 400),
     ("127.0.0.1.evil.example", 400), ("192.0.2.1", 400)],
)  # fmt: skip
def test_a_foreign_host_header_is_refused(visit, host, status):
    assert visit(names=["trap.lan"]).get("/", headers={"Host": host}).status_code == status


def test_a_forged_request_moves_nothing(visit, site):
    client = visit()
    assert client.post("/capture").status_code == 403
    token(client)
    assert client.post("/capture", data={"token": "字"}).status_code == 403
    assert client.get("/capture").status_code == 405
    assert (site.pulses(), site.readings()) == (0, [])


def test_a_password_guards_everything_and_guessing_is_limited(visit):
    client = visit(host="0.0.0.0", password="correct horse")
    assert {client.get(path).location for path in [*PAGES, "/photos/x"]} == {"/login"}

    def login(password, address="127.0.0.1"):
        form = {"token": token(client, "/login"), "password": password}
        return client.post("/login", data=form, environ_base={"REMOTE_ADDR": address}).status_code

    assert [login("wrong") for _ in range(6)] == [401] * 5 + [429]
    assert (login("correct horse"), login("correct horse", "127.0.0.2")) == (429, 303)
    assert client.get("/").status_code == 200
    client.send("/logout")
    assert client.get("/").location == "/login"


def test_a_stranger_sees_nothing_of_the_trap_and_returns_to_the_page_asked_for(visit):
    client = visit(password="correct horse")
    with client.runtime.storing() as trap:
        maintenance.lock(trap)
    shown = client.get("/review?before=5", follow_redirects=True).text + client.post("/login").text
    assert not re.search("field-7|simulated|cleaner|<nav", shown)
    assert client.send("/login", {"password": "correct horse"}).location == "/review?before=5"


def test_a_login_outlasts_a_restart_but_not_a_new_password(visit, site):
    client = visit(password="correct horse")
    client.send("/login", {"password": "correct horse"})
    cookie = client.get_cookie("trapd8080")
    for password, status in [("correct horse", 200), ("another horse", 303)]:
        client = visit(password=password)
        client.set_cookie(cookie.key, cookie.value)
        assert client.get("/").status_code == status


def test_a_copied_cookie_ends_with_its_own_login_and_a_restart_does_not_revive_it(visit):
    def statuses(client):
        for cookie in cookies:
            client.set_cookie(cookie.key, cookie.value)
            yield client.get("/").status_code

    client, cookies = visit(password="correct horse"), []
    for _ in range(2):
        client.delete_cookie("trapd8080")
        client.send("/login", {"password": "correct horse"})
        cookies.append(client.get_cookie("trapd8080"))
    client.send("/logout")
    assert list(statuses(client)) == [200, 303]
    assert list(statuses(visit(password="correct horse"))) == [200, 303]


def test_a_form_sent_while_logged_out_is_said_to_be_lost(visit):
    client = visit(password="correct horse")
    client.send("/service/lures", {"lure": "bollworm"}, headers={"Referer": "http://a/service"})
    assert "was not saved" in client.get("/login").text
    assert client.send("/login", {"password": "correct horse"}).location == "/service"


@pytest.mark.parametrize(
    ("referrer", "link"), [("http://localhost/setup", "/setup"), ("http://a//evil.example", "/")]
)
def test_the_language_link_of_an_error_leads_to_a_page_of_ours(visit, referrer, link):
    answer = visit().post("/setup/measure", headers={"Referer": referrer})
    assert f'href="{link}?lang=zh"' in answer.text


def test_uploads_are_limited_and_bad_input_is_explained(visit):
    client = visit()

    def upload(body, width="400"):
        form = {"token": token(client), "width_mm": width, "photo": (io.BytesIO(body), "a.jpg")}
        return client.post("/open", data=form)

    assert upload(bytes(UPLOAD_BYTES + 1)).status_code == 413
    upload(b"junk")
    until(lambda: "not a JPEG" in client.get("/open").text)
    assert "Give a number" in upload(b"junk", "nan").text


def test_guessing_from_many_addresses_is_limited_too(visit):
    client = visit(host="0.0.0.0", password="correct horse")
    form = {"token": token(client, "/login"), "password": "wrong"}
    answers = [
        client.post("/login", data=form, environ_base={"REMOTE_ADDR": f"127.0.0.{n}"}).status_code
        for n in range(1, 32)
    ]
    assert answers == [401] * 30 + [429]


def test_an_error_s_text_stays_text(visit):
    client = visit()

    @client.application.get("/fails")
    def fails():
        raise TrapError("<b>100%(n)s</b>")

    assert "&lt;b&gt;100%(n)s" in client.get("/fails?lang=zh").text
