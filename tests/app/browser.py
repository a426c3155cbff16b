"""The console in real Chromium, with the steps that a user takes."""

import json
import shutil
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "The browser tests need Chromium on PATH. On Debian: apt-get install chromium."
    expect.set_options(timeout=60_000)  # only there to end a run that has gone wrong
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


class Console:
    """It notes every error in the browser's log, and every request to another host."""

    def __init__(self, page, url, refusals):
        self.page, self.url, self.faults = page, url, []
        self.refusals = refusals  # Chromium itself logs each 4xx reply, so a test names those it expects
        page.on("console", self._on_message)
        page.on("pageerror", self.faults.append)
        page.on("request", lambda sent: sent.url.startswith(f"{url}/") or self.faults.append(sent.url))
        self.answers = page.get_by_role("list", name="Answers").locator("> li")

    def _on_message(self, message):
        expected = any(f"responded with a status of {status}" in message.text for status in self.refusals)
        if message.type in ("error", "warning") and not expected:
            self.faults.append(message.text)

    def open(self, fragment=""):
        self.page.goto(f"{self.url}/#{fragment}")
        self.settle()

    def open_request(self, query, **options):
        self.open(urlencode({"request": json.dumps({"query": query, **options})}))

    def settle(self):
        expect(self.page.locator("main > :not(noscript)")).to_have_count(1)
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def request(self):
        """The one in the address."""
        return json.loads(parse_qs(urlsplit(self.page.evaluate("location.href")).fragment)["request"][0])

    def listed(self):
        """The answers' ids."""
        self.settle()
        return self.answers.locator(".row a").evaluate_all("links => links.map(link => link.title)")

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()
        self.settle()

    def pick(self, field, text, choice):
        self.page.get_by_role("combobox", name=field).fill(text)
        self.page.get_by_role("listbox", name=field).get_by_role("option", name=choice).first.click()
        self.settle()

    def enter_key(self, key):
        self.press("API key")
        self.page.get_by_label("Key", exact=True).fill(key)
        self.press("Use this key")

    def copy(self, format):
        self.press("Share")
        self.press(format, "radio")
        self.press("Copy")
        expect(self.page.get_by_text("Copied.")).to_be_visible()
        self.press("Close")
        return self.page.evaluate("navigator.clipboard.readText()")
