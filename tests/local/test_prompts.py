"""A prompt is data."""

import pytest
from langchain_core.load import dumps, loads
from langchain_core.messages import AIMessage, HumanMessage

from prompts import safari, shop


@pytest.mark.filterwarnings("ignore:The function `loads` is in beta")
@pytest.mark.parametrize("assistant", [safari, shop])
def test_langchain_can_save_and_load_a_prompt(assistant):
    loaded = loads(dumps(assistant.PROMPT), allowed_objects="core")
    assert loaded == assistant.PROMPT
    values = {"input": "Hi", "agent_scratchpad": [], "chat_history": [AIMessage("Hello")]}
    system, *rest = loaded.format_messages(**values)
    assert (system.text, rest) == (assistant.SYSTEM, [AIMessage("Hello"), HumanMessage("Hi")])
