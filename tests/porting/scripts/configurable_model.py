"""A model with configurable fields, and a plain Tool of one string."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import ConfigurableField
from langchain_core.tools import Tool
from langchain_openai import ChatOpenAI

tools = [Tool(name="Shout", func=lambda text: text.upper(), description="Makes text loud.")]
llm = ChatOpenAI(model="gpt-4o-mini", temperature=0).configurable_fields(
    model_name=ConfigurableField(id="model"), temperature=ConfigurableField(id="temperature")
)
llm = llm.with_config(configurable={"model": "gpt-4o", "temperature": 0.5})
prompt = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)

result = executor.invoke({"input": "Shout hello."})
print(result["output"], [(a.tool, a.tool_input, seen) for a, seen in result["intermediate_steps"]])
