"""A webhook's receiver on loopback."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

SECRET = "T0-s3cr3t"


class Receiver:
    """It gives the `replies`, each a status and headers or a function of the handler, then 200."""

    def __init__(self):
        self.requests, self.accepted, self.replies = [], [], deque()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
                receiver.requests.append(request)
                reply = receiver.replies.popleft() if receiver.replies else (200, {})
                if callable(reply):
                    reply(self)
                    return
                if reply[0] == 200:
                    receiver.accepted.append(json.loads(body))
                self.send_response(reply[0])
                for header in reply[1].items():
                    self.send_header(*header)
                self.end_headers()

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/services/{SECRET}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
