"""One executor as a tool of another."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

llm = ChatOpenAI(model="gpt-4o-mini")
prompt = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])


@tool
def population(city: str) -> int:
    """Give the number of people in a city."""
    return 655_000


def make_executor(tools):
    agent = create_tool_calling_agent(llm, tools, prompt)
    return AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)


researcher = make_executor([population])


@tool
def research(question: str) -> str:
    """Ask the researcher."""
    return researcher.invoke({"input": question})["output"]


second = researcher.pick("output").as_tool(
    name="second_opinion", description="Ask again.", arg_types={"input": str}
)
result = make_executor([research, second]).invoke({"input": "Is Łódź big?"})
print(result["output"], [(a.tool, a.tool_input, seen) for a, seen in result["intermediate_steps"]])
