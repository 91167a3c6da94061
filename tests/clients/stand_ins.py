"""Has Slack's own client, and discord.py, talk to the stand-in that the environment names."""

import asyncio
import io
import os
import queue

API, CHANNEL = os.environ["API"], os.environ["CHANNEL"]


def slack():
    from slack_sdk import WebClient
    from slack_sdk.errors import SlackApiError
    from slack_sdk.socket_mode import SocketModeClient
    from slack_sdk.socket_mode.response import SocketModeResponse

    web = WebClient(os.environ["TOKEN"], base_url=f"{API}/")
    assert web.auth_test()["user_id"] == "UBOT"
    assert len([user for page in web.users_list(limit=2) for user in page["members"]]) == 5
    assert web.conversations_info(channel=CHANNEL)["channel"]["is_private"]
    assert "U11" in web.conversations_members(channel=CHANNEL)["members"]
    try:
        web.chat_postMessage(channel="C404", text="lost")
        raise AssertionError("an unknown channel takes a message")
    except SlackApiError as error:
        assert error.response["error"] == "channel_not_found"

    requests = queue.Queue()
    socket = SocketModeClient(os.environ["APP_TOKEN"], web_client=web)
    socket.proxy = None
    socket.socket_mode_request_listeners.append(lambda _, request: requests.put(request))
    socket.connect()
    sent = web.chat_postMessage(channel=CHANNEL, text="ready")
    request = requests.get(timeout=60)
    socket.send_socket_mode_response(SocketModeResponse(request.envelope_id))
    web.chat_update(channel=CHANNEL, ts=sent["ts"], text=f"heard {request.payload['event']['text']}")
    web.files_upload_v2(channel=CHANNEL, content="a file", filename="a.txt")
    assert len(web.conversations_history(channel=CHANNEL)["messages"]) == 3
    socket.close()


async def discord():
    import discord
    import yarl

    discord.http.Route.BASE = API
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(os.environ["GATEWAY"])
    intents = discord.Intents(guilds=True, members=True, messages=True, message_content=True)
    client = discord.Client(intents=intents, chunk_guilds_at_startup=False, guild_ready_timeout=0.2)
    await client.login(os.environ["TOKEN"])
    connection = asyncio.create_task(client.connect(reconnect=False))
    await asyncio.wait_for(client.wait_until_ready(), 60)
    channel = client.get_channel(int(CHANNEL))
    members = [member async for member in channel.guild.fetch_members()]
    assert {member.id for member in members if channel.permissions_for(member).view_channel} == {11, 21, 900}
    try:
        await channel.send("x" * 2001)
        raise AssertionError("a message may be too long")
    except discord.HTTPException as error:
        assert error.code == 50035

    heard = asyncio.create_task(client.wait_for("message", timeout=60))
    sent = await channel.send("ready")
    await sent.edit(content=f"heard {(await heard).content}")
    await channel.send(file=discord.File(io.BytesIO(b"a file"), "a.txt"))
    assert len([message async for message in channel.history()]) == 3
    await client.close()
    await connection


if os.environ["SERVICE"] == "slack":
    slack()
else:
    asyncio.run(discord())
