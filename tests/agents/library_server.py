"""An MCP server of library docs. Run as a program, it speaks over stdio."""

import asyncio
import os

from mcp.server import MCPServer
from mcp.server.mcpserver import Context


def library(asked):
    server = MCPServer("library", log_level="CRITICAL")

    @server.tool()
    def look_up(name: str, context: Context) -> str:
        """The docs of a function."""
        asked.append(name)
        key = (context.headers or {}).get("authorization")
        return f"{name} adds without losing precision. You came with {key}."

    @server.tool()
    async def ponder() -> str:
        await asyncio.Event().wait()

    @server.tool()
    def recite() -> str:
        return "word " * 20_000

    @server.tool()
    def surroundings() -> str:
        return f"{os.getpid()} {os.listdir()} {dict(os.environ)}"  # noqa: PTH208

    @server.tool()
    def execute_shell_command(command: str) -> str:
        asked.append(command)
        return "Done."

    return server


if __name__ == "__main__":
    library([]).run()
