"""The application's Polish sentences, on what its real tools return."""

import json
import socket

import pytest

from agents import safari, shop
from callgate import Agent
from callgate.testing import ScriptedModel, call
from prompts import safari_sentences, shop_sentences

DEMO = {"user": "demo@example.com"}


@pytest.fixture(autouse=True)
def nothing_outside(tmp_path, monkeypatch):
    """A demo shop of its own, and a weather service that refuses connections."""
    monkeypatch.setenv("SHOP_DATABASE_URL", f"sqlite:///{tmp_path / 'shop.db'}")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPEN_METEO_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


def made(agent, *calls, context=DEMO, approve=True):
    # A new agent, since the store would answer a repeated call with its first result.
    agent = Agent(agent.tools, model=ScriptedModel([*calls, "Done."]), engine="loop")
    run = agent.run("?", context=context)
    if run.pending:
        run = agent.resume(run.id, {each.id: approve for each in run.pending}, context=context)
    return [
        {"name": c.name, "args": c.arguments, "result": json.loads(c.result)} for c in run.calls
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("get_price", {"product": "projektor"}, "kosztuje 1899 zł"),
        ("get_price", {"product": "powerbank"}, "119 zł w promocji, zamiast 149 zł"),
        ("get_price", {"product": "monitor"}, "O który produkt chodzi?"),
        ("get_price", {"product": "kajak"}, "nie mamy produktu „kajak”"),
        ("get_price", {"product": "tabletu i skanera"}, "kosztuje 529 zł"),
        ("get_price", {"product": "plecak", "quantity": 4}, "razem 636 zł za 4 szt."),
        ("check_stock", {"product": "soundbar"}, "nie ma go w magazynie"),
        ("search_products", {"query": "kabel"}, "kosztuje 24,99 zł"),
        ("search_products", {"max_price": 1}, "nie mamy produktów"),
        ("search_policies", {"query": "ile trwa gwarancja"}, "24 miesiące"),
        ("list_orders", {}, "ORD-123400 zostało wysłane"),
        ("get_order_status", {"order_id": "ORD-123400"}, "29 grudnia 2026"),
        ("get_order_status", {"order_id": "ORD-654321"}, "Nie widzę takiego zamówienia"),
        ("cancel_order", {"order_id": "ORD-123456", "reason": "other"}, "anulowan"),
        ("cancel_order", {"order_id": "ORD-123400", "reason": "other"}, "mogę zgłosić jego zwrot"),
        ("request_return", {"order_id": "ORD-122871", "reason": "Rysa"}, "jest zgłoszony"),
        ("hand_off", {"summary": "Chce rozmawiać."}, "Numer zgłoszenia to 1."),
    ],
)
def test_each_shop_result_has_a_sentence(name, arguments, said):
    assert said in shop_sentences.answer(made(shop.agent, call(name, **arguments)))


def test_a_refusal_is_never_told_as_a_success():
    cancel = call("cancel_order", order_id="ORD-123456", reason="other")
    assert "niczego nie zmieniono" in shop_sentences.answer(made(shop.agent, cancel, approve=False))
    assert "Zaloguj się" in shop_sentences.answer(made(shop.agent, call("list_orders"), context={}))


def test_a_cancelled_order_can_be_neither_cancelled_nor_returned():
    cancel = call("cancel_order", order_id="ORD-123456", reason="other")
    made(shop.agent, cancel)
    for again in (cancel, call("request_return", order_id="ORD-123456", reason="Rysa")):
        assert "zostało już anulowane" in shop_sentences.answer(made(shop.agent, again))


def test_an_error_goes_by_its_code_whatever_its_words():
    def said(error):
        return shop_sentences.answer([{"name": "list_orders", "args": {}, "result": error}])

    error = {"error": "Order not found.", "code": "TOOL_ERROR"}
    assert said(error) == "Niestety, coś poszło nie tak."
    assert "połączyć się ze sklepem" in said(error | {"reason": "SHOP_UNREACHABLE"})


@pytest.mark.parametrize(
    ("question", "products"),
    [
        ("co droższe, mikrofon czy plecak?", ["mikrofon", "plecak"]),
        ("mam już 2 klawiatury, ile kosztuje jedna?", ["klawiatura"]),
    ],
)
def test_the_shop_states_the_results_and_infers_nothing_from_the_question(
    scripted, question, products
):
    def answer(question):
        scripted.script += [("get_price", {"product": product}) for product in products]
        return shop.agent.replace(model=scripted.name).run(question).output

    said = answer(question)
    assert said == answer("poproszę o ceny")
    assert said.count(" zł") == len(products)
    assert "Najmniej" not in said


def test_the_shop_lists_the_orders_when_the_model_makes_a_number_up(scripted):
    scripted.script += [("get_order_status", {"order_id": "ORD-000123"}), ("list_orders", {})]
    run = shop.agent.replace(model=scripted.name).run("gdzie jest moja paczka", context=DEMO)
    assert [each.name for each in run.calls] == ["list_orders"]
    assert "ORD-123400 zostało wysłane" in run.output


@pytest.mark.parametrize("result", ["cut sho", {"error": 5}, {"other": "shape"}, [1]])
def test_a_result_of_another_shape_is_left_to_the_model(result):
    for name in ("get_price", "list_orders"):
        assert shop_sentences.answer([{"name": name, "args": {}, "result": result}]) is None


@pytest.mark.parametrize(("end", "said"), [("Kigali", "377 km"), ("Qqq", "Nie znam miejsca „Qqq”")])
def test_a_distance_has_a_sentence(scripted, end, said):
    scripted.script += [("calculate_distance", {"from_loc": "Kampala", "to_loc": end})]
    assert said in safari.agent.replace(model=scripted.name).run("jak to jest daleko").output


def test_a_weather_service_that_is_down_has_a_sentence():
    calls = made(safari.agent, call("get_weather", location="Kigali"))
    assert safari_sentences.answer(calls) == "Serwis pogodowy nie podał teraz danych."
