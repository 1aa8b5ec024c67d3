"""Sends a run to one client as AG-UI events."""

from collections.abc import Callable

from ag_ui import core as ui
from ag_ui.encoder import EventEncoder
from pydantic_core import to_json

from callgate import CallFinished, CallStarted, Event, ReplyDiscarded, TextDelta
from callgate._seams import Answer, History
from callgate._service.transcript import Message, Transcript, spoken, state_of, text_key

_encode = EventEncoder().encode


class EventWriter:
    """Remembers which messages the client has, and sends only what is new."""

    def __init__(self, transcript: Transcript, write: Callable[[str], None]) -> None:
        self._transcript = transcript
        self._write = write
        self.is_stale = False
        """Whether the client has text that was withdrawn, which only `resend_all` can undo."""
        self._run_id = ""
        self._sent: dict[str, Message] = {}
        self._text_id: str | None = None
        self._pieces: list[str] = []
        self._status = ""

    def send(self, event: ui.BaseEvent) -> None:
        self._write(_encode(event))

    def snapshot(self, history: History) -> list[Message]:
        self.end_text()
        self.send(ui.StateSnapshotEvent(snapshot=state_of(history)))
        messages = self._transcript.of_history(history)
        self._send_plain("MESSAGES_SNAPSHOT", messages=messages)
        return messages

    def switch_to(self, run: Answer) -> None:
        """Make this the current run. The client already has it, in this state."""
        self._run_id = run.id
        self._sent = {message["id"]: message for message in self._transcript.of_run(run)}

    def resend_all(self, history: History) -> None:
        """In AG-UI, the only way to withdraw streamed text is to replace every message."""
        others = {key: run for key, run in history.answers.items() if key != self._run_id}
        history, messages = history._replace(answers=others), []
        for entry in history.entries:
            messages += self._transcript.of_entry(entry, history)
            if (entry.kind, entry.run) == ("customer", self._run_id):
                messages += self._sent.values()
        self._send_plain("MESSAGES_SNAPSHOT", messages=messages)
        self.is_stale = False

    def send_event(self, event: Event) -> None:
        match event:
            case TextDelta():
                self._add_text(event.text)
            case CallStarted(call=call) | CallFinished(call=call):
                self.end_text()
                self._send_new(self._transcript.of_call(self._run_id, call))
                if isinstance(event, CallStarted):
                    self._set_status(self._transcript.status(call))
            case ReplyDiscarded():
                discarded = self._text_id
                self.end_text()
                if discarded:
                    del self._sent[discarded]
                    self.is_stale = True
                    self._set_status(self._transcript.status(None))

    def catch_up(self, run: Answer) -> bool:
        """Bring the client to this state of the run. Tells whether it was in another."""
        self.end_text()
        before = dict(self._sent)
        stored = {message["id"]: message for message in self._transcript.of_run(run)}
        if any(_text_of(stored.get(key)) != _text_of(sent) for key, sent in self._sent.items()):
            self._sent, self.is_stale = stored, True
        self._send_new(list(stored.values()))
        if run.status == "running":
            running = next((call for call in run.calls if call.result is None), None)
            self._set_status(self._transcript.status(running))
        return before != self._sent

    def send_decided(self, history: History) -> None:
        """The confirmations of other runs than the current one, as they stand."""
        for run in history.answers.values():
            for each in self._transcript.of_run(run) if run.id != self._run_id else ():
                if each.get("activityType") == "confirmation":
                    self._send_activity(each)

    def end_text(self) -> None:
        if key := self._text_id:
            self._sent[key] = spoken(key, "".join(self._pieces))
            self.send(ui.TextMessageEndEvent(message_id=key))
        self._text_id, self._pieces = None, []

    def _add_text(self, text: str) -> None:
        if self._text_id is None:
            if not (text := text.lstrip()):  # no bubble opens for blank space
                return
            self._text_id = text_key(
                self._run_id, sum(map(bool, map(_text_of, self._sent.values())))
            )
            self._status = ""
            self.send(ui.TextMessageStartEvent(message_id=self._text_id, role="assistant"))
        self._pieces.append(text)
        self._send_plain("TEXT_MESSAGE_CONTENT", messageId=self._text_id, delta=text)

    def _send_plain(self, kind: str, **fields: object) -> None:
        """For the frequent and the large events, where AG-UI's own classes cost too much."""
        self._write(f"data: {to_json({'type': kind, **fields}).decode()}\n\n")

    def _set_status(self, status: str) -> None:
        if status != self._status:
            self._status = status
            self.send(ui.CustomEvent(name="status", value=status))

    def _send_activity(self, message: Message) -> None:
        key, kind, content = message["id"], message["activityType"], message["content"]
        self.send(ui.ActivitySnapshotEvent(message_id=key, activity_type=kind, content=content))

    def _send_new(self, messages: list[Message]) -> None:
        for message in messages:
            key, known = message["id"], self._sent.get(message["id"])
            if message["role"] == "activity" and message != known:
                self._send_activity(message)
            elif known:
                continue
            elif message["role"] == "tool":
                self.send(
                    ui.ToolCallResultEvent(
                        message_id=key,
                        tool_call_id=message["toolCallId"],
                        content=message["content"],
                    )
                )
            elif "toolCalls" in message:
                function = message["toolCalls"][0]["function"]
                self.send(ui.ToolCallStartEvent(tool_call_id=key, tool_call_name=function["name"]))
                self.send(ui.ToolCallArgsEvent(tool_call_id=key, delta=function["arguments"]))
                self.send(ui.ToolCallEndEvent(tool_call_id=key))
            else:
                self._add_text(message["content"])
                self.end_text()
            self._sent[key] = message


def _text_of(message: Message | None) -> str | None:
    """What the assistant says in a message, or `None` where there is no such message."""
    if message is None:
        return None
    return message.get("content", "").strip() if message["role"] == "assistant" else ""
