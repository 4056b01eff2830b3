from pydantic import BaseModel
from pydantic_ai import Agent


class Reply(BaseModel):
    text: str


agent = Agent(
    "anthropic:claude-haiku-5-5",
    output_type=Reply,
    instructions="You answer questions about orders. Look the order up first.",
)


@agent.tool_plain
def order_status(number: int) -> str:
    """Get the status of an order."""
    return "shipped" if number % 2 else "packed"


def answer(question: str) -> Reply:
    return agent.run_sync(question).output
