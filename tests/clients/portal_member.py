"""A board member's day in the portal, with the owner in a second browser."""

import re

from playwright.sync_api import expect
from portal import URL, button, chromium, circlet, go, look, message, open_link, say, shows, sign_in, watched


def text_file(name, words=b"x"):
    return {"name": name, "mimeType": "text/plain", "buffer": words}


def streaming(member):
    say(member, "Who is on duty this weekend?", "The launch")
    member.get_by_text("Why", exact=True).click()
    shows(member, "Allowed: read docs/rota.md")
    say(member, "Tell an endless story", "Once upon a time")
    say(member, "And one more thing", "And one more thing")
    expect(member.locator("#streamed")).to_contain_text("Once upon a time")
    button(member, "Stop").click()
    shows(member, "This turn was stopped.")
    expect(member.locator("#working")).to_be_hidden()
    expect(member.get_by_text("And one more thing")).to_have_count(1)


def attaching(member):
    held = []
    member.route("**/chat/upload?name=note.txt", lambda route: held.append(route))
    message(member).fill("Read this")
    member.locator("#picker").set_input_files(text_file("note.txt", b"uploaded words"))
    expect(member.get_by_role("progressbar", name="note.txt")).to_be_visible()
    member.locator("#picker").set_input_files([text_file(f"{number}.txt") for number in range(10)])
    expect(member.get_by_role("alert")).to_have_text("9.txt: A message takes 10 files. Send the rest with the next one.")
    expect(member.get_by_role("progressbar")).to_have_count(1)
    look(member, "attaching")
    for number in range(9):
        button(member, f"Remove: {number}.txt").click()
    expect(message(member)).to_have_value("Read this")
    button(member, "Send").click()
    held[0].continue_()
    shows(member, "The tool says: uploaded words")

    go(member, "Files")
    expect(button(member, "Delete")).to_have_count(1)
    look(member, "files")
    button(member, "Delete").click()
    expect(member.get_by_role("link", name="note.txt")).to_have_count(0)


def many_tabs(member):
    tabs = [watched(member.context.new_page()) for _ in range(7)]
    for tab in tabs:
        tab.goto(URL)
    say(tabs[3], "Remember the ferry", "Remember the ferry")
    shows(tabs[0], "Remember the ferry")
    for tab in reversed(tabs):
        tab.close()


def reminders(member):
    go(member, "Me")
    member.get_by_label("Time zone").fill("Atlantis")
    member.get_by_label("Name").fill("Sam")
    button(member, "Save").click()
    expect(member.get_by_role("alert")).to_contain_text("is not a time zone")
    expect(member.get_by_label("Name")).to_have_value("Sam")
    button(member, "Use this device’s zone").click()
    button(member, "Save").click()
    expect(member.locator("header")).to_contain_text("Sam")
    shows(member, "Prefers the early ferry")
    look(member, "me")

    for text in ("first", "second"):
        circlet("task", "add", text, "--remind", "--cron", "0 9 1 3 *", "--as", "portal:secretary")
    go(member, "Tasks")
    expect(member.locator("main")).to_contain_text(re.compile(r"1 Mar \d{4}, 09:00 JST"))
    look(member, "tasks")
    button(member, "Cancel").first.dblclick(delay=100)
    expect(button(member, "Cancel")).to_have_count(1)
    circlet("task", "add", "buy 2*3*4 ropes", "--remind", "--at", "1s", "--as", "portal:secretary")
    expect(member).to_have_title("(1) Tasks · Circlet")
    expect(button(member, "Cancel")).to_have_count(1)
    member.get_by_role("link", name="Reminder: buy 2*3*4 ropes").click()
    expect(member).to_have_title("Chat · Circlet")
    expect(member.locator(".reminder")).to_contain_text("buy 2*3*4 ropes")


def together(member, owner):
    say(member, "Tell the owner about Friday", "Will be read by")
    button(member, "Allow once").click()
    shows(owner, "Is the hall free on Friday")
    owner.get_by_label("Your reply").fill("It is")
    say(member, "Ask everyone for a day", "Which day suits?")
    button(member, "Allow once").click()
    owner.get_by_role("button", name="Sunday").click()
    expect(owner.get_by_role("button", name="Sunday")).to_have_attribute("aria-pressed", "true")
    # It has outlasted the page's refreshes.
    expect(owner.get_by_label("Your reply")).to_have_value("It is")
    button(owner, "Reply").click()
    expect(member.locator(".broadcast")).to_contain_text("It is")
    say(owner, "Write the minutes", "Changed docs/minutes.md")
    look(owner, "chat")
    button(owner, "Undo").click()
    shows(owner, "Undone")

    go(member, "Lists")
    member.get_by_label("A new list’s name").fill("Shopping")
    member.get_by_label("Who sees it").select_option("insiders")
    button(member, "Create").click()
    shows(member, "This list is empty")
    go(owner, "Lists")
    look(owner, "lists")
    owner.get_by_role("link", name="Shopping").click()
    for entry in ("rope", "varnish"):
        member.get_by_label("A new entry").fill(entry)
        member.keyboard.press("Enter")
        expect(member.get_by_label("A new entry")).to_be_empty()
    owner.get_by_role("button", name="rope").click()
    expect(member.get_by_role("button", name="rope")).to_have_attribute("aria-pressed", "true")
    look(member, "list")


def notices_and_memory(member):
    go(member, "Notices")
    member.get_by_label("Write a notice").fill("The **spring meeting** is on 23 April, in the boathouse.")
    button(member, "Announce").dblclick(delay=100)
    expect(member.locator("article strong")).to_have_text(["spring meeting"])
    look(member, "notices")
    member.goto(f"{URL}/memory?q=duty")
    look(member, "memory")
    button(member, "Forget").first.click()
    shows(member, "Forgotten.")


def without_scripts(browser):
    page = sign_in(browser, "secretary", java_script_enabled=False)
    message(page).fill("Sent from a plain form")
    button(page, "Send").click()
    expect(page.locator(".said").last).to_have_text("Sent from a plain form")


with chromium() as browser:
    look(open_link(browser, "secretary"), "sign-in")
    member, owner = sign_in(browser, "secretary", timezone_id="Asia/Tokyo"), sign_in(browser, "owner")
    streaming(member)
    attaching(member)
    many_tabs(member)
    reminders(member)
    together(member, owner)
    notices_and_memory(member)
    without_scripts(browser)
