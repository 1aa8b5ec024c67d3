"""The application's Polish sentences, on what its real tools return."""

import json

import pytest

from agents import safari, shop
from callgate.testing import ScriptedModel, call
from prompts import safari_polish, shop_polish

DEMO = {"user": "demo@example.com"}


@pytest.fixture(autouse=True)
def demo_shop(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE_URL", f"sqlite:///{tmp_path / 'shop.db'}")


def made(agent, *calls, context=DEMO, approve=True):
    agent = agent.replace(model=ScriptedModel([*calls, "Done."]), engine="loop")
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
        ("check_stock", {"product": "soundbar"}, "nie ma go w magazynie"),
        ("search_products", {"query": "kabel"}, "kosztuje 24,99 zł"),
        ("search_products", {"max_price": 1}, "nie mamy takich produktów w takiej cenie"),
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
    assert said in shop_polish.answer("?", made(shop.agent, call(name, **arguments)))


def test_a_refusal_is_never_told_as_a_success():
    cancel = call("cancel_order", order_id="ORD-123456", reason="other")
    assert "niczego nie zmieniono" in shop_polish.answer(
        "?", made(shop.agent, cancel, approve=False)
    )
    assert "Zaloguj się" in shop_polish.answer(
        "?", made(shop.agent, call("list_orders"), context={})
    )


@pytest.mark.parametrize(
    ("question", "total"),
    [("4 plecaki ile", True), ("plecak, 4 szt", True), ("plecak, za 4 dni wyjazd", False)],
)
def test_a_count_of_the_product_is_multiplied(question, total):
    said = shop_polish.answer(question, made(shop.agent, call("get_price", product="plecak")))
    assert ("636 zł" in said) == total


@pytest.mark.parametrize("result", ["cut sho", {"error": 5}, {"other": "shape"}, [1]])
def test_a_result_of_another_shape_is_left_to_the_model(result):
    for name in ("get_price", "list_orders"):
        assert shop_polish.answer("?", [{"name": name, "args": {}, "result": result}]) is None


@pytest.mark.parametrize(("end", "said"), [("Kigali", "377 km"), ("Qqq", "Nie znam miejsca „Qqq”")])
def test_a_distance_has_a_sentence(end, said):
    calls = made(safari.agent, call("calculate_distance", from_loc="Kampala", to_loc=end))
    assert said in safari_polish.answer("?", calls)
