from langchain.chat_models import init_chat_model
from langchain.messages import SystemMessage
from langchain.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


@tool
def order_status(number: int) -> str:
    """Get the status of an order."""
    return "shipped" if number % 2 else "packed"


model = init_chat_model("openai:gpt-4.1", temperature=0).bind_tools([order_status])


def call_model(state: MessagesState):
    system = SystemMessage("You answer questions about orders. Look the order up first.")
    return {"messages": [model.invoke([system, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode([order_status]))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
graph = builder.compile()


def answer(messages: list[dict]) -> str:
    return graph.invoke({"messages": messages})["messages"][-1].text
