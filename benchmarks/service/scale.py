"""What reads cost among 1,000 conversations and among 100,000, and a reload of 100 turns.

    python -m benchmarks.service.scale POSTGRESQL_URL

The URL names an empty database. Requests go straight to the ASGI application. Each figure is the
fastest of 100, which other work on the machine disturbs least, and includes the database's time.
"""

import asyncio
import json
import os
import statistics
import sys
import tempfile
import time

import psycopg

from callgate import Limits, Store, asgi
from shop.site import inbox
from tests.service.clients import SECRET, token
from tests.service.kiosk import Kiosk

SIZES, TIMES, TURNS = (1_000, 100_000), 100, 100
# One in ten waits for staff, and each has a question with its run's words, and a ticket.
FILL = """
INSERT INTO callgate_conversations
    (id, key, agent, user_id, name, title, search, state, position, created, active, since)
SELECT left(md5(n::text), 24), md5(n::text), 'kiosk', 'user' || n, 't', 'Lamp ' || n, 'user' || n,
    CASE WHEN mod(n, 10) = 0 THEN 'waiting' ELSE 'assistant' END, 1, n, n, n
FROM generate_series({first}, {last}) n;
INSERT INTO callgate_entries (conversation, position, changed, created, id, kind, text, search)
SELECT left(md5(n::text), 24), 1, 1, n, 'm', 'customer', 'Lamp ' || n,
    'lamp ' || n || repeat(' it costs 349 zł and is in stock.', 6)
FROM generate_series({first}, {last}) n;
INSERT INTO shop_tickets (customer, summary, created_at)
SELECT 'user' || n, 'The lamp is broken.', now() FROM generate_series({first}, {last}) n;
ANALYZE;
"""


async def request(app, path, query="", body=None):
    bearer = token("ann", role="staff")
    headers = {"authorization": f"Bearer {bearer}", "content-type": "application/json"}
    scope = {"type": "http", "method": "POST" if body else "GET", "path": path}
    scope |= {"query_string": query.encode(), "client": ("127.0.0.1", 1)}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    incoming, sent = asyncio.Queue(), []
    incoming.put_nowait({"type": "http.request", "body": json.dumps(body).encode()})

    async def send(message):
        sent.append(message)

    wall, cpu = time.perf_counter(), time.process_time()
    await app(scope, incoming.get, send)
    taken = (time.perf_counter() - wall) * 1000, (time.process_time() - cpu) * 1000
    assert sent[0]["status"] == 200, sent
    return *taken, b"".join(message.get("body", b"") for message in sent)


async def reload(app, agent):
    for number in range(TURNS):
        await agent.arun(f"price lamp{number}", context={"user": "ann"}, conversation="t")
    body = {"threadId": "t", "runId": "r", "messages": []}
    found = [await request(app, "/agui", body=body) for _ in range(30)]
    assert found[0][2].count(b"That went well.") == TURNS
    print(
        f"a reload of {TURNS} turns: {statistics.median(f[1] for f in found):.1f} CPU ms (median)"
    )


async def main(url):
    os.environ.update(CALLGATE_SECRET=SECRET, SHOP_DATABASE_URL=url)
    os.environ.update(CALLGATE_READ_RATE="100000", CALLGATE_ADDRESS_RATE="100000")
    with tempfile.TemporaryDirectory() as folder, Store(url) as store:
        kiosk = Kiosk(folder)
        agent = kiosk.agent(store=store, engine="loop", limits=Limits(history_tokens=50))
        app = asgi(agent, site=kiosk.site(inbox=inbox))
        await reload(app, agent)
        await request(app, "/staff/inbox")  # makes the shop's tables
        position = json.loads((await request(app, "/conversation", "conversation=t"))[2])[
            "position"
        ]
        reads = [
            ("a poll with nothing new", TIMES, "/conversation", f"conversation=t&after={position}"),
            ("the staff's queue", TIMES, "/staff/queue", "view=waiting"),
            ("a page of the inbox", TIMES, "/staff/inbox", ""),
            ("the latest conversations", TIMES, "/staff/conversations", ""),
            ("a search for a rare word", 10, "/staff/conversations", "q=user77777"),
            ("a search for a common word", 10, "/staff/conversations", "q=stock"),
        ]
        for filled, size in zip((0, *SIZES), SIZES, strict=False):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(FILL.format(first=filled + 1, last=size))
            for name, times, path, query in reads:
                found = [await request(app, path, query) for _ in range(times)]
                fastest, length = min(each[0] for each in found), len(found[0][2])
                print(f"{size:7,}  {name:27} {fastest:6.1f} ms {length:7,} bytes", flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
