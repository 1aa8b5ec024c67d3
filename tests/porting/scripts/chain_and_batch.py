"""An executor in the middle of a chain, given several inputs at once."""

import asyncio
from operator import itemgetter

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
def square(number: int) -> int:
    """Multiply a number by itself."""
    return number * number


tools = [square]
llm = ChatOpenAI(model="gpt-4o-mini")
prompt = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)

for result in executor.batch([{"input": "Square 3."}, {"input": "Square 4."}]):
    print(result["input"], result["output"], [seen for _, seen in result["intermediate_steps"]])

chain = {"input": RunnablePassthrough()} | executor | itemgetter("output") | str.upper
print(chain.invoke("Square 3."), list(chain.stream("Square 4.")))
print(asyncio.run(chain.abatch(["Square 4.", "Square 3."])))
print(RunnablePassthrough.assign(answer=executor.pick("output")).invoke({"input": "Square 3."}))
