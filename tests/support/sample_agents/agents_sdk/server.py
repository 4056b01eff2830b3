from mcp.server import MCPServer

server = MCPServer("orders")


@server.tool()
def order_status(number: int) -> str:
    """Get the status of an order."""
    return "shipped" if number % 2 else "packed"


if __name__ == "__main__":
    server.run()
