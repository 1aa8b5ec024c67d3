"""A chat loop that keeps its own history."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
def count_vowels(word: str) -> int:
    """Return the number of vowels in a word."""
    return sum(letter in "aeiou" for letter in word)


tools = [count_vowels]
llm = ChatOpenAI(model="gpt-4o-mini", temperature=0)
prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "You are good with words, but bad at counting."),
        MessagesPlaceholder(variable_name="chat_history"),
        ("user", "{input}"),
        MessagesPlaceholder(variable_name="agent_scratchpad"),
    ]
)
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)

chat_history = []
for question in ["How many vowels are in 'sequoia'?", "Is that a tree?"]:
    result = executor.invoke({"input": question, "chat_history": chat_history})
    print(result["input"], len(result["chat_history"]), result["output"])
    for action, observation in result["intermediate_steps"]:
        print(action.tool, action.tool_input, repr(observation), action.log)
    chat_history.extend([HumanMessage(content=question), AIMessage(content=result["output"])])
