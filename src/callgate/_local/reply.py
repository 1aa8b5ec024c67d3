"""Decides what one reply holds: calls, set sentences, or text that the model writes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from callgate._local import calling, figures, grounding, schemas
from callgate._local.completion import Completer
from callgate._local.hints import Hints
from callgate._local.template import ChatTemplate

_MOST_CALLS = 8
_CALL_THRESHOLD = 0.3  # under a half, since the model often writes "I will check" instead
_NOT_GIVEN = "The user has not given the {}. Call another function to find it, or ask."
_REMINDER = "Use only figures and dates from the messages above, copied exactly."
_NO_ANSWER = "I cannot give a reliable answer to that."
_NO_MORE = "That is all that I can say for sure."


class Reply:
    def __init__(
        self, completer: Completer, messages: Sequence[BaseMessage], options: dict[str, Any]
    ) -> None:
        self._completer = completer
        system = [m for m in messages if getattr(m, "role", m.type) in ("system", "developer")]
        talk = [m for m in messages if m not in system]
        asked = 1 + max((n for n, m in enumerate(talk) if m.type == "human"), default=-1)
        # `_turn` holds the calls and results since the last question.
        self._history, self._turn = talk[:asked], talk[asked:]
        questions = [m.text for m in talk if m.type == "human"]
        self._request = " ".join(questions[-2:])
        # What an argument or a figure may be taken from: anything but the model's own words.
        self._sources = "\n".join(m.text for m in messages if m.type != "ai")

        offered = [tool["function"] for tool in options.get("tools") or ()]
        self._functions = {f["name"]: f for f in schemas.shortlist(offered, self._request)}
        self._choice = (options.get("tool_choice") or "auto") if offered else "none"
        self._most = _MOST_CALLS if options.get("parallel_tool_calls", True) else 1

        self._hints: Hints = options.get("hints") or Hints()
        self._sentences = self._hints.sentences_for(questions)
        # Set replies are offered as tools, which the model chooses well. Those of all languages
        # are listed, so that the prompt's prefix stays the same.
        names = (name for each in self._hints.sentences.values() for name in each.replies)
        self._replies = {name: {"name": name} for name in names if offered}
        shown = [*(self._functions | self._replies).values()]
        self._template = ChatTemplate(completer.server, "\n".join(m.text for m in system), shown)
        # A shortlist reveals something of the question, so it is not cached on disk.
        completer.load_prefix(self._template.prefix if len(offered) == len(self._functions) else "")

    def parts(self) -> Iterator[str | ToolCall]:
        if self._choice == "required":
            yield from self._propose(self.prompt(), self._functions)
            return
        replies, state_results = self._sentences.replies, self._sentences.results
        for _ in range(2 if self._choice == "auto" else 0):  # once more after a rejected call
            must_choose = replies and not self._turn
            if not must_choose and not self._wants_call():
                break
            calls = self._propose(self.prompt(), self._functions | self._replies)
            if calls and not self._turn and (lookups := self._lookups_for(calls[0])):
                calls = self._propose(self.prompt(), lookups)
            if accepted := self._grounded(calls):
                yield from accepted
                return
            if calls and calls[0]["name"] in replies and not self._turn:
                yield replies[calls[0]["name"]]
                return
        if state_results and (made := self._calls_made()) and (text := state_results(made)):
            self._completer.cut_off = False
            yield text
        else:
            yield from self._checked_text()

    def prompt(self, *added: BaseMessage) -> str:
        return self._template.prompt([*self._history, *self._turn, *added])

    def _wants_call(self) -> bool:
        openings = {self._template.opening, '{"', "{\n", "{'"}  # a call often lacks its tag
        return sum(self._completer.probabilities(self.prompt(), *openings)) > _CALL_THRESHOLD

    def _propose(self, prompt: str, functions: calling.Functions) -> list[ToolCall]:
        return calling.propose(self._completer, self._template, functions, prompt, self._most)

    def _calls_made(self) -> list[dict[str, Any]]:
        """This turn's calls. Each has its `result`, parsed where that is JSON."""
        results = {m.tool_call_id: m.text for m in self._turn if isinstance(m, ToolMessage)}
        return [
            {"name": c["name"], "args": c["args"], "result": _parsed(results.get(c["id"], ""))}
            for message in self._turn
            for c in getattr(message, "tool_calls", ())
        ]

    def _grounded(self, calls: list[ToolCall]) -> list[ToolCall]:
        """The calls that are new in this turn, without the arguments that the model made up.

        A call that needs such an argument is not sent. The model gets an error as its result.
        """
        made, accepted = [(c["name"], c["args"]) for c in self._calls_made()], []
        for call in (call for call in calls if call["name"] in self._functions):
            function = self._functions[call["name"]]
            invented = grounding.invented(function, call["args"], self._sources)
            call["args"] = {k: v for k, v in call["args"].items() if k not in invented}
            if invented and not schemas.accepts(function, call["args"]):
                error = json.dumps({"error": _NOT_GIVEN.format(invented[0]), "code": "NOT_GIVEN"})
                result = ToolMessage(error, tool_call_id=call["id"])
                self._turn += [AIMessage("", tool_calls=[call]), result]
            elif (call["name"], call["args"]) not in made:
                accepted.append(call)
        return accepted

    def _lookups_for(self, call: ToolCall) -> calling.Functions:
        """The functions that the application names for an argument that the call made up."""
        function = self._functions.get(call["name"], {})
        invented = grounding.invented(function, call["args"], self._sources)
        names = {name for argument in invented for name in self._hints.lookups.get(argument, ())}
        return {name: each for name, each in self._functions.items() if name in names}

    def _checked_text(self) -> Iterator[str | ToolCall]:
        """A sentence at a time. One with an invented figure is withheld, and asked for again."""
        if not self._functions and not self._turn:  # plain chat: nothing to check it against
            yield from self._completer.write(self.prompt())
            return
        said, marker = "", self._template.opening.split()[0]
        for prompt in (self.prompt(), self.prompt(HumanMessage(_REMINDER))):
            with closing(self._completer.write(prompt + said, marker)) as pieces:
                for sentence in figures.by_sentence(pieces):
                    if figures.invented(said + "".join(sentence), self._sources, self._request):
                        break
                    said += "".join(sentence)
                    yield from sentence
                else:
                    began_call = self._completer.stopped_at == marker and self._choice == "auto"
                    calls = self._propose(prompt + said, self._functions) if began_call else []
                    yield from (calls := self._grounded(calls))
                    if calls or said.strip():
                        return
        self._completer.cut_off = False
        # The raw results are no fallback: they may hold what the user must not see.
        if said.strip():
            yield _NO_MORE if said[-1].isspace() else f" {_NO_MORE}"
        else:
            yield _NO_ANSWER


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
