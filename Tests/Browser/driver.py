"""Runs `shark view` and drives Chromium on it. A console error, or a request that leaves the server, is a failure."""

import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


class Window:
    def __init__(self, page, address):
        self.page, self.address = page, address

    def settle(self):
        """Waits until the page has asked all that it wants to, and drawn the answers."""
        self.page.evaluate("""async () => {
            const frame = () => new Promise(requestAnimationFrame);
            for (let calm = 0; calm < 3; await frame()) calm = document.body.ariaBusy === 'true' ? 0 : calm + 1;
        }""")

    def go(self, state=""):
        self.page.goto(self.address + state)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def click(self, target, **options):
        (self.page.locator(target).first if isinstance(target, str) else target).click(**options)
        self.settle()

    def tab(self, title):
        self.click(self.page.get_by_role("tab", name=title, exact=True))

    def row(self, name, within=".outline"):
        return self.page.locator(f"{within} .rows .row").filter(has=self.page.get_by_text(name, exact=True)).first

    def cells(self, within, *parts):
        """The text of these parts of each row in sight."""
        return self.page.eval_on_selector_all(
            f"{within} .rows .row",
            "(rows, parts) => rows.map((row) => parts.map((part) => row.querySelector(part)?.textContent ?? ''))",
            parts)

    def drag(self, target, start, end):
        """Between two shares of the plot's width."""
        box = self.page.locator(f"{target} canvas").bounding_box()
        left, right = (box["x"] + 190 + (box["width"] - 190) * share for share in (start, end))
        self.page.mouse.move(left, box["y"] + 30)
        self.page.mouse.down()
        self.page.mouse.move(right, box["y"] + 30, steps=3)
        self.page.mouse.up()
        self.settle()

    def command(self):
        self.click(self.page.get_by_role("button", name="Copy as command"))
        self.page.locator(".toast").wait_for()
        return self.page.locator(".toast code").text_content()


@contextmanager
def browsing(**options):
    """A window with no address yet."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        window = Window(browser.new_page(viewport={"width": 1440, "height": 860}, **options), "")
        window.page.set_default_timeout(20_000)
        faults = []
        window.page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        window.page.on("pageerror", lambda error: faults.append(str(error)))
        window.page.on("dialog", lambda dialog: faults.append("a script ran: " + dialog.message))
        window.page.on("request", lambda sent: sent.url.startswith(window.address) or faults.append(sent.url))
        try:
            yield window
        finally:
            browser.close()
            assert not faults, faults


@contextmanager
def serving(window, *arguments, shark="shark"):
    with subprocess.Popen([shark, "view", "--no-open", *arguments], stdout=subprocess.PIPE, text=True) as server:
        try:
            window.address = server.stdout.readline().strip()
            window.go()
            yield server
        finally:
            server.terminate()


@contextmanager
def viewing(*arguments, **options):
    with browsing(**options) as window, serving(window, *arguments):
        yield window
