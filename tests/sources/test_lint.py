import json

import pytest
from langchain_core.tools import StructuredTool
from typer.testing import CliRunner

from agents import safari, shop
from callgate import Agent, cli, policy

GOOD = "Give the status and delivery date of one order. Do not use it for prices."
NUMBER = {"type": "string", "description": "The order's number, such as ORD-1."}


def tool(name="get_order", description=GOOD, **arguments):
    schema = {"type": "object", "properties": arguments or {"order_id": NUMBER}}
    return StructuredTool(name=name, description=description, args_schema=schema, func=dict)


def lint(tools, *options):
    return CliRunner().invoke(cli(Agent(tools)), ["lint", *options])


def rules(*tools):
    result = lint(tools, "--json")
    found = {finding["rule"] for finding in json.loads(result.stdout)["findings"]}
    assert result.exit_code == bool(found)
    return found


@pytest.mark.parametrize("script", [shop, safari])
def test_the_bundled_agents_are_clean(script):
    assert rules(*script.agent.tools) == set()


@pytest.mark.parametrize(
    ("faulty", "rule"),
    [
        (tool(description=""), "no-description"),
        (tool(description="Orders only."), "vague-description"),
        (tool(description="Only handles various things and processes data."), "vague-description"),
        (tool(description="Give the status and delivery date of one order."), "no-when-not"),
        (
            tool(description="Give an order's status, or an error if it is not found."),
            "no-when-not",
        ),
        (tool(order_id={"type": "string"}), "argument-description"),
        (tool(lines={"items": {"properties": {"n": {"type": "integer"}}}}), "argument-description"),
        (tool(order_id={"type": "string", "description": "The order."}), "argument-example"),
        (tool("get order"), "bad-name"),
        (tool("do_stuff2"), "bad-name"),
        (tool("f"), "bad-name"),
        (tool("refundOrder"), "write-without-approval"),
        (tool("anuluj_zamowienie"), "write-without-approval"),
        (
            tool("get_order", "Deletes one order for good. Not for returns."),
            "write-without-approval",
        ),
        (policy(exclusive=True)(tool("tidy_order")), "write-without-approval"),
        (policy(read_only=True)(tool("delete_order")), "write-without-approval"),
    ],
)
def test_each_fault_is_reported_alone(faulty, rule):
    assert rules(faulty) == {rule}


@pytest.mark.parametrize(
    "sound",
    [
        tool(),
        tool(description="Podaje status i termin dostawy zamówienia. Nie używaj do cen."),
        tool("list_shops", "List the shops and their cities.").model_copy(
            update={"args_schema": {}}
        ),
        tool(cabin={"enum": ["economy"]}, summary={"type": "string", "description": "In brief."}),
        tool(order_id={"type": "string", "description": "The order.", "examples": ["ORD-1"]}),
        tool("get_refund_policy"),
        tool("transfer_to_human"),
        policy(approval=True)(tool("delete_order")),
        policy(approval=False)(tool("delete_order")),
    ],
)
def test_sound_tools_are_left_alone(sound):
    assert rules(sound) == set()


def test_look_alikes_are_told_from_siblings():
    other = "List the parcels and carriers of a purchase. Not for invoices."
    assert rules(tool(), tool("track_parcel")) == {"look-alike"}
    assert rules(tool(), tool("fetch_order_info", other)) == {"look-alike"}
    assert rules(tool(), tool("fetch_order", f"{other} For its status, use get_order.")) == set()
    siblings = [
        tool(f"get_{part}", f"Give only the {part} information of a reservation.")
        for part in ("baggage", "flight")
    ]
    assert rules(*siblings) == set()


def test_more_than_twenty_tools_are_too_many():
    tools = [tool(f"get_order_{letter}") for letter in "abcdefghijklmnopqrstu"]
    assert "too-many-tools" in rules(*tools)
    assert "too-many-tools" not in rules(*tools[:20])


def test_a_habit_of_the_whole_set_is_reported_once():
    things = ["flight", "hotel", "ferry", "train", "museum", "concert", "taxi", "bicycle"]
    tools = [tool(f"get_{thing}", f"Give the {thing} that was booked.") for thing in things]
    (finding,) = json.loads(lint(tools, "--json").stdout)["findings"]
    assert (finding["rule"], finding["tool"]) == ("no-when-not", None)


def test_the_report_gives_sizes_and_groups_findings_by_rule():
    tools = [tool("pay_invoice"), tool("drop_table", "Drop [red]one\x1b[0m.")]
    lines = lint(tools).stdout.splitlines()
    assert 50 < int(lines[1].split()[1]) < 100
    assert "  pay_invoice, drop_table" in lines
    assert "\x1b" not in "".join(lines)


def test_a_rule_can_be_ignored_for_all_tools_or_for_one():
    tools = [tool("pay_invoice")]
    assert lint(tools, "--ignore", "write-without-approval").exit_code == 0
    assert lint(tools, "--ignore", "write-without-approval:pay_invoice").exit_code == 0
    assert lint(tools, "--ignore", "write-without-approval:other").exit_code == 1
    assert "no rule 'typo'" in lint(tools, "--ignore", "typo").stderr


def test_an_argument_s_name_must_suit_every_provider():
    assert rules(tool(ilość=NUMBER)) == {"bad-name"}


@pytest.mark.parametrize("opening", ["Wysyła", "Wysyla"])
def test_polish_is_read_with_or_without_its_accents(opening):
    assert "write-without-approval" in rules(tool("faktura", f"{opening} fakturę do klienta."))


def test_a_predicate_for_approval_counts_as_an_answer():
    cancel = tool("cancel_order")
    assert rules(cancel) == {"write-without-approval"}
    assert rules(policy(approval=lambda context, arguments: True)(cancel)) == set()
