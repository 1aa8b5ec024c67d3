"""A handler that follows the agent, token by token, and one that counts tokens."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


class Narrator(BaseCallbackHandler):
    def on_chat_model_start(self, serialized, messages, *, tags, metadata, **kwargs):
        print("asking with", len(messages[0]), "messages", "billing" in tags, metadata["tenant"])

    def on_llm_new_token(self, token, **kwargs):
        if token:
            print("token", token)

    def on_agent_action(self, action, **kwargs):
        print("action", action.tool, action.tool_input)

    def on_tool_start(self, serialized, input_str, **kwargs):
        print("tool", serialized["name"], input_str)

    def on_tool_end(self, output, **kwargs):
        print("result", output)

    def on_agent_finish(self, finish, **kwargs):
        print("finish", finish.return_values["output"])


@tool
def balance(account: str) -> float:
    """Give an account's balance."""
    return 12.5


tools = [balance]
llm = ChatOpenAI(model="gpt-4o-mini", stream_usage=True)
prompt = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools)

config = {"callbacks": [Narrator()], "tags": ["billing"], "metadata": {"tenant": "acme"}}
with get_usage_metadata_callback() as usage:
    print(executor.invoke({"input": "What is in account A1?"}, config)["output"])
print({model: used["total_tokens"] for model, used in usage.usage_metadata.items()})
