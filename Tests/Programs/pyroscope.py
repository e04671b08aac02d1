"""A strict stand-in for Pyroscope's push call, on loopback. Usage: pyroscope.py [tls] REPLY…

It has the checks and the default limits of Pyroscope's `pkg/validation` and its distributor. A request that passes them
gets the next reply, and the last one repeats: a status, `hang`, or `poison` for a 500 whenever that same request comes.
It writes its port into `port`, a line for each request into `requests`, and each profile that it keeps into
`pushed-N.pb.gz`.
"""

import gzip
import json
import re
import ssl
import sys
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MOST_SAMPLES, MOST_BYTES, MOST_LABELS = 16_000, 4 << 20, 30
BURST, RATE = 2 << 20, 4 << 20


def fields(data):
    """A message's numbers and byte strings, by field."""
    def varint(at):
        end = next(index for index in range(at, len(data)) if data[index] < 128)
        return sum((byte & 127) << 7 * place for place, byte in enumerate(data[at:end + 1])), end + 1

    found, at = defaultdict(list), 0
    while at < len(data):
        tag, at = varint(at)
        value, at = varint(at)
        assert tag & 7 in (0, 2)
        if tag & 7 == 2:
            assert at + value <= len(data)
            value, at = data[at:at + value], at + value
        found[tag >> 3].append(value)
    return found


def is_valid(labels, profile, size):
    types = [profile[6][fields(kind)[1][0]].decode() for kind in profile[1]]
    return (len(labels) <= MOST_LABELS and labels.get("service_name")
            and all(re.fullmatch(r"[a-zA-Z_]\w*", name) for name in [*labels, labels["__name__"]])
            and len(profile[2]) <= MOST_SAMPLES and size <= MOST_BYTES and not any("-" in name for name in types)
            and all(fields(entry)[1] for entry in profile[4] + profile[5]))


class Bucket:
    tokens, filled = BURST, time.monotonic()

    def take(self, size):
        now = time.monotonic()
        self.tokens, self.filled = min(BURST, self.tokens + RATE * (now - self.filled)), now
        is_allowed = size <= self.tokens
        self.tokens -= size * is_allowed
        return is_allowed


def keep(labels, profile, packed):
    """Pyroscope drops what seems a copy, and subtracts the period before from allocations."""
    identity = (str(labels), profile[9][0] // 1_000_000)
    if identity not in seen and (labels["__name__"] != "memory" or labels.get("__delta__") == "false"):
        Path(f"pushed-{len(seen)}.pb.gz").write_bytes(packed)
        seen.add(identity)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path.endswith("/push.v1.PusherService/Push") and self.headers["Content-Type"] == "application/proto"
        body = self.rfile.read(int(self.headers["Content-Length"]))
        (series,) = map(fields, fields(body)[1])
        labels = {pair[1][0].decode(): pair[2][0].decode() for pair in map(fields, series[1])}
        assert len(labels) == len(series[1])
        (packed,) = fields(series[2][0])[1]
        plain = gzip.decompress(packed)
        is_allowed, profile = bucket.take(len(plain)), fields(plain)
        if not is_allowed or not is_valid(labels, profile, len(plain)):
            reply = "invalid" if is_allowed else "limited"
        else:
            reply = "poison" if body in poisons else replies.pop(0) if len(replies) > 1 else replies[0]
        with open("requests", "a") as log:
            entry = {"reply": reply, "time": time.time(), "labels": labels, "path": self.path, **self.headers}
            print(json.dumps(entry), file=log)
        if reply == "hang":
            return time.sleep(60)
        if reply == "poison":
            poisons.add(body)
        if reply == "200":
            keep(labels, profile, packed)
        self.send_response({"invalid": 400, "limited": 429, "poison": 500}.get(reply) or int(reply))
        if reply == "429":
            self.send_header("Retry-After", "2")
        self.send_header("Content-Length", "0")
        self.end_headers()


bucket, seen, poisons = Bucket(), set(), set()
replies = [word for word in sys.argv[1:] if word != "tls"]
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if "tls" in sys.argv:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem", "server.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
Path("port").write_text(str(server.server_port))
server.serve_forever()
