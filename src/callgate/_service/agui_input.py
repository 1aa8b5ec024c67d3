"""What is read of an AG-UI request."""

from typing import Annotated, Any, NamedTuple

from ag_ui import core as ui
from pydantic import BaseModel, Field, ValidationError
from pydantic.alias_generators import to_camel

from callgate._service.bodies import Id
from callgate._service.refusals import RefusedError, invalid

_MOST_PARTS = 100


class Question(NamedTuple):
    id: str
    text: str


class Input(BaseModel, alias_generator=to_camel):
    """All that is read of AG-UI's `RunAgentInput`."""

    thread_id: Id
    run_id: Id
    messages: Annotated[list[dict[str, Any]], Field(fail_fast=True)]
    resume: Annotated[list[ui.ResumeEntry], Field(max_length=200, fail_fast=True)] | None = None
    forwarded_props: Any = None

    def forwarded(self, name: str) -> Any:
        return self.forwarded_props.get(name) if isinstance(self.forwarded_props, dict) else None

    def newest_message(self) -> Question | None:
        # Beside a resume, a user's message that has been replied to is only history.
        candidates = self.messages[-1:] if self.resume else self.messages
        found = next((each for each in reversed(candidates) if each.get("role") == "user"), None)
        if found is None:
            return None
        if isinstance(content := found.get("content"), list) and len(content) > _MOST_PARTS:
            raise RefusedError(400, "invalid", problem=f"a message has over {_MOST_PARTS} parts")
        try:
            message = ui.UserMessage.model_validate(found)
        except ValidationError as error:
            raise invalid(error) from None
        parts = message.content
        if not isinstance(parts, str):
            if not all(isinstance(part, ui.TextPart) for part in parts):
                raise RefusedError(400, "invalid", problem="a message may hold only text")
            parts = "\n".join(part.text for part in parts if isinstance(part, ui.TextPart))
        if not parts.strip() or not 0 < len(message.id) <= 400:
            raise RefusedError(400, "invalid", problem="a message needs an id and some text")
        return Question(message.id, parts.strip())
