"""No conversation is ever stuck on something that the model cannot take."""

import pytest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage

from callgate import Agent, Limits, ModelError
from callgate.testing import ScriptedModel, call

WINDOW = 3000
PASTE = "log " * WINDOW


class Narrow(ScriptedModel):
    """Follows its script, and then repeats all that it was told."""

    def _play(self, messages, options):
        if sum(len(message.text) for message in messages) > WINDOW:
            raise ContextOverflowError("too long")
        try:
            return super()._play(messages, options)
        except ModelError:
            return AIMessage("Noted.")

    @property
    def seen(self):
        return " ".join(message.text for message in self.requests[-1].messages)


@pytest.mark.parametrize("pastes", [1, 5])
@pytest.mark.parametrize("limits", [Limits(), Limits(history_tokens=500)])
def test_a_paste_that_overflows_is_left_out_and_what_came_before_is_known(engine, pastes, limits):
    agent = Agent(model=Narrow([]), engine=engine, limits=limits)
    agent.run("My order is 4711", conversation="c")
    for _ in range(pastes):
        with pytest.raises(ModelError):
            agent.run(PASTE, conversation="c")

    assert agent.run("Hello?", conversation="c").status == "done"
    assert "4711" in agent.model.seen


def test_a_long_conversation_loses_its_oldest_turns(engine):
    agent = Agent(model=Narrow([]), engine=engine, prompt="Be brief.")
    for number in range(15):
        agent.run(f"<{number}> {'word ' * 60}", conversation="c")

    assert "<0>" not in agent.model.seen
    assert all(part in agent.model.seen for part in ("Be brief.", "<11>", "<14>"))


def test_a_callers_own_history_is_shortened_too(engine):
    history = [("human", "It is 4711"), ("ai", "OK"), ("human", PASTE), ("ai", "OK")]
    agent = Agent(model=Narrow([]), engine=engine)
    assert agent.run("Hello?", history=history).status == "done"
    assert "4711" in agent.model.seen


def test_a_result_that_overflows_is_cut_for_the_model_alone(engine):
    def read_log() -> str:
        return PASTE

    agent = Agent([read_log], model=Narrow(["OK", call("read_log")]), engine=engine)
    agent.run("My order is 4711", conversation="c")

    run = agent.run("Read it", conversation="c")

    assert (run.status, run.calls[0].result) == ("done", PASTE)
    assert all(part in agent.model.seen for part in ("4711", "truncated"))
    assert agent.run("Hello?", conversation="c").status == "done"
    assert "4711" in agent.model.seen


def test_an_image_that_the_model_refused_is_not_sent_again(scripted):
    agent = scripted([], [ModelError("I cannot see."), "Hello."])
    with pytest.raises(ModelError):
        agent.run(["It is 4711", {"type": "image", "url": "https://x.invalid/"}], conversation="c")

    agent.run("Hello?", conversation="c")

    assert [m.content for m in agent.model.requests[-1].messages] == ["It is 4711", "Hello?"]
