"""Books each order once, however often it is delivered. Its subscriber must send WITH_METADATA.

    python3 webhook.py HOST PORT LEDGER_FILE
"""
import json
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

host, port, path = sys.argv[1:]
ledger = sqlite3.connect(path)
# The event's id is stored in the same transaction as its effect, so a crash cannot part them.
ledger.execute("CREATE TABLE IF NOT EXISTS orders (event_id TEXT PRIMARY KEY, order_id TEXT)")


def parse(body: bytes) -> list[tuple[str, str]]:
    events = json.loads(body)
    return [(event["SystemMetadata"]["aws:EventId"], event["Data"]["detail"]["id"])
            for event in (events if isinstance(events, list) else [events])]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            orders = parse(self.rfile.read(int(self.headers["Content-Length"])))
        except (KeyError, TypeError, ValueError):
            return self.send_error(400)
        with ledger:
            for event_id, order_id in orders:
                is_new = ledger.execute("INSERT OR IGNORE INTO orders VALUES (?, ?)",
                                        (event_id, order_id)).rowcount
                print("booked" if is_new else "dropped", order_id, flush=True)
        self.send_response(200)  # Only now: it tells Trestle that it need not send these again.
        self.end_headers()


server = HTTPServer((host, int(port)), Handler)
print("listening", flush=True)
server.serve_forever()
