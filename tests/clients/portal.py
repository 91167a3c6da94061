"""What the portal's browser tests share.

With SCREENSHOTS set to a folder, `look` also saves each page there, in both sizes and both colour schemes.
"""

import contextlib
import os
import re
import shutil
import subprocess

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

URL, SCREENSHOTS = os.environ["URL"], os.environ.get("SCREENSHOTS")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
DESKTOP, PHONE = {"width": 1200, "height": 760}, {"width": 390, "height": 780}
# A link within a sentence is as high as its line.
SMALL_TARGETS = """() => [...document.querySelectorAll("button, .button, select, summary, nav a, .rows a, input")]
    .filter((target) => target.checkVisibility() && !target.matches(".unseen, [type=checkbox]"))
    .filter((target) => target.getBoundingClientRect().height < 43.5).map((target) => target.outerHTML)"""
faults = []
expect.set_options(timeout=20_000)


def circlet(*arguments):
    return subprocess.run([os.environ["CIRCLET"], *arguments], check=True, capture_output=True, text=True).stdout


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    assert not faults, "\n".join(map(str, faults))


def watched(page):
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.set_default_timeout(20_000)
    page.on("dialog", lambda question: question.accept())
    return page


def open_link(browser, name, **options):
    page = watched(browser.new_context(viewport=DESKTOP, **options).new_page())
    page.goto(circlet("portal", "link", f"portal:{name}").strip())
    return page


def sign_in(browser, name, **options):
    page = open_link(browser, name, **options)
    button(page, "Sign in").dblclick()
    expect(message(page)).to_be_focused()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def message(page):
    return page.get_by_label("Message", exact=True)


def go(page, name):
    # A link may end in a count of what waits there.
    page.get_by_role("navigation").get_by_role("link", name=re.compile(rf"^{name}(\s|\d|$)")).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    page.wait_for_load_state()


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)


def say(page, text, expected):
    message(page).fill(text)
    page.keyboard.press("Enter")
    shows(page, expected)
    expect(message(page)).to_be_empty()


def look(page, name):
    """Holds a page to the screen's width, a thumb's size and axe-core's rules."""
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            faults.append(f"{name} is wider than {size['width']}")
        if size == PHONE:
            faults.extend(f"{name}: too small: {target}" for target in page.evaluate(SMALL_TARGETS))
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            if SCREENSHOTS:
                page.evaluate("scrollTo(0, 0)")
                page.screenshot(path=f"{SCREENSHOTS}/{name}-{size['width']}-{scheme}.png", full_page=True)
            # A scheme changes only the colours, and a size only the layout.
            if (size == PHONE) == (scheme == "dark"):
                for rule in Axe().run(page).response["violations"]:
                    if rule["impact"] in ("serious", "critical"):
                        faults.append(f"{name}, {scheme}: {rule['id']}: {rule['nodes'][0]['html']}")
