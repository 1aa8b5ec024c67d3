"""An image in the prompt, and a tool whose result is the answer."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field


class Receipt(BaseModel):
    shop: str = Field(description="Who sold it")
    total: float = Field(description="What was paid")


def book(shop: str, total: float) -> dict:
    return {"entry": 17, "shop": shop, "total": total}


tools = [
    StructuredTool.from_function(
        book, description="Book a receipt.", args_schema=Receipt, return_direct=True
    )
]
llm = ChatOpenAI(model="gpt-4o")
picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,{image}"}}
prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "You keep the books."),
        ("human", [{"type": "text", "text": "{input}"}, picture]),
        ("placeholder", "{agent_scratchpad}"),
    ]
)
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)

result = executor.invoke({"input": "Book this.", "image": "iVBORw0KGgo="})
print(repr(result["output"]))
print([(action.tool_input, entry) for action, entry in result["intermediate_steps"]])
