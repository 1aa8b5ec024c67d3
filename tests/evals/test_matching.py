"""What counts as the expected value, in an answer and in an argument."""

from typing import Any

import pytest

from callgate import Agent, evaluate
from callgate.testing import ScriptedModel, call


def passes(case, *replies):
    def adjust(value: Any) -> str:
        """Take any value."""

    agent = Agent([adjust], model=ScriptedModel(replies))
    return evaluate(agent, [{"ask": "Hi", **case}]).rows[0]["passed"]


@pytest.mark.parametrize(
    ("wanted", "having", "lacking"),
    [
        (
            "23",
            ["Mamy 23.", "23km", "+23", "**23**", "- 23", "20-23", "20–23", "23/100", "23-calowy"],
            ["-23", "−23", "It is –23.", "minus 23", "-$23", "(-23)", "123", "230", "23.5", "23,5"],
        ),
        (
            "23",
            ["23,00", "20%-23%", "22, 23", "5\n23", "23 m²", "23m²", "30 minus 23", "23:00"],
            ["0.23", ".23", "023", "A23", "SKU-23", "23f4", "2027-01-23", "1.23.4", "12:23"],
        ),
        ("-23", ["-23", "−23,0", "minus 23", "to -23°C"], ["23", "20-23", "A-23", "-230"]),
        ("249 zł", ["To 249,00 zł.", "249.00\u00a0ZL"], ["249.99 zł", "1 249 zł", "-249 zł"]),
        ("299", ["5\n299", "ORD-1 299"], ["1 299,00 zł", "1\u202f299", "1,299", "299 000"]),
        ("1299", ["1 299,00 zł", "PLN 1,299.00.", "1,299", "1.299,00"], ["1.299", "1,2990"]),
        ("1 299,50", ["1299.5", "$1,299.50"], ["1299"]),
        ("1500000", ["1 500 000", "1,500,000", "1.500.000"], ["1 500"]),
        ("1.5", ["1,5", "1.50", "1.500"], ["1,500", "15"]),
        ("0.125", ["0,125", ".125"], ["125"]),
        ("3.142", ["3,142"], ["3142"]),
        ("0", ["0,00", "-0"], ["10", "0.5"]),
        ("007", ["agent 007."], ["7", "0071", "1007"]),
        ("2027-01-08", ["on 2027-01-08.", "2027-01-08T10:00"], ["2027-01-080", "2027-01-08-2"]),
        (
            "ORD-12",
            ["(ord-12)", "ORD‑12.", "https://shop.test/orders/ORD-12"],
            ["ORD-123", "ORD-12B", "ORD-12-B", "ORD-12/2", "ORD-12.5", "X-ORD-12", "1ORD-12"],
        ),
        ("FV/2024/1", ["FV/2024/1."], ["FV/2024/12", "FV/2024/1/K", "K/FV/2024/1"]),
        ("SKU-A", ["SKU-A,"], ["SKU-AB"]),
        (
            "ann@shop.pl",
            ["<ann@shop.pl>."],
            ["jo.ann@shop.pl", "ann@shop.pl.test", "ann@shop.play"],
        ),
        ("wysłan", ["WYSLANE"], ["niewysłane"]),
        ("anna", ["anna@example.com"], ["Joanna"]),
        ("km", ["250km"], ["akme"]),
        ("don't", ["I don’t"], ["I do"]),
    ],
)
def test_in_an_answer(wanted, having, lacking):
    assert [text for text in having + lacking if passes({"contains": wanted}, text)] == having
    assert [text for text in having + lacking if passes({"omits": wanted}, text)] == lacking


@pytest.mark.parametrize(
    ("wanted", "equal", "unequal"),
    [
        (5, [5, 5.0, "5", "5,00"], [-5, "-5", 50, 5.5, "05", "5 boxes", [5], {"a": 5}]),
        (-5, [-5, "−5"], [5]),
        ("+5", [5], [-5]),
        ("1 299,50", [1299.5, "1299.50"], [1299, 299.5]),
        (1e-7, [1e-7], [1, -7, 1e7]),
        (10**30 + 1, [10**30 + 1], [10**30]),
        (1, [1], [True]),
        (True, [True], [1, False]),
        ("null", [None], [0, ""]),
        ("ORD-12", ["ORD-12"], ["ord-12", "ORD-123", "ORD-12B", "ORD-12, ORD-13"]),
        ("ann", ["ann", "Ann"], ["anna", "ann@example.com", "not ann"]),
        ("Kraków", ["krakow"], ["Krakowa"]),
        ('[1, {"a": "b"}]', [[1.0, {"a": "b"}]], [[True, {"a": "b"}], [1], [1, {"a": "b"}, 2]]),
        (["a", 2], ["a", 2], ["b", ["a", 2]]),
        ({"contains": ["klawiatur", 27]}, ["Klawiatury", 'Monitor 27"', [27]], ["mysz", -27]),
    ],
)
def test_in_an_argument(wanted, equal, unequal):
    case = {"calls": [{"tool": "adjust", "arguments": {"value": wanted}}]}
    verdicts = [passes(case, call("adjust", value=value), "OK") for value in equal + unequal]
    assert verdicts == [True] * len(equal) + [False] * len(unequal)
