"""A scripted faulty reply, given to the two textbook agents and to each of our engines."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, get_args

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.tool import invalid_tool_call, tool_call
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import BaseTool

from callgate import Agent, EngineName, ToolError, UsageError
from callgate._evals.comparison import Comparison, Fault, ending
from callgate._evals.sandbox import SIMULATED, StandIn
from callgate._seams import (
    Json,
    as_template,
    definition,
    policy_of,
    record,
    request_json,
)
from callgate.testing import ScriptedModel

_ANSWER = "(the scripted answer)"


def compare_on_fault(
    agent: Agent, text: str, context: Mapping[str, Any] | None, fault: Fault
) -> Comparison:
    if fault not in get_args(Fault):
        raise UsageError(f"The fault is one of {', '.join(get_args(Fault))}, not {fault!r}.")
    reply, sent = _faulty_reply(agent.tools, text, fault)
    note = f"A scripted model sent {sent} ({fault}). The tools are simulated."
    comparison = Comparison(requests={}, endings={}, runs={}, seconds={}, note=note)
    ran: list[str] = []

    def answer(name: str, arguments: Json) -> str:
        ran.append(f"{name} {json.dumps(arguments, ensure_ascii=False, default=str)}")
        if fault == "tool-error":
            raise ToolError("The service is down.")
        return SIMULATED

    def close(label: str, how: str) -> None:
        comparison.endings[label] = f"{how}; ran {', '.join(ran) or 'no tool'}"
        ran.clear()

    tools = [StandIn.of(tool, partial(answer, tool.name)) for tool in agent.tools]
    textbooks: dict[str, Callable[..., str]] = {"stock executor": _stock, "textbook loop": _loop}
    for label, textbook in textbooks.items():
        model = ScriptedModel([reply, _ANSWER])
        try:
            output = textbook(text, model, as_template(agent.prompt), tools)
            close(label, "answered" if output else "an empty answer")
        except Exception as error:
            close(label, f"crashed with {type(error).__name__}")
        comparison.requests[label] = [
            request_json(request.messages, request.tools, tool_choice="auto")
            for request in model.requests
        ]
    # Middleware may ask models of its own, and runs on one engine only.
    bare = agent.replace(middleware=[], tools=tools)
    bare = bare.replace(output_type=None, fallback=None, on_stop=None, verbose=False)
    for engine in get_args(EngineName):
        label = f"callgate {engine}"
        ours = bare.replace(engine=engine, model=ScriptedModel([reply, _ANSWER]))
        comparison.requests[label] = []
        comparison.runs[label] = run = record(ours, text, context, comparison.requests[label]).run
        close(label, ending(run))
    return comparison


def _faulty_reply(tools: Sequence[BaseTool], text: str, fault: Fault) -> tuple[AIMessage, str]:
    """A call of the first tool that takes text, spoilt in the given way; and that call in words."""
    name, arguments = _plausible_call(tools, text)
    raw = json.dumps(arguments, ensure_ascii=False)
    if fault == "cut-off":
        raw = raw[: -2 - len(text) // 2].rstrip("\\")
    elif fault == "invalid-json":
        raw = raw.replace('"', "'")
    elif fault == "bad-argument":
        raw = json.dumps(dict.fromkeys(arguments))
    elif fault == "unknown-tool":
        name = f"{name}_v2"
    metadata = {"finish_reason": "length" if fault == "cut-off" else "tool_calls"}
    reply = AIMessage("", response_metadata=metadata)
    try:
        reply.tool_calls = [tool_call(id="call_1", name=name, args=json.loads(raw))]
    except ValueError as error:  # as LangChain's own models report it
        unread = invalid_tool_call(id="call_1", name=name, args=raw, error=str(error))
        reply.invalid_tool_calls = [unread]
    return reply, f"{name} {raw}"


def _plausible_call(tools: Sequence[BaseTool], text: str) -> tuple[str, Json]:
    for tool in sorted(tools, key=lambda tool: bool(policy_of(tool).approval)):
        schema = definition(tool)["function"]["parameters"]
        wanted = {key: schema["properties"].get(key, {}) for key in schema.get("required", ())}
        if wanted and all(field.get("type") == "string" for field in wanted.values()):
            return tool.name, dict.fromkeys(wanted, text)
    raise UsageError("Showing a fault needs a tool whose required arguments are all text.")


def _stock(text: str, model: Any, prompt: ChatPromptTemplate, tools: list[BaseTool]) -> str:
    planner = create_tool_calling_agent(model, tools, prompt)
    answer = AgentExecutor(agent=planner, tools=tools).invoke({"input": text, "chat_history": []})
    return str(answer["output"])


def _loop(text: str, model: Any, prompt: ChatPromptTemplate, tools: list[BaseTool]) -> str:
    by_name = {tool.name: tool for tool in tools}
    steps: list[BaseMessage] = []
    while True:
        messages = prompt.format_messages(input=text, chat_history=[], agent_scratchpad=steps)
        reply = model.bind_tools(tools).invoke(messages)
        if not reply.tool_calls:
            return str(reply.text)
        steps += [reply, *(by_name[call["name"]].invoke(call) for call in reply.tool_calls)]
