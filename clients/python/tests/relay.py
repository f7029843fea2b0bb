"""A listener on loopback that passes requests to the real server, and spoils those of one method."""

import contextlib
import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Relay(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, shop, method, fault):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.shop, self.method, self.fault = shop, method, fault
        self.address = f"127.0.0.1:{self.server_port}"
        self.paths, self.spoiled, self.over = [], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.over.set()
        self.shutdown()
        self.server_close()

    def __exit__(self, *_):
        self.stop()


class Exchange(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.paths.append(self.path)
        with contextlib.suppress(ConnectionError):  # the client has given up
            if self.path.endswith("/" + self.server.method):
                self.server.spoiled.append(json.loads(self.body))
                self.server.fault(self)
            else:
                self.reply(*self.forward())

    def forward(self):
        with contextlib.closing(http.client.HTTPConnection(self.server.shop.address)) as connection:
            connection.request("POST", self.path, self.body, {"Authorization": self.headers["Authorization"]})
            response = connection.getresponse()
            return response.read(), response.status

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def drip(self, start):
        self.wfile.write(start)
        while not self.server.over.wait(0.1):
            self.wfile.write(b" ")

    def log_message(self, *_):
        pass
