"""A conversation as its customer may see it, in AG-UI's messages. Nothing else is sent to them."""

import json
from itertools import islice
from typing import Any

from ag_ui.core import Interrupt

from callgate import Call
from callgate._seams import Answer, Entry, History
from callgate._service import markdown
from callgate._service.site import Card, Site, Source, in_language
from callgate._service.words import words
from callgate._util.logs import log_exception

Message = dict[str, Any]
"""As on the wire. AG-UI's own classes would double the cost of a reload."""

_MOST_SHOWN = 12
_NOT_DONE = {"error": "failed", "timeout": "failed", "refused": "failed", "unknown": "unknown"}
_ANSWER_SCHEMA = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}},
    "required": ["approved"],
}


def call_key(run_id: str, call: Call) -> str:
    """A call's own id is unique only in its run. This one is also its interrupt's."""
    return f"{run_id}:{call.id}"


def text_key(run_id: str, number: int) -> str:
    return f"{run_id}.{number}"


def approver(call: Call) -> str:
    return call.approver or "staff"


def state_of(history: History) -> dict[str, Any]:
    """For `STATE_SNAPSHOT`."""
    found, waiting = history.conversation, [each for each in history.entries if each.is_open]
    return {
        "staff": bool(found and found.is_with_staff),
        "state": found.state if found else "assistant",
        "position": found.position if found else 0,
        "answering": bool(waiting),
        "queued": [each.id for each in waiting[1:] if each.kind == "customer"],
    }


def interrupts(run: Answer) -> list[Interrupt]:
    return [
        Interrupt(
            id=call_key(run.id, call),
            reason="tool_call",
            tool_call_id=call_key(run.id, call),
            message=_sentence(call),
            response_schema=_ANSWER_SCHEMA,
            metadata={"approver": approver(call)},
        )
        for call in run.pending
    ]


def markdown_of(messages: list[Message], links: markdown.Links) -> dict[str, list[markdown.Node]]:
    """By id, the replies that are more than plain text."""
    trees, left = {}, markdown.MOST_CHARS
    for each in reversed(messages):
        if each["role"] == "assistant" and 0 < len(each.get("content", "")) <= left:
            left -= len(each["content"])
            read = markdown.plain if "name" in each else markdown.tree
            if nodes := read(each["content"].strip(), links):
                trees[each["id"]] = nodes
    return trees


class Transcript:
    """A message has the same id each time that it is made."""

    def __init__(self, site: Site, language: str) -> None:
        self._site = site
        self._language = language
        self._words = words("chat", language)

    def status(self, call: Call | None) -> str:
        if call is None:
            return self._words["thinking"]
        return in_language(self._site.status.get(call.name, self._words["working"]), self._language)

    def of_history(self, history: History) -> list[Message]:
        return [message for entry in history.entries for message in self.of_entry(entry, history)]

    def of_entry(self, entry: Entry, history: History) -> list[Message]:
        """Staff's internal notes, and who they are, stay out."""
        if entry.kind == "staff":
            return [spoken(entry.id, entry.text) | {"name": "staff"}]
        if entry.kind not in ("customer", "person"):
            return []
        answer = history.answers.get(entry.run or "")
        return [
            {"id": entry.id, "role": "user", "content": entry.text},
            *(self.of_run(answer) if answer else ()),
        ]

    def of_run(self, run: Answer) -> list[Message]:
        """All that followed the question."""
        messages: list[Message] = []
        texts, replies = 0, run.replies
        for reply in replies:
            if reply.text.strip():
                messages.append(spoken(text_key(run.id, texts), reply.text))
                texts += 1
            for call in run.calls_of(reply):
                messages += self.of_call(run.id, call)
        answered = replies and replies[-1].text.strip() and not replies[-1].call_ids
        moved_on = run.reason == "interrupted" and any(call.approver for call in run.calls)
        if run.reason == "refusal" and self._site.after_refusal:
            offer = in_language(self._site.after_refusal, self._language)
            messages.append(spoken(text_key(run.id, texts), offer))
        elif run.status in ("done", "stopped") and not answered and not moved_on:
            none = self._words["cut_short" if run.reason == "interrupted" else "no_answer"]
            last = (run.status == "done" and run.output.strip()) or none
            messages.append(spoken(text_key(run.id, texts), last))
        return messages

    def of_call(self, run_id: str, call: Call) -> list[Message]:
        key = call_key(run_id, call)
        put_to_a_person = call.approver or call.outcome == "pending"
        arguments = call.arguments if put_to_a_person else {}
        function = {
            "name": call.name,
            "arguments": json.dumps(arguments, default=str) if arguments else "{}",
        }
        messages: list[Message] = [
            {
                "id": key,
                "role": "assistant",
                "toolCalls": [{"id": key, "type": "function", "function": function}],
            }
        ]
        if put_to_a_person:
            asked: dict[str, Any] = {
                "interruptId": key,
                "text": _sentence(call),
                "approver": approver(call),
                "state": _state(call),
            }
            if call.edited:
                asked["edited"] = True
            if asked["state"] == "approved" and call.outcome in _NOT_DONE:
                asked["problem"] = _NOT_DONE[call.outcome]
            messages.append(_activity(f"{key}.asked", "confirmation", asked))
        if call.result is not None:
            outcome = json.dumps({"outcome": call.outcome})
            messages.append(
                {"id": f"{key}.result", "role": "tool", "toolCallId": key, "content": outcome}
            )
        if call.outcome == "ok" and any((shown := self._shown(call)).values()):
            messages.append(_activity(f"{key}.shown", "shown", shown))
        return messages

    def _shown(self, call: Call) -> dict[str, Any]:
        if self._site.show is None:
            return {}
        try:
            items = list(islice(self._site.show(call, self._language) or (), _MOST_SHOWN))
            return {
                "cards": [_plain(item) for item in items if isinstance(item, Card)],
                "sources": [_plain(item) for item in items if isinstance(item, Source)],
            }
        except Exception as error:
            log_exception(f"The site's show failed for {call.name}", error, {})
            return {}


def spoken(key: str, text: str) -> Message:
    return {"id": key, "role": "assistant", "content": text}


def _activity(key: str, kind: str, content: dict[str, Any]) -> Message:
    return {"id": key, "role": "activity", "activityType": kind, "content": content}


def _sentence(call: Call) -> str:
    if call.description:
        return call.description
    arguments = call.arguments
    listed = ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in arguments.items())
    return call.name.replace("_", " ").capitalize() + (f" ({listed})" if listed else "")


def _state(call: Call) -> str:
    if call.outcome in ("pending", "declined"):
        return call.outcome
    return "approved" if call.approved and call.outcome != "interrupted" else "dropped"


def _plain(item: Card | Source) -> dict[str, Any]:
    """Its fields as text, less the empty ones and any address that a browser would run."""
    fields: dict[str, Any] = {name: str(value) for name, value in vars(item).items() if value}
    if isinstance(item, Card) and item.facts:
        fields["facts"] = {str(k): str(v) for k, v in item.facts.items() if v not in (None, "")}
    for name in ("url", "image"):
        if not fields.get(name, "").lower().startswith(("https://", "http://")):
            fields.pop(name, None)
    return fields
