"""A network camera on loopback."""

import base64
import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list


class HttpCamera:
    """`photo` gives the body. `behave`, if set, writes the whole answer instead."""

    def __init__(self):
        self.photo, self.behave, self.login, self.logins_seen = bytes, None, None, []
        self.closing, camera = threading.Event(), self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with contextlib.suppress(ConnectionError):
                    (camera.behave or camera._answer)(self)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/snapshot.jpg"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def _answer(self, request):
        given = request.headers.get("Authorization", "")
        self.logins_seen.append(given.partition(" ")[0])
        admitted = not self.login or self._admits(given, request.path)
        body = self.photo() if admitted else b""
        request.send_response(200 if admitted else 401)
        if not admitted:
            challenge = f'{self.login[0]} realm="cam", nonce="abc", qop="auth"'
            request.send_header("WWW-Authenticate", challenge)
        request.send_header("Content-Length", len(body))
        request.end_headers()
        request.wfile.write(body)

    def _admits(self, given, path):
        scheme, user, password = self.login
        if scheme == "Basic" or not given.startswith("Digest"):
            return given == f"{scheme} {base64.b64encode(f'{user}:{password}'.encode()).decode()}"

        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        got = parse_keqv_list(parse_http_list(given[7:]))
        secret = md5(user, "cam", password)
        return got["response"] == md5(
            secret, "abc", got["nc"], got["cnonce"], "auth", md5("GET", path)
        )
