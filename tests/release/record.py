"""Fills a release's databases through its own service, and prints what that release reads back.

Run it in a release's checkout, with empty databases in CALLGATE_STORE and SHOP_DATABASE_URL.
"""

import json
import os
import socket
import tempfile
from pathlib import Path

from typer.testing import CliRunner

from agents.shop import agent, app
from callgate import asgi
from callgate.testing import ScriptedModel, call
from shop.site import SITE
from tests.service.clients import SECRET, Person, answer, serving

FILES = {
    "products.csv": "Kod;Nazwa;Cena brutto;Stan\nK-1;Czajnik;99,50 zł;4\n",
    "orders.csv": "order,status,email,total,currency\n1001,pending,ann@example.com,99.50,PLN\n"
    "1002,shipped,bob@example.com,20.00,PLN\n1003,pending,bob@example.com,5.00,PLN\n",
    "dostawa.md": "# Koszty dostawy\n\nPaczkomat kosztuje 12,99 zł.\n",
}
REPLIES = [
    *(call("get_price", product="czajnik"), "Kosztuje 99,50 zł."),
    *(call("hand_off", summary="Paczka jest uszkodzona"), "Przekazane."),
    call("cancel_order", order_id="1001", reason="other"),
    *(call("request_return", order_id="1002", reason="Za małe"), "Zgłoszone."),
    *(call("cancel_order", order_id="1003", reason="wrong_order"), "Zapisane."),
]


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def staff_step_in(url, user, text):
    eve, chat = Person(url, "eve", role="staff"), {"user": user, "conversation": "t1"}
    eve.post("/staff/takeover", **chat, taken=True)
    eve.post("/staff/reply", **chat, id="r1", text=text)
    return lambda: eve.post("/staff/takeover", **chat, taken=False)


def record(url):
    ann, bob = Person(url, "ann@example.com"), Person(url, "bob@example.com")
    ann.say("Ile kosztuje czajnik?")
    ann.say("Paczka jest uszkodzona")
    hand_back = staff_step_in(url, "ann@example.com", "Tu Ewa. Wyślemy nową.")
    ann.say("Dziękuję")
    hand_back()
    ann.say("Anuluj 1001")
    for text in ("Zwracam 1002", "Anuluj 1003"):
        bob.decide(answer(bob.say(text).interrupts[0], True))
    staff_step_in(url, "bob@example.com", "Zajmuję się tym.")
    return {
        "texts": {"ann@example.com": ann.reload().texts, "bob@example.com": bob.reload().texts},
        "log": json.loads(command("log", "--json")),
        "inbox": json.loads(command("inbox", "--json")),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # so that the notices stay unsent
        os.environ["SHOP_WEBHOOK_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        os.environ["CALLGATE_SECRET"] = SECRET
        for name, text in FILES.items():
            Path(folder, name).write_text(text, encoding="utf-8")
            command("import" if name.endswith(".csv") else "import-policies", f"{folder}/{name}")
        with serving(asgi(agent.replace(model=ScriptedModel(REPLIES)), site=SITE)) as address:
            print(json.dumps(record(address), ensure_ascii=False, indent=1))
    agent.store.close()
