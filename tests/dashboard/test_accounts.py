import io
import re
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
import requests
from werkzeug.security import generate_password_hash

from rigs.fleet import catch
from rigs.site import BIN
from trapd.errors import UsageError
from trapd.office.store import accounts
from trapd.office.store.tables import changes

PASSWORD = "correct horse"


def add(fleet, name, role="writer"):
    with fleet.writing() as connection:
        accounts.add_account(
            connection, name, role, generate_password_hash(PASSWORD, "pbkdf2:sha256:1")
        )


def log_in(dashboard, name, password=PASSWORD, **options):
    return dashboard.send("/login", {"name": name, "password": password}, **options)


def addresses(dashboard, method):
    """Of every page, with "1" for each part that varies."""
    rules = [rule for rule in dashboard.app.url_map.iter_rules() if method in rule.methods]
    own = [r for r in rules if r.endpoint not in ("static", "ui.static", "login", "logout")]
    return [re.sub("<.*?>", "1", rule.rule) for rule in own]


@pytest.mark.parametrize("change", [{"host": "0.0.0.0"}, {"names": ("office.example",)}])
def test_it_is_for_this_machine_alone_until_it_has_an_account_and_never_again(dashboard, change):
    with pytest.raises(UsageError, match="needs an account"):
        dashboard.restart(replace(dashboard.settings, **change))
    add(dashboard.fleet, "one")
    dashboard.restart(dashboard.settings)
    with dashboard.fleet.writing() as connection:
        accounts.remove_account(connection, "one")
    assert dashboard.get("/").location == "/login"


def test_a_foreign_host_name_is_refused(dashboard):
    hosts = ["localhost:8090", "127.0.0.1", "evil.example", "127.0.0.1.evil.example"]
    assert [dashboard.get("/", headers={"Host": h}).status_code for h in hosts] == [
        200,
        200,
        400,
        400,
    ]


def test_a_stranger_sees_nothing_and_a_reader_changes_nothing(dashboard):
    dashboard.hear("catch", catch("north", 10))
    add(dashboard.fleet, "guest", "reader")
    for path in addresses(dashboard, "GET"):
        answer = dashboard.get(path)
        expected = (401, None) if path.startswith("/api/") else (303, "/login")
        assert (answer.status_code, answer.location) == expected, path
    assert {dashboard.send(path).location for path in addresses(dashboard, "POST")} == {"/login"}
    assert not re.search("north|<nav", dashboard.get("/traps/north", follow_redirects=True).text)
    dashboard.get("/traps/north")
    assert log_in(dashboard, " Guest").location == "/traps/north"
    assert 'id="place"' not in dashboard.get("/traps/north").text
    for path in addresses(dashboard, "POST"):
        assert "can only read" in dashboard.send(path).text, path
    assert dashboard.fleet.rows(changes.select()) == []


def test_accounts_are_managed_in_the_browser_and_a_writer_always_stays(dashboard):
    def send(path, name, password=PASSWORD, **more):
        form = {"name": name, "password": password, "again": password} | more
        return dashboard.send(f"/accounts{path}", form)

    assert send("", "ana", role="reader").status_code == 400
    assert "differ" in send("", "ana", role="writer", again="a slip").text
    assert "8 to 200" in send("", "ana", "short", role="writer").text
    assert "no spaces" in send("", "a na", role="writer").text
    assert send("", "Ana", role="writer").status_code == 303
    assert dashboard.get("/accounts").location == "/login"
    log_in(dashboard, "ana")
    assert set(re.findall(r'<option value="(\w+)"', dashboard.get("/accounts").text)) == {
        *accounts.ROLES
    }
    for name in ("bo", "cy"):
        send("", name, role="writer")
    assert "already" in send("", "BO", role="reader").text
    send("/role", "bo", role="reader")
    send("/password", "bo", "another password")
    send("/remove", "cy")
    for path in ("/role", "/remove"):
        assert "Only another account" in send(path, "ana", role="reader").text
    assert accounts.all_accounts(dashboard.fleet) == [("ana", "writer"), ("bo", "reader")]
    assert accounts.log_in(dashboard.fleet, "bo", "another password", dashboard.now)
    assert {row.what for row in dashboard.fleet.rows(changes.select())} == {
        *accounts.ACCOUNT_CHANGES
    }


def test_a_change_needs_the_page_s_token_and_is_recorded_under_its_account(dashboard):
    dashboard.hear("catch", catch("north", 10))
    add(dashboard.fleet, "植保站")
    log_in(dashboard, "植保站")
    assert dashboard.client.post("/traps/north", data={"name": "x"}).status_code == 403
    assert (
        dashboard.send("/traps/north", {"file": (io.BytesIO(bytes(300_000)), "x")}).status_code
        == 413
    )
    dashboard.send("/traps/north", {"name": "By the river"})
    (change,) = dashboard.fleet.rows(changes.select())
    assert change[1:] == (
        dashboard.now,
        "植保站",
        "Set a name and place",
        "north",
        "By the river; –",
    )


def test_guessing_is_limited(dashboard):
    add(dashboard.fleet, "one")
    tries = [("nobody", PASSWORD), *[("one", "wrong")] * 4, ("one", PASSWORD)]
    assert [log_in(dashboard, *one).status_code for one in tries] == [401] * 5 + [429]
    assert log_in(dashboard, "one", environ_base={"REMOTE_ADDR": "127.0.0.2"}).status_code == 303


@pytest.mark.parametrize("end", ["logout", "password", "a month"])
def test_a_login_outlasts_a_restart_and_a_copy_of_its_cookie_ends_with_it(dashboard, end):
    add(dashboard.fleet, "one")
    log_in(dashboard, "one")
    cookie = dashboard.client.get_cookie("trapd-office8090")
    dashboard.restart(dashboard.settings)
    dashboard.client.set_cookie(cookie.key, cookie.value)
    assert dashboard.get("/").status_code == 200
    if end == "logout":
        dashboard.send("/logout")
    elif end == "password":
        with dashboard.fleet.writing() as connection:
            accounts.change_account(connection, "one", password_hash="another")
    else:
        dashboard.now += timedelta(31)
    dashboard.client.set_cookie(cookie.key, cookie.value)
    assert dashboard.get("/").location == "/login"


@pytest.mark.long
def test_an_account_from_the_command_line_opens_it_to_a_proxy_and_stays_out_of_exports(
    serve, site, store
):
    address = serve().address
    proxied = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}
    assert requests.get(address, headers=proxied, timeout=60).status_code == 403
    command = [BIN / "trapctl", "office", "account", "add", "Station", "--store", store]
    assert subprocess.run(command, input=b"short\n").returncode == 2
    subprocess.run([*command, "--role", "reader"], input=f"{PASSWORD}\n".encode(), check=True)
    assert site.json("office", "account", "list", "--store", store) == {
        "name": "station",
        "role": "reader",
    }
    assert (
        "Secure"
        in requests.get(f"{address}/login", headers=proxied, timeout=60).headers["Set-Cookie"]
    )
    with requests.Session() as visitor:
        token = re.search(r'name="token" content="(.*?)"', visitor.get(address).text)[1]
        form = {"token": token, "name": "station", "password": PASSWORD}
        assert "Log out" in visitor.post(f"{address}/login", form).text
    site.trapctl("export", "--store", store, "--output", "all.sqlite")
    with closing(sqlite3.connect(store)) as live:
        secrets = live.execute(
            "SELECT password_hash, digest, hex FROM accounts, logins, cookie_keys"
        ).fetchone()
    exported = (site.folder / "all.sqlite").read_bytes()
    assert b"Added an account" in exported
    assert not any(secret.encode() in exported for secret in (*secrets, PASSWORD))
