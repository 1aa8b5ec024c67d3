import json
import multiprocessing
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psycopg

from shop.cache import cached

CUSTOMERS = 50
ORDERS = "Order,Email,Status,Total\n" + "".join(
    f"{1000 + n},c{n}@example.com,pending,{n + 1}.00\n" for n in range(CUSTOMERS)
)
APPLICATION = """
import json, os
from agents.shop import agent

def order(n):
    context = {"user": f"c{n}@example.com"}
    return agent.call("get_order_status", {"order_id": str(1000 + n)}, context=context).result

order(0)  # the master has a pool and an index before it forks
agent.call("search_products", {"query": "cup"})

def app(request, respond):
    respond("200 OK", [])
    return [json.dumps([os.getpid(), json.loads(order(int(request["PATH_INFO"][1:])))]).encode()]
"""


def test_a_preloaded_gunicorn_gives_each_order_to_its_own_customer(shop, postgres_url, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE_URL", postgres_url)
    shop.load(ORDERS, "--currency", "PLN")
    shop.file(APPLICATION, "application.py")
    root = Path(__file__).parents[2]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (root / "src", root)))}
    opener = build_opener(ProxyHandler({}))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            sys.executable,
            "-m",
            "gunicorn",
            "--preload",
            "--workers=4",
            "--log-level=error",
        ]
        command += [f"--bind=fd://{listener.fileno()}", "application:app"]
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = subprocess.Popen(command, env=env, pass_fds=[listener.fileno()])

    def look_up(n):
        with opener.open(f"{url}/{n}", timeout=90) as reply:
            return json.load(reply)

    asked = [n % CUSTOMERS for n in range(2000)]
    try:
        with ThreadPoolExecutor(8) as pool:
            workers, orders = zip(*pool.map(look_up, asked), strict=True)
    finally:
        server.terminate()
        server.wait(60)
    expected = [(str(1000 + n), f"{n + 1}.00") for n in asked]
    assert [(order.get("order_id"), order.get("total")) for order in orders] == expected
    assert len(set(workers)) == 4


def test_a_worker_forked_while_the_index_is_built_builds_its_own(shop):
    building, forked = threading.Event(), threading.Event()

    def slowly():
        building.set()
        forked.wait(60)

    def work():
        assert shop.price("klawiatura") == "249.00"

    builder = threading.Thread(target=cached, args=["names", "unfinished", slowly])
    builder.start()
    building.wait(60)
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    forked.set()
    builder.join()
    worker.join(60)
    worker.kill()
    assert worker.exitcode == 0


def test_a_query_that_waits_for_a_lock_gives_up(shop, postgres_url, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE_URL", postgres_url)
    assert shop.price("klawiatura") == "249.00"
    with psycopg.connect(postgres_url) as other:
        other.execute("LOCK TABLE shop_tickets")
        monkeypatch.setattr("shop.database.LOCK_SECONDS", 0.2)
        assert "is busy" in shop.command("inbox").output
