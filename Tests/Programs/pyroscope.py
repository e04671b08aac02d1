"""A strict stand-in for Pyroscope's push call, on loopback. Usage: pyroscope.py [tls] REPLY…

Each request gets the next reply, and the last one repeats: a status, or `hang`. It writes its port into `port`, a line
for each request into `requests`, and each profile that it accepts into `pushed-N.pb.gz`.
"""

import gzip
import json
import re
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def fields(data, allowed):
    """Every field of these messages has a length."""
    def varint(at):
        end = next(index for index in range(at, len(data)) if data[index] < 128)
        return sum((byte & 127) << 7 * place for place, byte in enumerate(data[at:end + 1])), end + 1

    found, at = {number: [] for number in allowed}, 0
    while at < len(data):
        tag, at = varint(at)
        length, at = varint(at)
        assert tag & 7 == 2 and at + length <= len(data)
        found[tag >> 3].append(data[at:at + length])
        at += length
    return found


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path.endswith("/push.v1.PusherService/Push") and self.headers["Content-Type"] == "application/proto"
        series, *others = fields(self.rfile.read(int(self.headers["Content-Length"])), [1])[1]
        pairs = [fields(pair, [1, 2]) for pair in fields(series, [1, 2])[1]]
        labels = {pair[1][0].decode(): pair[2][0].decode() for pair in pairs}
        assert len(labels) == len(pairs) <= 30 and labels["service_name"]
        assert all(re.fullmatch(r"[a-zA-Z_]\w*", name) for name in [*labels, labels["__name__"]])
        (profile,) = fields(fields(series, [1, 2])[2][0], [1, 2])[1]
        assert gzip.decompress(profile)
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        with open("requests", "a") as log:
            print(json.dumps({"reply": reply, "time": time.time(), "labels": labels, "series": 1 + len(others),
                              "path": self.path, **self.headers}), file=log)
        if reply == "hang":
            return time.sleep(60)
        if reply == "200":
            Path(f"pushed-{len(list(Path().glob('pushed-*')))}.pb.gz").write_bytes(profile)
        self.send_response(int(reply))
        if reply == "429":
            self.send_header("Retry-After", "2")
        self.send_header("Content-Length", "0")
        self.end_headers()


replies = [word for word in sys.argv[1:] if word != "tls"]
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if "tls" in sys.argv:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem", "server.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
Path("port").write_text(str(server.server_port))
server.serve_forever()
