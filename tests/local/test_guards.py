"""What becomes of the model's mistakes. Its words are scripted, as the real one errs at random."""

import json
import re
from datetime import date

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from tests.local.conftest import function

TEXT = {"type": "string"}
LOAN = {"type": "string", "description": "The loan number, as given.", "examples": ["LN-0001"]}
TOOLS = [
    function("get_loan", "Get the books of a loan.", loan_id=LOAN),
    function("list_loans", "List the reader's loans."),
    function("find_shelf", "Say on which shelf a book stands.", title=TEXT),
    function("search", "Search.", [], query=TEXT, genre=TEXT, limit={"type": "integer"}),
]
BOOK = {"title": "Solaris", "shelf": 14, "price": "1299.50", "currency": "PLN", "due": "2031-12-29"}


@pytest.fixture
def reply(scripted):
    """Gives the calls, or else the text. An output is a call (name, arguments), or a text."""

    def reply(question, *outputs, before=(), result=None, tools=TOOLS, **options):
        messages = [*before, HumanMessage(question)]
        if result is not None:
            call = {"name": "find_shelf", "args": {"title": "Solaris"}, "id": "1"}
            text = json.dumps(result, ensure_ascii=False)
            messages += [AIMessage("", tool_calls=[call]), ToolMessage(text, tool_call_id="1")]
        scripted.script[:] = outputs
        said = scripted.model.bind_tools(tools, **options).invoke(messages)
        assert not scripted.script
        return [(call["name"], call["args"]) for call in said.tool_calls] or said.text

    return reply


def cached_prefixes(scripted):
    return [request["prompt"] for request in scripted.requests if request["n_predict"] == 0]


@pytest.mark.parametrize("invented", ["LN-0001", "12345", "my loan", "", "LN-77"])
def test_an_identifier_that_was_not_given_is_never_sent(reply, scripted, invented):
    call = ("get_loan", {"loan_id": invented})
    assert reply("Show my loan. Not LN-778.", call, "Which?", tools=TOOLS[:1]) == "Which?"
    assert "has not given the loan_id" in scripted.prompts[-1]
    assert reply("Show my loan.", call, ("list_loans", {})) == [("list_loans", {})]


@pytest.mark.parametrize("typed", ["LN-42", "ln 42?", "(ln42)"])
def test_an_identifier_counts_however_it_was_typed(reply, typed):
    call = ("get_loan", {"loan_id": "LN-42"})
    assert reply(f"Show {typed}", call) == [call]


def test_an_identifier_may_come_from_a_result_but_not_from_the_model(reply):
    call = ("get_loan", {"loan_id": "LN-42"})
    assert reply("Who has Solaris?", call, result={"loan": "LN-42"}) == [call]
    before = [HumanMessage("Hi"), AIMessage("Is it about LN-42?")]
    assert reply("My loan", call, "Which?", before=before, tools=TOOLS[:1]) == "Which?"


def test_an_invented_optional_argument_is_left_out(reply):
    call = ("search", {"query": "maps", "genre": "travel", "limit": 5})
    assert reply("Macie mapy?", call) == [("search", {"query": "maps"})]
    assert reply("Five maps for travellers?", call) == [call]


@pytest.mark.parametrize("contact", ["reader@example.com", "+48 600 100 200"])
def test_an_address_must_be_given_whatever_its_argument_is_called(reply, contact):
    tools = [function("complain", "", ["about"], about=TEXT, contact=TEXT)]
    call = ("complain", {"about": "noise", "contact": contact})
    said = reply("A reader makes noise in room 48.", call, tools=tools)
    assert said == [("complain", {"about": "noise"})]
    assert reply(f"Noise! I am at {contact}", call, tools=tools) == [call]


def test_a_call_is_not_made_twice_in_a_turn(reply):
    again = ("find_shelf", {"title": "Solaris"})
    assert reply("Where is Solaris?", again, "Shelf 14.", result=BOOK) == "Shelf 14."


@pytest.mark.parametrize(
    "figure",
    [
        *("1299.50 zł", "1,299.50 PLN", "1 299,50 zł", "1299.5"),
        *("2031-12-29", "December 29, 2031", "29th of December", "Dec. 29"),
        *("2,599 PLN for both", "2 x 1299.50 = 2599"),
    ],
)
def test_a_figure_passes_if_it_is_known_or_worked_out(reply, figure):
    text = f"It is on shelf 14. Note {figure}."
    assert reply("I need 2 of Solaris.", text, result=BOOK) == text


def test_two_prices_may_be_added_or_compared(reply):
    books = [{"price": "40.50", "left": 7}, {"price": "19.00", "left": 90}]
    for text in ("Together 59.50.", "One is 21.50 dearer."):
        assert reply("Both?", text, result=books) == text
    assert reply("Both?", "Together 47.50.", "I see.", result=books) == "I see."


@pytest.mark.parametrize(
    "figure",
    [
        *("15", "1299", "50", "14.5", "14,000", "299.50", "12 days", "$14", "14 EUR", "3898.50"),
        *("January 29", "29 December 2030", "2031-12-14", "a@example.org", "LN-0014"),
    ],
)
def test_a_sentence_with_an_invented_figure_is_withheld_and_asked_for_again(reply, figure):
    said = reply("Solaris?", f"It is on shelf 14. Note {figure}.", " It is in.", result=BOOK)
    assert said == "It is on shelf 14. It is in."


def test_a_result_reaches_the_model_unedited_and_the_user_never_raw(reply, scripted):
    result = {"care": "Do not use on aluminium. Tell a doctor if swallowed."}
    said = reply("Is it safe?", "For 15 days.", "For 16 days.", result=result)
    assert said == "I cannot give a reliable answer to that."
    assert result["care"] in scripted.prompts[-1]


def test_a_list_that_is_broken_off_ends_on_a_whole_item(reply):
    said = reply("Where?", "1. Shelf 14. 2. Shelf 15.", " 2. Shelf 16.", result=BOOK)
    assert said == "1. Shelf 14. That is all that I can say for sure."


def test_of_too_many_tools_the_nearest_are_offered_and_not_kept_on_disk(reply, scripted):
    tools = [function(f"chore_{n}", "Does a chore about the house.") for n in range(300)]
    tools.insert(200, function("feed_parrot", "Feed the parrot."))
    assert reply("Feed my parrot", ("feed_parrot", {}), tools=tools) == [("feed_parrot", {})]
    assert len(scripted.prompts[0]) < 8000
    assert not cached_prefixes(scripted)


def test_the_cached_prefix_holds_the_tools_and_no_message(reply, scripted):
    reply("I am Jan.", "Hello.", before=[SystemMessage("You serve Anna.")], tools=TOOLS[2:])
    [prefix] = cached_prefixes(scripted)
    assert scripted.prompts[-1].startswith(prefix)
    assert "find_shelf" in prefix
    assert not re.search(f"Anna|Jan|{date.today().year}", prefix)
    assert re.search("Anna.*Jan", scripted.prompts[-1], re.DOTALL)


def test_a_model_that_repeats_itself_is_stopped(scripted):
    scripted.script += ["very, " * 1000]
    said = scripted.model.invoke("How good is it?")
    assert len(said.text) < 200
    assert said.response_metadata["finish_reason"] == "length"


def test_a_call_that_ran_into_a_loop_is_asked_for_with_a_penalty(reply, scripted):
    looping, call = (("find_shelf", {"title": title}) for title in ("very, " * 1000, "Solaris"))
    assert reply("Where is Solaris?", looping, call, tool_choice="find_shelf") == [call]
    assert scripted.requests[-1]["repeat_penalty"] > 1
