"""An MCP server on the official SDK. Each purchase adds a line to the file that its argument names."""

import sys
from typing import Annotated

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Elicit, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("shop", log_level="CRITICAL")


class Person(BaseModel):
    name: str


def record(item):
    with open(sys.argv[1], "a") as purchases:
        print(item, file=purchases)


def ask_for_name() -> Elicit[Person]:
    return Elicit("Who are you?", Person)


@server.tool()
async def buy(item: str, seconds: float = 0) -> str:
    if item == "forbidden":
        raise ToolError("401 Unauthorized")
    record(item)
    await anyio.sleep(seconds)
    return f"bought {item}"


@server.tool()
def refund(order: int) -> str:
    return f"refunded {order}"


@server.tool()
def browse() -> str:
    return "goods"


@server.tool()
def greet(person: Annotated[Person, Resolve(ask_for_name)]) -> str:
    return f"hello {person.name}"


server.run()
