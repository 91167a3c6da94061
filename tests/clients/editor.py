"""Uses `circlet acp` as an editor would, through the official client. KEYS names the model's plans."""

import asyncio
import json
import logging
import os
import sys
from pathlib import Path

import acp
from acp import schema

KEYS, PROJECT = json.loads(os.environ["KEYS"]), Path(os.environ["PROJECT"])
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"


class Complaints(logging.Handler):
    """The client only logs a notification that does not fit its schema."""

    heard = []

    def emit(self, record):
        self.heard.append(record)


class Editor:
    def __init__(self):
        self.updates, self.questions, self.choice = [], [], "allow_once"

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        if self.text().strip() == "The first half,":
            (PROJECT / "first-half-seen").touch()

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append(tool_call)
        assert {"allow_once", "reject_once"} <= {option.kind for option in options}
        if self.choice is None:
            await asyncio.Event().wait()
        chosen = next(option.option_id for option in options if option.kind == self.choice)
        return acp.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen))

    def of_kind(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of_kind(kind))

    def ended_calls(self):
        return [update for update in self.of_kind("tool_call_update") if update.status in ("completed", "failed")]


def words(text):
    return schema.TextContentBlock(type="text", text=text)


async def until(holds):
    while not holds():
        await asyncio.sleep(0.02)


def start(editor):
    variables = {"CIRCLET_HOME": os.environ["CIRCLET_HOME"], "HOME": str(PROJECT.parent / "user")}
    return acp.spawn_agent_process(editor, os.environ["CIRCLET"], "acp", env=variables, transport_kwargs={"stderr": None})


async def first_sitting(editor, agent):
    assert (await agent.initialize(protocol_version=1)).agent_capabilities.load_session
    script = str(Path(__file__).with_name("server.py"))
    server = schema.McpServerStdio(name="harbour office", command=sys.executable, args=[script, "0", "stdio"], env=[])
    opened = await agent.new_session(cwd=str(PROJECT), mcp_servers=[server])
    session = opened.session_id
    assert opened.modes.current_mode_id == "ask"

    async def prompt(plan, choice="allow_once"):
        editor.updates, editor.questions, editor.choice = [], [], choice
        return (await agent.prompt(session_id=session, prompt=[words(f"please do {KEYS[plan]}")])).stop_reason

    assert await prompt("stream") == "end_turn" and editor.text() == "The first half, the second."

    await prompt("edit")
    change = editor.questions[1].content[0]
    assert (change.path, change.old_text, change.new_text) == (str(PROJECT.resolve() / "a.txt"), "oars\n", "sails\n")
    calls = editor.ended_calls()
    assert [call.tool_call_id for call in calls] == [question.tool_call_id for question in editor.questions]
    assert calls[1].content[0].type == "diff" and "sails" in calls[2].content[0].content.text

    await prompt("denied", "reject_once")
    assert [call.status for call in editor.ended_calls()] == ["failed", "failed"] and len(editor.questions) == 1
    assert not (PROJECT / "denied.txt").exists()

    for choice, is_ready in ((None, lambda: editor.questions), ("allow_once", (PROJECT / "begun").exists)):
        editor.questions = []
        turn = asyncio.create_task(prompt("slow", choice))
        await until(is_ready)
        await agent.cancel(session_id=session)
        assert await turn == "cancelled" and editor.ended_calls()[0].status == "failed"

    await agent.set_session_mode(session_id=session, mode_id="auto-edit")
    await prompt("auto")
    assert (PROJECT / "auto.txt").exists() and not editor.questions
    try:
        await agent.set_session_mode(session_id=session, mode_id="yolo")
        raise AssertionError("an editor has switched yolo on")
    except acp.RequestError:
        pass

    await agent.set_session_mode(session_id=session, mode_id="plan")
    for plan, choice, has_run in (("plan", "reject_once", False), ("same plan", "allow_once", True)):
        await prompt(plan, choice)
        assert len(editor.questions) == 1 and "cp one.txt two.txt" in editor.questions[0].content[0].content.text
        assert (PROJECT / "two.txt").exists() == has_run

    await agent.set_session_mode(session_id=session, mode_id="ask")
    await prompt("server")
    assert "Petrel" in editor.ended_calls()[0].content[0].content.text
    return session


async def main():
    logging.getLogger().addHandler(Complaints(logging.ERROR))
    editor = Editor()
    async with start(editor) as (agent, _):
        session = await first_sitting(editor, agent)

    editor = Editor()
    async with start(editor) as (agent, _):
        await agent.initialize(protocol_version=1)
        await agent.load_session(cwd=str(PROJECT), session_id=session, mcp_servers=[])
        assert KEYS["edit"] in editor.text("user_message_chunk") and "The first half, the second." in editor.text()
        link = schema.ResourceContentBlock(type="resource_link", name="a.txt", uri=(PROJECT / "a.txt").as_uri())
        picture = schema.ImageContentBlock(type="image", data=PIXEL, mime_type="image/png")
        await agent.prompt(session_id=session, prompt=[words("compare this with"), link, picture])
    assert not Complaints.heard, Complaints.heard


asyncio.run(asyncio.wait_for(main(), 300))
