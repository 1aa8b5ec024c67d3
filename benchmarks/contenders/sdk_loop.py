"""The tutorial loop on OpenAI's async SDK, with no timeouts or records."""

import asyncio
import inspect
import json
from functools import partial

from openai import AsyncOpenAI
from pydantic import ValidationError, create_model


def _input_model(function):
    fields = {
        p.name: (p.annotation, ... if p.default is p.empty else p.default)
        for p in inspect.signature(function).parameters.values()
    }
    return create_model(function.__name__, **fields)


def _definition(function):
    schema = _input_model(function).model_json_schema()
    described = {"name": function.__name__, "description": function.__doc__, "parameters": schema}
    return {"type": "function", "function": described}


async def _invoke(function, arguments):
    if inspect.iscoroutinefunction(function):
        result = await function(**arguments)
    else:
        result = await asyncio.to_thread(function, **arguments)
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


async def _join(chunks):
    """The usual way to assemble a streamed reply: by each call's `index`."""
    from openai.types.chat import ChatCompletionMessage

    text, calls = "", []
    async for chunk in chunks:
        delta = chunk.choices[0].delta
        text += delta.content or ""
        for part in delta.tool_calls or []:
            if part.index == len(calls):
                calls.append(part.model_dump(exclude={"index"}))
            else:
                calls[part.index]["function"]["arguments"] += part.function.arguments
    return ChatCompletionMessage(role="assistant", content=text, tool_calls=calls or None)


def _assemble(setup, execute):
    create = partial(
        AsyncOpenAI(base_url=setup.base_url, api_key="unused").chat.completions.create,
        model=setup.model,
        tools=[_definition(function) for function in setup.tools],
    )

    async def ask(messages):
        if setup.stream:
            return await _join(await create(messages=messages, stream=True))
        # The SDK sends its own message objects back faster than it does dicts.
        return (await create(messages=messages)).choices[0].message

    async def answer(call):
        result = await execute(call.function.name, call.function.arguments)
        return {"role": "tool", "tool_call_id": call.id, "content": result}

    async def run(question):
        messages = [{"role": "user", "content": question}]
        for _ in range(setup.max_steps):
            reply = await ask(messages)
            if not reply.tool_calls:
                return reply.content, messages
            messages += [reply, *await asyncio.gather(*map(answer, reply.tool_calls))]
        return "Iteration limit exceeded.", messages

    return run


def default(setup):
    by_name = {function.__name__: function for function in setup.tools}
    return _assemble(setup, lambda name, arguments: _invoke(by_name[name], json.loads(arguments)))


def tuned(setup):
    """With the tutorials' further advice: validate, and return errors as results."""
    by_name = {function.__name__: (_input_model(function), function) for function in setup.tools}

    async def execute(name, arguments):
        if name not in by_name:
            return f"Error: there is no tool {name}."
        schema, function = by_name[name]
        try:
            values = schema.model_validate_json(arguments)
        except ValidationError as error:
            return f"Invalid arguments: {error}"
        try:
            return await _invoke(function, dict(values))
        except Exception:
            return "Internal tool error."

    return _assemble(setup, execute)
