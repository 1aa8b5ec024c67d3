"""Actions and observations as they come, and a reader who leaves before a tool runs."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

shelves = {"attic": ["skis", "lamp"], "cellar": ["jam"]}


@tool
def look(room: str) -> list[str]:
    """List what is kept in a room."""
    return list(shelves[room])


@tool
def throw_away(room: str) -> str:
    """Empty a room."""
    shelves[room].clear()
    return "Emptied."


tools = [look, throw_away]
llm = ChatOpenAI(model="gpt-4o-mini")
prompt = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools)

for chunk in executor.stream({"input": "Where is the jam?"}):
    if "actions" in chunk:
        for action in chunk["actions"]:
            print("calling", action.tool, action.tool_input, action.tool_call_id)
    elif "steps" in chunk:
        for step in chunk["steps"]:
            print("result", step.action.tool, step.observation)
    elif "output" in chunk:
        print("answer", chunk["output"])
    else:
        raise ValueError(chunk)
    print([message.content for message in chunk["messages"]])

for chunk in executor.stream({"input": "Tidy the attic."}):
    if any(action.tool == "throw_away" for action in chunk.get("actions", [])):
        break
print(shelves)
