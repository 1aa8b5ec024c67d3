"""`callgate NAME mcp` against the official SDK's client."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, stdio_client, types

CALLGATE = str(Path(sys.executable).with_name("callgate"))
ARGUMENTS = [str(Path(__file__).with_name("bank_agent.py")), "mcp", "--context", "user=anna"]
both_protocols = pytest.mark.parametrize("mode", ["auto", "legacy"])


def connect(**options):
    server = StdioServerParameters(command=CALLGATE, args=ARGUMENTS, env=dict(os.environ))
    return Client(stdio_client(server, errlog=sys.__stderr__), **options)


def content(result):
    return json.loads(result.content[0].text)


async def paid(client):
    return content(await client.call_tool("payments"))["paid"]


@both_protocols
def test_calls_pass_the_gate_and_a_client_that_cannot_ask_is_refused(mode):
    async def main():
        async with connect(mode=mode) as client:
            tools = (await client.list_tools()).tools
            assert {t.name: t.annotations.read_only_hint for t in tools} == {
                "payments": True,
                "pay": False,
            }
            for name, arguments, code in [
                ("steal", {}, "UNKNOWN_TOOL"),
                ("payments", {"user": "piotr"}, "INVALID_ARGUMENTS"),
                ("pay", {"amount": 500}, "NOT_AUTHORIZED"),
                ("pay", {"amount": 5}, "APPROVAL_REQUIRED"),
            ]:
                result = await client.call_tool(name, arguments)
                assert (result.is_error, content(result)["code"]) == (True, code)
            assert content(await client.call_tool("payments")) == {"user": "anna", "paid": []}

    asyncio.run(main())


@both_protocols
def test_the_client_s_user_decides(mode):
    questions, actions = [], ["decline", "cancel", "accept"]

    async def ask(ctx, params):
        questions.append(params.message)
        return types.ElicitResult(action=actions.pop(0), content={})

    async def main():
        async with connect(mode=mode, elicitation_callback=ask) as client:
            results = [
                await client.call_tool("pay", {"amount": amount, "memo": "żółw\u202e"})
                for amount in (1, 2, 3)
            ]
            assert [result.is_error for result in results] == [True, True, False]
            assert await paid(client) == [3]

    asyncio.run(main())
    assert questions[2].startswith("Pay 3 zł?")
    assert '"amount": 3' in questions[2]
    assert "żółw\\u202e" in questions[2]


def test_an_approval_is_good_once_and_for_its_own_call():
    yes = {"approval": types.ElicitResult(action="accept")}

    async def never_asked(ctx, params):
        raise AssertionError

    async def main():
        async with connect(elicitation_callback=never_asked) as client:

            def pay(amount, **options):
                return client.session.call_tool(
                    "pay", {"amount": amount}, allow_input_required=True, **options
                )

            state = (await pay(1, input_responses=yes)).request_state
            answers = [
                await pay(amount, input_responses=yes, request_state=state) for amount in (9, 1, 1)
            ]
            assert [answer.is_error for answer in answers] == [True, False, True]
            assert await paid(client) == [1]

    asyncio.run(main())
