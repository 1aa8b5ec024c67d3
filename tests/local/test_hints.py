"""How set sentences and lookups reach the embedded model, and when it uses them."""

import asyncio

import pytest
from langchain_core.messages import SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool

from callgate import Agent, ModelError, load_model, policy
from tests.local.conftest import function


@policy(read_only=True)
@tool
def find_shelf(title: str) -> dict:
    """Say on which shelf a book stands."""
    return {"shelf": 14} if title == "Solaris" else {}


def in_french(calls):
    shelf = calls[-1]["result"].get("shelf")
    return shelf and f"{calls[-1]['args']['title']} est au rayon {shelf}."


METADATA = {"local_sentences": {"fr": {"results": in_french, "replies": {"greet": "Bonjour !"}}}}
GREET, FIND = ("greet", {}), ("find_shelf", {"title": "Solaris"})


@pytest.fixture
def agent(scripted, monkeypatch):
    monkeypatch.setenv("CALLGATE_MODEL", scripted.name)
    return Agent([find_shelf], metadata=METADATA)


def test_an_agents_sentences_reach_the_default_model(agent, scripted, engine):
    agent = agent.replace(engine=engine)
    scripted.script += [FIND]
    assert agent.run("Où est Solaris ?").output == "Solaris est au rayon 14."
    scripted.script += [FIND]
    *_, run = agent.stream("Où est Solaris ?")
    assert run.output == "Solaris est au rayon 14."
    scripted.script += [GREET]
    assert agent.run("Bonjour à vous").output == "Bonjour !"


def test_the_model_answers_where_there_is_no_sentence(agent, scripted):
    scripted.script += [FIND, "Shelf 14."]
    assert agent.run("Where is Solaris?").output == "Shelf 14."
    scripted.script += [GREET, "Hello!"]
    assert agent.run("Hello to you").output == "Hello!"
    scripted.script += [("find_shelf", {"title": "Eden"}), "Perdu."]
    assert agent.run("Où est Eden ?").output == "Perdu."


def test_sentences_may_be_given_to_the_model_or_to_one_request(scripted):
    async def streamed(model, config):
        return "".join([chunk.text async for chunk in model.astream(question, config)])

    question = "Bonjour à vous"
    for model, config in [
        (load_model(scripted.name, metadata=METADATA).bind_tools([find_shelf]), None),
        (scripted.model.bind_tools([find_shelf]), {"metadata": METADATA}),
    ]:
        scripted.script += [GREET] * 4
        assert model.invoke(question, config).text == "Bonjour !"
        assert asyncio.run(model.ainvoke(question, config)).text == "Bonjour !"
        assert "".join(chunk.text for chunk in model.stream(question, config)) == "Bonjour !"
        assert asyncio.run(streamed(model, config)) == "Bonjour !"


def test_warming_reads_the_set_replies_too(scripted):
    scripted.model.warm([], [find_shelf], METADATA)
    assert '"greet"' in scripted.prompts[-1]


def test_a_prompt_whose_system_message_holds_functions_is_still_answered(scripted):
    system = SystemMessage("Help.", additional_kwargs={"sentences": METADATA["local_sentences"]})
    prompt = ChatPromptTemplate([system, "{input}", ("placeholder", "{agent_scratchpad}")])
    scripted.script += [FIND, "Rayon 14."]
    agent = Agent([find_shelf], prompt=prompt, model=scripted.name)
    assert agent.run("Où est Solaris ?").output == "Rayon 14."


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("Was LN-123400 sent out yet?", "en"),
        ("How much is Pan Wołodyjowski?", "en"),
        ("ok", "en"),
        ("chce gadac z bibliotekarzem", "pl"),
        ("GDZIE JEST MOJA KSIAZKA", "pl"),
        ("Macie The Lord Of The Rings po polsku?", "pl"),
    ],
)
def test_the_language_is_told_without_diacritics_and_despite_names(
    agent, scripted, question, language
):
    sentences = {code: {"replies": {"greet": code}} for code in ("en", "pl")}
    scripted.script += [GREET]
    assert agent.replace(metadata={"local_sentences": sentences}).run(question).output == language


@pytest.mark.parametrize("french", [{"result": in_french}, {"results": "Voilà."}])
def test_a_mistake_in_the_sentences_is_named(french):
    model = load_model("local:nobody/nothing", metadata={"local_sentences": {"fr": french}})
    with pytest.raises(ModelError, match=r"local_sentences\.fr\.result"):
        model.invoke("Bonjour")


def test_after_a_made_up_identifier_only_its_lookups_are_offered(scripted):
    tools = [
        function("get_loan", loan_id={"type": "string"}),
        function("my_books"),
        function("end_all_loans"),
    ]
    scripted.script += [("get_loan", {"loan_id": "LN-1"}), ("my_books", {})]
    config = {"metadata": {"local_lookups": {"loan_id": ["my_books"]}}}
    said = scripted.model.bind_tools(tools).invoke("When is my book due?", config)
    assert [call["name"] for call in said.tool_calls] == ["my_books"]
    *_, grammar = (request["grammar"] for request in scripted.requests if "grammar" in request)
    assert "loan" not in grammar
