"""One reply: calls, the application's sentences, or the model's own words, each of them checked."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from callgate._local import calling, figures, grounding, schemas
from callgate._local.completion import Completer
from callgate._local.dialect import Dialect

_MOST_CALLS = 8
_ODDS_TO_CALL = 0.3  # under a half, since the other openings are often "I will check"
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
        self._before, self._turn = talk[:asked], talk[asked:]
        self._request = " ".join([m.text for m in talk if m.type == "human"][-2:])
        self._sources = "\n".join(m.text for m in messages if m.type != "ai")  # not its own words
        self._sentences = system[0].additional_kwargs.get("sentences", {}) if system else {}

        offered = [tool["function"] for tool in options.get("tools") or ()]
        self._functions = {f["name"]: f for f in schemas.shortlist(offered, self._request)}
        self._choice = (options.get("tool_choice") or "auto") if offered else "none"
        self._most = _MOST_CALLS if options.get("parallel_tool_calls", True) else 1
        # A set reply is offered as a tool: the model picks those better than it picks sentences.
        names = (name for given in self._sentences.values() for name in given.get("replies", ()))
        self._replies = {name: {"name": name} for name in names if offered}
        shown = [*(self._functions | self._replies).values()]
        self._dialect = Dialect(completer.server, "\n".join(m.text for m in system), shown)
        # A shortlist tells something of the question, so it stays off the disk.
        completer.warm(self._dialect.prefix if len(offered) == len(self._functions) else "")
        self._given = self._sentences.get(self._language(), {}) if self._sentences else {}

    def parts(self) -> Iterator[str | ToolCall]:
        if self._choice == "required":
            yield from self._propose(self.prompt(), self._functions)
            return
        replies, tell = self._given.get("replies", {}), self._given.get("results")
        for _ in range(2 if self._choice == "auto" else 0):
            if not (replies and not self._turn) and not self._wants_call():
                break
            calls = self._propose(self.prompt(), self._functions | self._replies)
            if calls and not self._turn and (lookups := self._lookups(calls[0])):
                calls = self._propose(self.prompt(), lookups)
            if sound := self._checked(calls):
                yield from sound
                return
            if calls and calls[0]["name"] in replies and not self._turn:
                yield replies[calls[0]["name"]]
                return
        if text := tell and (made := self._made()) and tell(self._before[-1].text, made):
            self._completer.cut_off = False
            yield text
        else:
            yield from self._own_words()

    def prompt(self, *added: BaseMessage) -> str:
        return self._dialect.prompt([*self._before, *self._turn, *added])

    def _language(self) -> str:
        """The question's, of English and those that have sentences. Names tell nothing of it."""
        # Here, since it loads numpy, which an agent with no sentences does not need.
        import py3langid  # type: ignore[import-untyped]

        last = self._before[-1].text if self._before else ""
        words = (last if len(last.split()) > 2 else self._request).split()
        text = " ".join(word for n, word in enumerate(words) if not (n and word.istitle()))
        scores = dict(py3langid.rank(text))
        return max(["en", *self._sentences], key=lambda code: scores.get(code, -math.inf))

    def _wants_call(self) -> bool:
        openings = {self._dialect.opening, '{"', "{\n", "{'"}  # a call often lacks its tag
        return sum(self._completer.odds(self.prompt(), *openings)) > _ODDS_TO_CALL

    def _propose(self, prompt: str, functions: calling.Functions) -> list[ToolCall]:
        return calling.propose(self._completer, self._dialect, functions, prompt, self._most)

    def _made(self) -> list[dict[str, Any]]:
        """This turn's calls. Each has its `result`, parsed where that is JSON."""
        results = {m.tool_call_id: m.text for m in self._turn if isinstance(m, ToolMessage)}
        return [
            {"name": c["name"], "args": c["args"], "result": _parsed(results.get(c["id"], ""))}
            for message in self._turn
            for c in getattr(message, "tool_calls", ())
        ]

    def _checked(self, calls: list[ToolCall]) -> list[ToolCall]:
        """The new calls, less what was made up. Of a made-up identifier, the model is told."""
        made, sound = [(c["name"], c["args"]) for c in self._made()], []
        for call in (call for call in calls if call["name"] in self._functions):
            function = self._functions[call["name"]]
            invented = grounding.invented(function, call["args"], self._sources)
            call["args"] = {k: v for k, v in call["args"].items() if k not in invented}
            if invented and not schemas.accepts(function, call["args"]):
                error = json.dumps({"error": _NOT_GIVEN.format(invented[0]), "code": "NOT_GIVEN"})
                result = ToolMessage(error, tool_call_id=call["id"])
                self._turn += [AIMessage("", tool_calls=[call]), result]
            elif (call["name"], call["args"]) not in made:
                sound.append(call)
        return sound

    def _lookups(self, call: ToolCall) -> calling.Functions:
        """If the call guesses a `thing_id` and things can be listed: the functions that look up."""
        function = self._functions.get(call["name"], {})
        found = {n: f for n, f in self._functions.items() if n.startswith(("list", "search"))}
        for name in grounding.invented(function, call["args"], self._sources):
            thing = name.lower().removesuffix("id").strip("_-")
            lists = (thing in n.lower() and not schemas.required(f) for n, f in found.items())
            if thing and name in schemas.required(function) and any(lists):
                return found
        return {}

    def _own_words(self) -> Iterator[str | ToolCall]:
        """A sentence at a time. One with an invented figure is withheld, and asked for again."""
        if not self._functions and not self._turn:  # plain chat: nothing to check it against
            yield from self._completer.write(self.prompt())
            return
        said, marker = "", self._dialect.opening.split()[0]
        for prompt in (self.prompt(), self.prompt(HumanMessage(_REMINDER))):
            with closing(self._completer.write(prompt + said, marker)) as pieces:
                for sentence in figures.sentences(pieces):
                    if figures.invented(said + "".join(sentence), self._sources, self._request):
                        break
                    said += "".join(sentence)
                    yield from sentence
                else:
                    late = self._completer.stopped_at == marker and self._choice == "auto"
                    calls = self._propose(prompt + said, self._functions) if late else []
                    yield from (calls := self._checked(calls))
                    if calls or said.strip():
                        return
        self._completer.cut_off = False
        # Not the results instead: they may hold what the application shows to no customer.
        if said.strip():
            yield _NO_MORE if said[-1].isspace() else f" {_NO_MORE}"
        else:
            yield _NO_ANSWER


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
