from datetime import datetime
from pathlib import Path

import anthropic
from dotenv import load_dotenv
from orders import status_of

load_dotenv()
client = anthropic.Anthropic()

SYSTEM = (Path(__file__).parent / "prompts" / "system.md").read_text()
TOOLS = [
    {
        "name": "order_status",
        "description": "Get the status of an order.",
        "input_schema": {
            "type": "object",
            "properties": {"number": {"type": "integer"}},
            "required": ["number"],
        },
    }
]


def answer(question: str) -> str:
    messages = [{"role": "user", "content": question}]
    while True:
        response = client.messages.create(
            model="claude-haiku-5-5",
            max_tokens=1024,
            system=f"{SYSTEM}\nIt is now {datetime.now()}.",
            tools=TOOLS,
            messages=messages,
        )
        if response.stop_reason != "tool_use":
            return "".join(block.text for block in response.content if block.type == "text")
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": status_of(**block.input)}
            for block in response.content
            if block.type == "tool_use"
        ]
        messages.append({"role": "assistant", "content": response.content})
        messages.append({"role": "user", "content": results})
