"""Real Chromium, driven by Playwright, that notes whatever a page should not do."""

import contextlib
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from support.peers import PEERS

AXE = PEERS / "js" / "node_modules" / "axe-core" / "axe.min.js"
WIDE, NARROW = {"width": 1280, "height": 860}, {"width": 375, "height": 740}

_OFF_THE_NETWORK = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--no-first-run", "--disable-gpu", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_VIOLATIONS = """async () => (await axe.run({resultTypes: ["violations"]})).violations.flatMap(
    (each) => each.nodes.map((node) => `${each.impact} ${each.id}: ${node.html.slice(0, 200)}`))"""


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFF_THE_NETWORK)
        with contextlib.closing(browser):
            yield browser


class Tab:
    """One person's window on a catalog. `faults` has script errors, console messages and refusals by the CSP."""

    def __init__(self, browser, url, **options):
        self.context = browser.new_context(base_url=url, **{"viewport": WIDE} | options)
        self.page = self.context.new_page()
        self.faults, self.origins = [], set()
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._note)
        self.page.on("request", lambda request: self.origins.add("://".join(urlsplit(request.url)[:2])))

    def _note(self, message):
        # Chromium remarks on the status of a page itself, such as that of a form that comes back with a mistake.
        is_own_status = "responded with a status of 4" in message.text and "/static/" not in message.location["url"]
        if message.type in ("error", "warning") and not is_own_status:
            self.faults.append(message.text)

    def sign_in(self, token):
        self.page.goto("/sign-in")
        self.page.get_by_label("Token").fill(token)
        self.press("Sign in with the token")
        return self

    def press(self, button):
        """Send a form, and wait for the page that answers it."""
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=button, exact=True).click()

    def follow(self, link):
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=link).first.click()

    def unfold(self):
        self.page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")

    def scrolls_sideways(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")

    def violations(self):
        """All that axe-core finds, however slight."""
        if not AXE.is_file():
            pytest.skip("axe-core is not installed; `make test` installs it")
        # The debugger's evaluation is not under the page's CSP, which thus stays on.
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text(encoding="utf-8"))
        return self.page.evaluate(_VIOLATIONS)
