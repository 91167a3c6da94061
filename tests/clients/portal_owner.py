"""The owner's pages, with a board member in a second browser."""

import json
import os
from pathlib import Path

from playwright.sync_api import expect
from portal import URL, button, chromium, circlet, go, look, say, shows, sign_in

POLICY = Path(os.environ["CIRCLET_HOME"], "policy.toml")


def deciding(owner, member):
    go(owner, "Approvals")
    shows(owner, "Nothing is waiting")
    say(member, "Publish it on the site, please.", "sites/rota.md")
    say(member, "Back up the rota, please.", "out/rota.md")
    expect(button(owner, "Allow once")).to_have_count(2)
    look(owner, "approvals")
    # A slow double click, whose second half comes once the next card has moved up.
    first = button(owner, "Allow once").first
    first.hover()
    box = first.bounding_box()
    for _ in range(2):
        owner.mouse.click(box["x"] + 10, box["y"] + 10)
        owner.locator("article.request").nth(1).wait_for(state="detached")
    shows(member, "The tool says: [Done")
    assert len(json.loads(circlet("approvals", "list", "--json"))) == 1
    button(owner, "Deny").click()
    shows(owner, "Nothing is waiting")


def people(owner):
    go(owner, "People")
    form = owner.locator("form").filter(has=button(owner, "Invite"))
    form.get_by_label("Name").fill("secretary")
    button(form, "Invite").click()
    expect(owner.get_by_role("alert")).to_contain_text("exists already")
    expect(form.get_by_label("Name")).to_have_value("secretary")
    form.get_by_label("Name").fill("scout")
    form.get_by_label("Who it is").select_option("agent")
    button(form, "Invite").click()
    expect(owner.locator("#issued")).to_contain_text("circlet_")
    look(owner, "people")
    owner.reload()
    expect(owner.locator("#issued")).to_have_count(0)
    assert len(json.loads(circlet("token", "list", "--json"))) == 1

    owner.get_by_role("link", name="portal:secretary").click()
    owner.get_by_label("Ends").fill("2099-03-01T09:00")
    button(owner, "Set").click()
    shows(owner, "until 1 Mar 2099, 09:00 UTC")
    owner.get_by_label("Deputy until").fill("2098-03-01T09:00")
    button(owner, "Save").click()
    shows(owner, "deputy until 1 Mar 2098")
    look(owner, "person")
    for name in ("Groups", "Access"):
        go(owner, name)
        look(owner, name.lower())


def policy(owner):
    go(owner, "Policy")
    owner.get_by_label("Who", exact=True).fill("secretary")
    owner.get_by_label("A tool to try").select_option("bash")
    owner.get_by_label("Its path, command or address").fill("ls docs")
    button(owner, "Show").click()
    expect(owner.locator("#trial")).to_contain_text("asks first")
    look(owner, "policy")

    before = POLICY.read_text()
    owner.get_by_role("link", name="Edit the insiders circle").click()
    owner.locator("#tools").fill("read\nraed")
    button(owner, "See what changes").click()
    expect(owner.get_by_role("alert")).to_contain_text("which is no tool")
    expect(owner.locator("#tools")).to_have_value("read\nraed")
    owner.locator("#tools").fill("read\ngrep")
    button(owner, "See what changes").click()
    expect(owner.locator("#preview")).to_contain_text("it would have changed 1.")
    look(owner, "policy-form")
    button(owner, "Save these changes").click()
    shows(owner, "The policy is in force")
    assert '["read", "grep"]' in POLICY.read_text()

    POLICY.write_text("[circle.board")
    owner.reload()
    shows(owner, "policy.toml has an error")
    look(owner, "policy-broken")
    button(owner, "Restore the last version").click()
    expect(owner.get_by_text("policy.toml has an error")).to_have_count(0)
    assert POLICY.read_text() == before


def activity(owner):
    go(owner, "Activity")
    button(owner, "Verify").click()
    shows(owner, "no entry was changed")
    look(owner, "activity")
    owner.get_by_label("Who", exact=True).fill("tg:41")
    button(owner, "Filter").click()
    expect(owner.locator("#found-turns li")).to_have_count(1)
    owner.locator("#found-turns a").click()
    shows(owner, "refused")
    look(owner, "turn")
    owner.goto(f"{URL}/nothing")
    look(owner, "not-found")


def demoting(owner, member):
    owner.goto(f"{URL}/people")
    row = owner.get_by_role("listitem").filter(has=owner.get_by_label("Circle of portal:secretary"))
    row.get_by_role("combobox").select_option("others")
    button(row, "Set").click()
    expect(row).to_contain_text("others until 1 Mar 2099")
    expect(member.locator("main")).not_to_contain_text("Publish it")
    member.reload()
    expect(member.get_by_role("navigation").get_by_role("link")).to_have_text(["Chat", "Me"])


def in_russian(owner):
    go(owner, "Me")
    owner.get_by_label("Language").select_option("ru")
    button(owner, "Save").click()
    for name, path in (("Люди", "people"), ("Политика", "policy"), ("Журнал", "activity")):
        go(owner, name)
        look(owner, f"{path}-ru")


with chromium() as browser:
    owner, member = sign_in(browser, "owner"), sign_in(browser, "secretary")
    deciding(owner, member)
    people(owner)
    policy(owner)
    activity(owner)
    demoting(owner, member)
    in_russian(owner)
