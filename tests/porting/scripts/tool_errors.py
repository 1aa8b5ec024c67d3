"""Tools that put their errors into words, and a bound on the steps."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_openai import ChatOpenAI


def timetable(station: str) -> str:
    """Give the next train from a station."""
    if station != "Kraków Główny":
        raise ToolException(f"There is no station {station}.")
    return "12:41"


class Fares(BaseTool):
    name: str = "fares"
    description: str = "Give the fare to a station."
    handle_tool_error: str = "Fares are unavailable."

    def _run(self, station: str, run_manager=None) -> str:
        raise ToolException("HTTP 503")


tools = [StructuredTool.from_function(timetable, handle_tool_error=True), Fares()]
llm = ChatOpenAI(model="gpt-4o-mini")
prompt = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools, max_iterations=5, return_intermediate_steps=True)

result = executor.invoke({"input": "When does the train leave Kraków, and what does it cost?"})
print(result["output"])
for action, observation in result["intermediate_steps"]:
    print(action.tool, action.tool_input, observation)
