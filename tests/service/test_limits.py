"""What a public chat refuses, before the model is asked."""

import sqlite3
from contextlib import closing

import psycopg

from callgate import Store, asgi
from tests.service.clients import Person, answer, http, serving, until, user_message
from tests.service.conftest import everywhere, stored


def test_a_long_message_or_a_large_body_is_refused(url, kiosk):
    ann = Person(url)

    assert (long := ann.say("ż" * 4001)).status == 413
    assert "4000" in long.last["message"]
    assert ann.say("Hello", state="x" * 2_000_001).code == "too_large"
    assert kiosk.model.heard == []
    assert ann.say("ż" * 4000).status == 200


def test_a_body_that_is_no_json_or_too_deep_is_refused(url):
    headers = Person(url).headers | {"Content-Type": "application/json"}

    for body in (b"", b"{", b"[]", b"\xff", b"[" * 100_000):
        assert http.post(f"{url}/agui", content=body, headers=headers).status_code == 400


def test_a_body_of_many_small_values_is_refused_unparsed(url):
    ann, many = Person(url, role="staff"), [1] * 500_000

    assert ann.send(*many).code == ann.say(many).code == "too_many_values"
    assert ann.say("Hello", state=[{}] * 200_000).code == "too_many_values"
    assert ann.post("/staff/reply", text=many).json()["code"] == "too_many_values"
    assert "100 parts" in ann.say(many[:50_000]).last["message"]
    assert len(ann.say([{"type": "x" * 100_000}]).raw) < 1000
    history = [user_message("Hello, again, please") for _ in range(5000)]
    assert ann.send(*history).texts == ["You said: Hello, again, please"]


def test_a_malformed_body_counts_toward_the_rate(mailbox, serve):
    ann = Person(serve(VISITOR_RATE=2))

    assert [ann.send(1).status for _ in range(3)] == [400, 400, 429]
    assert ann.say("Hello").status == 429
    assert [ann.post("/sign-in").status_code for _ in range(3)] == [400, 400, 429]


def test_large_bodies_use_up_an_addresss_requests(serve):
    ann = Person(serve(ADDRESS_RATE=60))  # 600 requests in a minute, and each of these counts 96

    assert 429 in (ann.send(state="x" * 1_900_000).status for _ in range(16))


@stored
def test_workers_share_a_visitors_rate_and_a_flood_spares_the_neighbours(serve, kiosk):
    urls = [serve(VISITOR_RATE=2, ADDRESS_RATE=3), serve()]

    heard = [Person(urls[n % 2]).say("Hello") for n in range(6)]

    assert [each.status for each in heard] == [200, 200, 429, 429, 429, 429]
    assert 0 < int(heard[-1].headers["retry-after"]) <= 60
    assert [Person(urls[0], name).say("Hi").status for name in ("bob", "cy")] == [200, 429]
    assert len(kiosk.model.heard) == 3


def test_new_identities_do_not_help_a_guest(serve):
    url = serve(GUEST_RATE=2)
    first, second = Person.guest(url), Person.guest(url)

    assert http.post(f"{url}/guest").status_code == 429
    assert [guest.say("Hi").status for guest in (first, first, second)] == [200, 200, 429]
    assert Person(url).say("Hi").status == 200


def test_runs_at_once_are_limited_even_when_nobody_listens(serve, kiosk):
    url = serve(RUNS_AT_ONCE=1, VISITOR_RATE=10_000)
    Person(url, "ann").say_and_leave("hold on")

    assert (refused := Person(url, "bob").say("Hello")).status == 503
    assert refused.code == "busy"
    kiosk.release()
    until(lambda: Person(url, "bob").say("Hello").status == 200)


@everywhere
def test_the_days_spending_ends_new_questions_but_not_an_open_confirmation(serve, kiosk):
    url = serve(DAILY_COST=0.15)  # a reply costs $0.10
    ann, eve = Person(url), Person(url, "eve", role="staff")
    (asked,) = ann.say("cancel 7").interrupts
    Person(url, "bob").say("Hello")
    eve.post("/staff/forget", user="bob")

    assert Person(url, "cy").say("Hello").code == "spent"
    assert ann.decide(answer(asked)).texts == ["That went well."]
    assert eve.get("/staff/stats").json()["today"]["tokens"]["used"] == 3000


def test_tokens_bound_a_model_with_no_price(serve):
    ann = Person(serve(prices=None, DAILY_TOKENS=1000))

    assert [ann.say("Hello").code for _ in range(2)] == [None, "spent"]


def test_health_follows_the_store(kiosk, postgres_url):
    server, _, name = postgres_url.rpartition("/")
    with Store(postgres_url) as store, serving(asgi(kiosk.agent(store=store))) as url:
        assert http.get(f"{url}/healthz").status_code == 200
        with closing(psycopg.connect(f"{server}/postgres", autocommit=True)) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")

        assert http.get(f"{url}/healthz").status_code == 503
        refused = Person(url).say("Hello")
        assert refused.status == 503
        assert name not in refused.raw


def test_health_fails_while_a_frozen_writer_holds_the_store(kiosk, tmp_path):
    path = tmp_path / "runs.db"
    with Store(f"sqlite:///{path}") as store, serving(asgi(kiosk.agent(store=store))) as url:
        assert http.get(f"{url}/healthz").status_code == 200

        with closing(sqlite3.connect(path, timeout=30)) as frozen:
            frozen.execute("BEGIN IMMEDIATE")
            assert http.get(f"{url}/healthz").status_code == 503

        until(lambda: http.get(f"{url}/healthz").status_code == 200)


def visitor(url, name, address, **claims):
    person = Person(url, name, **claims)
    person.headers["X-Forwarded-For"] = address
    return person


def answers_until_refused(person):
    return next(n for n in range(99) if person.say("Hello").code == "share_spent")


def test_no_visitor_no_address_and_not_all_the_guests_can_spend_the_day(serve):
    url = serve(DAILY_COST=2)  # a reply costs $0.10

    def guests_at(address):
        guests = (visitor(url, f"{address} {n}", address, guest=True) for n in range(4))
        return list(map(answers_until_refused, guests))

    assert guests_at("192.0.2.1") == guests_at("192.0.2.2") == [2, 2, 1, 0]
    assert guests_at("192.0.2.3") == [2, 0, 0, 0]
    customers = [visitor(url, name, "192.0.2.1") for name in "abcd"]
    assert list(map(answers_until_refused, customers)) == [2, 2, 1, 0]
    assert visitor(url, "e", "192.0.2.4").say("Hello").texts == ["You said: Hello"]


def test_the_owner_is_told_once_before_the_day_is_spent(serve, kiosk):
    told = []
    url = serve(site=kiosk.site(alert=told.append), DAILY_COST=0.6)

    assert [Person(url, name).say("Hello").code for name in "abcde"] == [None] * 5

    assert "83% of today's limit" in until(lambda: told)[0]
    assert [Person(url, name).say("Hello").code for name in "fg"] == [None, "spent"]
    assert len(told) == 1


def test_a_visitors_reloads_and_requests_for_a_person_are_limited(serve):
    url = serve(READ_RATE=2)
    ann = Person(url)

    assert 429 in [ann.reload().status for _ in range(5)]
    assert Person(url, "bob").reload().status == 200
    asked = [ann.post("/person", conversation=str(n), text="Help").status_code for n in range(6)]
    assert asked == [200] * 5 + [429]


def test_health_fails_while_no_run_can_start(serve, kiosk):
    url = serve(RUNS_AT_ONCE=1)
    Person(url).say_and_leave("hold on")

    assert http.get(f"{url}/healthz").status_code == 503
    kiosk.release()
    until(lambda: http.get(f"{url}/healthz").status_code == 200)
