"""Drives a running circlet with the official `openai` and `mcp` packages, as an agent in the insiders circle."""

import asyncio
import os

import openai
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

URL, TOKEN = os.environ["URL"], os.environ["CIRCLET_TOKEN"]


def check_gateway():
    client = openai.OpenAI(base_url=f"{URL}/v1", api_key=TOKEN)
    request = {"model": client.models.list().data[0].id, "messages": [{"role": "user", "content": "hello"}]}
    assert client.chat.completions.create(**request).choices[0].message.content == "noted"
    chunks = list(client.chat.completions.create(**request, stream=True, stream_options={"include_usage": True}))
    assert "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices) == "noted"
    assert chunks[-1].usage.total_tokens > 0
    try:
        client.with_options(api_key="wrong").models.list()
    except openai.AuthenticationError:
        return
    raise AssertionError("a wrong key was taken")


async def check_mcp(transport, mode):
    async with Client(transport, mode=mode) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"chat", "read"} <= names and "bash" not in names, names
        assert (await client.call_tool("chat", {"message": "hello"})).content[0].text == "noted"
        assert (await client.call_tool("read", {"path": "docs/a.md"})).content[0].text == "shared"
        assert (await client.call_tool("read", {"path": "diary.md"})).is_error


async def check_both_eras():
    bridge = StdioServerParameters(command=os.environ["CIRCLET"], args=["mcp"], env=dict(os.environ))
    for mode in ("legacy", "2026-07-28", "auto"):
        async with create_mcp_http_client(headers={"Authorization": f"Bearer {TOKEN}"}) as http:
            await check_mcp(streamable_http_client(f"{URL}/mcp", http_client=http), mode)
        await check_mcp(stdio_client(bridge), mode)


check_gateway()
asyncio.run(check_both_eras())
