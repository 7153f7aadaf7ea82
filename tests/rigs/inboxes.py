"""A mail server and a webhook on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from rigs.waiting import free_port


class MailServer:
    """It takes only the user name and password in `login`, or none at all."""

    def __init__(self):
        self.login, self.logins = None, []
        self.port, self.mails, self._controller = free_port(), [], None
        self.url = f"mailto://127.0.0.1:{self.port}?from=office@trap.example&to=ana@trap.example"

    def start(self):
        place = {"hostname": "127.0.0.1", "port": self.port, "server_hostname": "localhost"}
        logins = {"authenticator": self._log_in, "auth_require_tls": False}
        self._controller = Controller(self, ready_timeout=90, **place, **logins)
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def _log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=self.logins[-1] == self.login, handled=False)

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


class Webhook:
    """It answers with `status` and `answer`, once `may_answer` is set."""

    def __init__(self):
        self.posts, self.status, self.answer = [], 200, {"errcode": 0}
        self.sizes, self.logins = [], []
        self.may_answer, hook = threading.Event(), self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                hook.sizes.append(int(self.headers["Content-Length"]))
                hook.logins.append(self.headers["Authorization"])
                hook.posts.append(json.loads(self.rfile.read(hook.sizes[-1])))
                hook.may_answer.wait(90)
                self.send_response(hook.status)
                self.end_headers()
                self.wfile.write(json.dumps(hook.answer).encode())

            def log_message(self, *_):
                pass

        self.may_answer.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.place = f"127.0.0.1:{self._server.server_port}"
        self.url = f"json://{self.place}/hook/s3cr3tT0ken?rto=90"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.may_answer.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def lines(self):
        return [line for post in self.posts for line in post["message"].split("\n\n")]
