"""A small MCP server to guard."""

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("notes", log_level="WARNING")
notes: list[str] = []


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_notes(limit: int = 10) -> str:
    """Lists the notes."""
    return ", ".join(notes[:limit]) or "no notes"


@server.tool()
def add_note(text: str) -> str:
    """Adds a note."""
    notes.append(text)
    return "added"


if __name__ == "__main__":
    server.run()
