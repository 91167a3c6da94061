"""Drives the portal in headless Chromium, as a board member and an owner at once.

With SCREENSHOTS set to a folder, it also saves each page there, at desktop and at phone width.
"""

import os
import shutil

from playwright.sync_api import expect, sync_playwright

URL, SCREENSHOTS = os.environ["URL"], os.environ.get("SCREENSHOTS")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
DESKTOP, PHONE = {"width": 1200, "height": 760}, {"width": 390, "height": 780}
faults = []
expect.set_options(timeout=20_000)


def sign_in(browser, link):
    page = browser.new_context(viewport=DESKTOP).new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.goto(link)
    # Autofocus comes with the first frame, which may be after the load.
    expect(page.get_by_role("button", name="Sign in")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    return page


def say(page, text, expected):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text(expected)
    expect(page.get_by_label("Message", exact=True)).to_be_empty()


def look(page, name):
    """Holds a page to the screen's width, in both sizes and both colour schemes."""
    for size, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], f"{name} is too wide"
        if SCREENSHOTS:
            page.screenshot(path=f"{SCREENSHOTS}/{name}-{size['width']}.png", full_page=True)


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    board, owner = sign_in(browser, os.environ["BOARD_LINK"]), sign_in(browser, os.environ["OWNER_LINK"])
    owner.get_by_role("link", name="Approvals").click()
    expect(owner.get_by_text("Nothing is waiting")).to_be_visible()

    say(board, "Who is on duty this weekend?", "The launch")
    board.get_by_text("Why", exact=True).click()
    expect(board.get_by_text("Allowed: read docs/rota.md")).to_be_visible()
    say(board, "Publish it on the site, please.", "Waiting for the owner")
    expect(owner.get_by_text("cp docs/rota.md sites/rota.md")).to_be_visible()
    look(board, "chat")
    look(owner, "approvals")
    owner.get_by_role("button", name="Allow once").click()
    expect(board.get_by_text("The tool says: [Done")).to_be_visible()

    board.locator("#picker").set_input_files({"name": "note.txt", "mimeType": "text/plain", "buffer": b"uploaded words"})
    say(board, "Read this", "The tool says: uploaded words")
    say(board, "Tell an endless story", "Once upon a time")
    board.get_by_role("button", name="Stop").click()
    expect(board.get_by_text("This turn was stopped.")).to_be_visible()

    owner.goto(f"{URL}/notices")
    owner.get_by_label("Announcement").fill("The **spring meeting** is on 23 April, in the boathouse.")
    owner.get_by_role("button", name="Publish").click()
    expect(owner.locator("article strong")).to_have_text("spring meeting")
    for path in ("notices", "files", "tasks", "memory?q=rota", "policy?who=tg:31&q=meeting", "activity/turns/3", "activity", "people"):
        owner.goto(f"{URL}/{path}")
        look(owner, path.split("?")[0].replace("/", "-"))

    row = owner.get_by_role("row").filter(has=owner.get_by_label("Circle of portal:secretary"))
    row.get_by_role("combobox").select_option("others")
    with owner.expect_navigation():
        row.get_by_role("button", name="Set").click()
    board.reload()
    expect(board.get_by_role("navigation").get_by_role("link")).to_have_text(["Chat"])
    expect(board.locator("main")).not_to_contain_text("The launch")
    assert not faults, faults
