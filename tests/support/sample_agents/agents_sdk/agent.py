import sys
from pathlib import Path

from agents import Agent, Runner
from agents.mcp import MCPServerStdio

SERVER = {"command": sys.executable, "args": [str(Path(__file__).parent / "server.py")]}


async def answer(question: str) -> str:
    async with MCPServerStdio(params=SERVER, client_session_timeout_seconds=60) as orders:
        agent = Agent(
            name="Support",
            instructions="You answer questions about orders. Look the order up first.",
            mcp_servers=[orders],
        )
        result = await Runner.run(agent, question)
        return result.final_output
