"""`with_structured_output` for the thin client. LangChain's own answers a failure with `None`."""

import json
from functools import partial
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.json import parse_json_markdown
from pydantic import BaseModel

from callgate._errors import UsageError


def structured(
    model: BaseChatModel, schema: Any, method: str, *, include_raw: bool, strict: bool | None
) -> Runnable[Any, Any]:
    if method == "function_calling":
        asked = model.bind_tools([schema], tool_choice="any", strict=strict)
    elif method == "json_schema":
        described = dict(convert_to_openai_tool(schema, strict=strict)["function"])
        described["schema"] = described.pop("parameters", {})
        asked = model.bind(response_format={"type": "json_schema", "json_schema": described})
    elif method == "json_mode":
        asked = model.bind(response_format={"type": "json_object"})
    else:
        raise UsageError(f"method is function_calling, json_schema or json_mode, not {method!r}.")
    return asked | RunnableLambda(partial(_with_raw if include_raw else _value, schema))


def _value(schema: Any, reply: AIMessage) -> Any:
    try:
        calls = reply.tool_calls
        value = calls[0]["args"] if calls else parse_json_markdown(reply.text, parser=json.loads)
        is_model = isinstance(schema, type) and issubclass(schema, BaseModel)
        return schema.model_validate(value) if is_model else value
    except ValueError as error:
        problem = f"The reply is not the value that was asked for: {error}"
        raise OutputParserException(problem, llm_output=reply.text) from error


def _with_raw(schema: Any, reply: AIMessage) -> dict[str, Any]:
    try:
        return {"raw": reply, "parsed": _value(schema, reply), "parsing_error": None}
    except OutputParserException as error:
        return {"raw": reply, "parsed": None, "parsing_error": error}
