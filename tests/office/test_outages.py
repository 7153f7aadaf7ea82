import socket
import threading

import psycopg
import pytest

from rigs.fleet import catch
from rigs.link import Office
from rigs.postgres import postgres
from rigs.waiting import until
from trapd.config import Mqtt
from trapd.mqtt.connection import LoginError
from trapd.office.receiving import watch
from trapd.office.receiving.subscriber import Subscriber


@pytest.mark.parametrize(("code", "name"), [(137, "Server busy"), (151, "Quota exceeded")])
def test_a_refusal_that_can_pass_is_named_and_tried_again(tmp_path, code, name):
    def refuse_twice():
        for _ in range(2):
            with server.accept()[0] as client:
                client.recv(999)
                client.sendall(bytes([0x20, 3, 0, code, 0]))  # a CONNACK

    with socket.create_server(("127.0.0.1", 0)) as server:
        broker = threading.Thread(target=refuse_twice, daemon=True)
        broker.start()
        with Office(tmp_path / "f", url=f"mqtt://127.0.0.1:{server.getsockname()[1]}") as office:
            until(lambda: not broker.is_alive())
            assert (office.says(name), office.says("login")) == (True, False)
            server.close()


def test_a_wrong_password_ends_it_and_an_acl_that_hides_all_is_told(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "_SILENCE_SECONDS", 1)
    broker.start_with_acl("user office\ntopic read elsewhere/#\n", "office")
    login = {"url": broker.url, "username": "office"}
    with pytest.raises(LoginError):
        watch.Watcher(Mqtt(**login, password="y"), Subscriber(None), "look", print).run()
    with Office(tmp_path / "fleet", **login, password="x") as office:
        until(lambda: office.says("nothing has come"))


@pytest.mark.long
def test_it_outlasts_a_database_that_drops_its_connections_or_is_away(broker):
    traps = broker.subscriber("none")
    with postgres() as url, Office(url, simulated=False, url=broker.url) as office:
        other = url.removesuffix("postgres") + "template1"
        with psycopg.connect(other, autocommit=True) as admin:

            def drop_and_send(sequence):
                users = "SELECT pid FROM pg_stat_activity WHERE datname = 'postgres'"
                admin.execute(f"SELECT pg_terminate_backend(pid, 9000) FROM ({users}) users")
                traps.publish("traps/a/catch", catch("a", sequence))

            drop_and_send(1)
            until(lambda: office.on("catch"))
            admin.execute("ALTER DATABASE postgres ALLOW_CONNECTIONS false")
            drop_and_send(2)
            until(lambda: office.says("trying again"))
            admin.execute("ALTER DATABASE postgres ALLOW_CONNECTIONS true")
        until(lambda: len(office.on("catch")) == 2)
        assert (office.stored("a"), office.says("hunter2")) == ([(1, 1), (2, 1)], False)
