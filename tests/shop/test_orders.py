import pytest

from agents.shop import agent
from callgate.testing import ScriptedModel, call
from tests.shop.woocommerce import ANNA

DEMO = "demo@example.com"


def asked(*calls, **context):
    assistant = agent.replace(model=ScriptedModel([list(calls), "Done"]))
    return assistant, assistant.run("Please", context={"user": DEMO} | context)


def test_orders_are_listed_newest_first_with_their_parcels(any_shop):
    assert any_shop.orders("Demo@example.com") == ["ORD-123456", "ORD-123400", "ORD-122871"]
    shipped = any_shop.call("list_orders", DEMO)["orders"][1]
    assert (shipped["carrier"], shipped["tracking_number"]) == ("InPost", "620012345678")
    assert any_shop.orders("emo@example.com") == []
    assert "not signed in" in any_shop.call("list_orders", "guest-1")["error"]


def test_a_long_history_is_cut_and_undated_orders_go_by_number(shop):
    shop.load("order,status,email\n" + "".join(f"{n},pending,a@x.pl\n" for n in range(1, 13)))
    assert shop.orders("a@x.pl") == [str(n) for n in range(12, 2, -1)]
    assert "older ones" in shop.call("list_orders", "a@x.pl")["note"]


@pytest.mark.parametrize(
    ("tool", "number", "user", "said"),
    [
        ("cancel_order", "ORD-123400", DEMO, "may still ask to return it"),
        ("cancel_order", "ORD-654321", DEMO, "not found"),
        ("cancel_order", "ORD-123456", "guest-1", "not signed in"),
        ("request_return", "ORD-654321", DEMO, "not found"),
        ("request_return", "ORD-120333", "emma@example.com", "already refunded"),
    ],
)
def test_nobody_is_asked_to_confirm_what_cannot_happen(shop, tool, number, user, said):
    _, run = asked(call(tool, order_id=number, reason="other"), user=user)
    assert run.status == "done" and said in run.calls[0].result
    assert shop.inbox() == {"tickets": [], "cancellations": []}


ENGLISH = "Ask to return order ORD-123400 (Słuchawki nauszne (Over-ear headphones); 349.00 PLN)?"
POLISH = "Zgłosić zwrot zamówienia ORD-123400 (Słuchawki nauszne (Over-ear headphones); 349,00 zł)?"


@pytest.mark.parametrize(
    ("language", "sentence"),
    [
        ("en-GB", f"{ENGLISH} Reason: XL."),
        ("pl", f"{POLISH} Powód: XL."),
        (None, f"{ENGLISH} Reason: XL. / {POLISH} Powód: XL."),
    ],
)
def test_the_customer_confirms_a_sentence_in_their_language(shop, language, sentence):
    _, run = asked(call("request_return", order_id="ord-123400", reason="XL"), language=language)
    assert (run.pending[0].description, run.pending[0].approver) == (sentence, "user")


@pytest.mark.parametrize("tool", ["cancel_order", "request_return"])
def test_twins_are_confirmed_once_and_act_once(shop, tool):
    assistant, run = asked(*(call(tool, order_id="ORD-123456", reason="other") for _ in "ab"))
    [pending] = run.pending
    run = assistant.resume(run.id, {pending.id: True})
    assert [each.outcome for each in run.calls] == ["ok", "ok"]
    assert sum(map(len, shop.inbox().values())) == 1


def test_an_order_has_one_open_return_request(any_shop):
    results = [
        any_shop.call("request_return", DEMO, order_id=number, reason=reason)
        for number, reason in [("ORD-123400", ""), ("#ord-123400", "Loud"), ("ORD-122871", "Dim")]
    ]
    assert [each["ticket"] for each in results] == [1, 1, 2]
    ticket = any_shop.inbox()["tickets"][0]
    assert (ticket["kind"], ticket["order_id"]) == ("return", "ORD-123400")
    assert ticket["summary"].endswith("Loud")


def test_the_owner_sets_what_may_be_cancelled_and_a_copy_says_that_it_only_records(
    shop, monkeypatch
):
    shop.load("order,status,email\n1,pending,a@x.pl\n2,on-hold,a@x.pl\n3,refunded,a@x.pl")
    monkeypatch.setenv("SHOP_CANCELLABLE", "On hold, refunded")
    first, second, third = (shop.cancel(number, "a@x.pl") for number in "123")
    assert "cannot be cancelled" in first["error"] and "cannot be cancelled" in third["error"]
    assert second["confirmed"] is False and "still have to confirm" in second["note"]


def test_an_order_that_staff_reopened_can_be_cancelled_again(live, site):
    for _ in range(2):
        site.orders[21]["status"] = "pending"
        assert live.cancel("21", ANNA)["status"] == site.orders[21]["status"] == "cancelled"
    assert "its status is cancelled" in live.cancel("21", ANNA)["error"]


def test_so_can_one_that_an_import_reopened(shop):
    export = "order,status,email\n1,{},a@x.pl".format
    shop.load(export("pending"))
    shop.cancel("1", "a@x.pl")
    shop.load(export("cancelled"))
    assert "open again" in shop.load(export("pending"))
    assert shop.order("1", "a@x.pl")["status"] == "pending"
    assert shop.inbox()["cancellations"] == []
    shop.cancel("1", "a@x.pl")
    assert len(shop.inbox()["cancellations"]) == 1


def test_a_return_reaches_the_staff_again_after_they_closed_its_ticket(shop):
    for _ in range(2):
        number = shop.call("request_return", DEMO, order_id="ORD-123400", reason="")["ticket"]
        assert [each["id"] for each in shop.inbox()["tickets"]] == [number]
        shop.command("inbox", "--close", number)


def test_an_order_that_was_sent_after_all_is_not_called_cancelled(shop):
    shop.load("order,status,email\n1,pending,a@x.pl")
    shop.cancel("1", "a@x.pl")
    assert "but it was sent" in shop.load("order,status,email\n1,shipped,a@x.pl")
    assert shop.order("1", "a@x.pl")["status"] == "shipped"
    assert len(shop.inbox()["cancellations"]) == 1


def test_a_recorded_cancellation_is_unconfirmed_until_an_import_shows_it(any_shop):
    export = "order,status,email\n1,{},a@x.pl".format
    any_shop.load(export("pending"))
    any_shop.cancel("1", "a@x.pl")
    assert any_shop.order("1", "a@x.pl")["confirmed"] is False
    assert any_shop.call("list_orders", "a@x.pl")["orders"][0]["confirmed"] is False
    assert "still have to confirm" in any_shop.cancel("1", "a@x.pl")["error"]
    any_shop.load(export("cancelled"))
    assert "confirmed" not in any_shop.order("1", "a@x.pl")
