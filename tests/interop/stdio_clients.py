"""The official clients, each taken through some steps with a stdio server.

A step is a tool's name with its arguments, or WRITE or SLEEP for what happens behind the agent's back.
"""

import asyncio
import json
import os
from pathlib import Path

from mcp import Client, MCPError, StdioServerParameters, types
from support import run

from harness.paths import PREFLIGHT, TESTS


def wrapped(command, *options):
    return [PREFLIGHT, "wrap", *options, "--", *command]


def node_server(package):
    return ["node", TESTS / "node_modules" / package / "dist/index.js"]


def connect(command, env=None, **options):
    program, *arguments = map(str, command)
    return Client(StdioServerParameters(command=program, args=arguments, env={**os.environ, **(env or {})}), **options)


def words(result):
    return "|".join(block.text for block in result.content)


def typescript(mode, steps, command, env):
    return json.loads(run("node", TESTS / "interop/clients/stdio.ts", mode, json.dumps(steps), *command, env=env))


def python(mode, steps, command, env):
    seen = {"results": [], "hasProgress": False}

    async def sample(*_):
        return types.CreateMessageResult(model="scripted", role="assistant", content=types.TextContent(text="sampled"))

    async def elicit(*_):
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    async def progress(*_):
        seen["hasProgress"] = True

    async def call(client, name, arguments):
        try:
            return (await client.call_tool(name, arguments, progress_callback=progress)).model_dump(by_alias=True)
        except MCPError as error:
            return {"isError": True, "content": [{"type": "text", "text": str(error)}]}

    async def session():
        async with connect(command, env, mode=mode, sampling_callback=sample, elicitation_callback=elicit) as client:
            seen["revision"] = client.protocol_version
            seen["tools"] = [tool.model_dump(by_alias=True) for tool in (await client.list_tools()).tools]
            for name, step in steps:
                if name == "WRITE":
                    Path(step["path"]).write_text(step["text"])
                elif name == "SLEEP":
                    await asyncio.sleep(step)
                else:
                    seen["results"].append(await call(client, name, step))

    asyncio.run(session())
    return seen
