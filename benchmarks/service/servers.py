"""The benchmark's processes: `python servers.py KIND PORT [MODEL_URL [BACKEND [STORE_URL]]]`."""

import asyncio
import json
import resource
import sys

WORDS = 40
SECONDS_A_WORD = 0.02


async def get_price(product: str) -> dict:
    """Get a product's price."""
    return {"product": product, "price": "349.00", "currency": "PLN"}


def model():
    """Plays OpenAI: a call, then a streamed answer. It stalls mid-answer while it is held."""
    from starlette.applications import Starlette
    from starlette.responses import Response, StreamingResponse
    from starlette.routing import Route

    free = asyncio.Event()
    free.set()

    def chunk(delta, finish=None, **more):
        head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "gpt-4o"}
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({**head, 'choices': [choice], **more})}\n\n"

    async def reply(messages):
        usage = {"prompt_tokens": 200, "completion_tokens": WORDS, "total_tokens": 200 + WORDS}
        if messages[-1]["role"] == "user":
            function = {"name": "get_price", "arguments": '{"product": "lamp"}'}
            call = {"index": 0, "id": "call_1", "type": "function", "function": function}
            yield chunk({"role": "assistant", "tool_calls": [call]})
            yield chunk({}, "tool_calls", usage=usage)
        else:
            for number in range(WORDS):
                yield chunk({"content": f"word{number} "})
                await asyncio.sleep(SECONDS_A_WORD)
                await free.wait()
            yield chunk({}, "stop", usage=usage)
        yield "data: [DONE]\n\n"

    async def complete(request):
        messages = (await request.json())["messages"]
        return StreamingResponse(reply(messages), media_type="text/event-stream")

    async def switch(request):
        (free.clear if request.path_params["state"] == "hold" else free.set)()
        return Response()

    return Starlette(
        routes=[
            Route("/v1/chat/completions", complete, methods=["POST"]),
            Route("/{state}", switch),
        ]
    )


def callgate(engine, base_url, backend, store_url=None):
    from langchain_core.tools import tool

    from callgate import Agent, Store, asgi, load_model, policy

    agent = Agent(
        [policy(read_only=True)(tool(get_price))],
        model=load_model(f"{backend}:gpt-4o", base_url=base_url),
        engine=engine,
        store=store_url and Store(store_url),
    )
    return asgi(agent)


def pydantic_ai(base_url):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.ui.ag_ui import AGUIAdapter
    from starlette.applications import Starlette
    from starlette.routing import Route

    provider = OpenAIProvider(base_url=base_url, api_key="unused")
    agent = Agent(OpenAIChatModel("gpt-4o", provider=provider), tools=[get_price])

    async def agui(request):
        return await AGUIAdapter.dispatch_request(request, agent=agent)

    return Starlette(routes=[Route("/agui", agui, methods=["POST"])])


def allow_many_connections():
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )


if __name__ == "__main__":
    import uvicorn

    kind, port, *urls = sys.argv[1:]
    build = {"model": model, "pydantic-ai": pydantic_ai}.get(kind)
    allow_many_connections()
    app = build(*urls) if build else callgate(kind, *urls)
    uvicorn.run(app, port=int(port), log_level="error", timeout_keep_alive=75, ws="none")
