"""Real VS Code for tests: code-server on the loopback address, driven through Chromium."""

import json
import os
import re
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import psutil
from playwright.sync_api import TimeoutError as TimedOut
from playwright.sync_api import expect

PATIENCE_S = 240
RETRY_S = 10

QUIET = {
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},  # The list opens on a timer.
    "editor.wordBasedSuggestions": "currentDocument",
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "always",
    "telemetry.telemetryLevel": "off",
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


def until(condition, instead=lambda: None):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"The condition never held. Instead: {instead()}"
        time.sleep(0.05)
    return value


def code_server(home, extensions):
    return [
        *("code-server", "--config", home / "config.yaml"),
        *("--user-data-dir", home, "--extensions-dir", extensions),
    ]


def write_json(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))


@contextmanager
def launch(browser, home, extensions, folder, *, settings, trusted=True, environment=()):
    """A window on `folder`. `home` holds everything that VS Code and the server write."""
    write_json(home / "User/settings.json", QUIET | settings)
    folder.mkdir(exist_ok=True)
    log = home / "code-server.log"
    variables = {
        "EXTENSIONS_GALLERY": "{}",
        "VSCODE_CLI": "1",  # Keeps PATH as it is here, and not as a login shell has it.
        **{f"XDG_{name}_HOME": str(home / name.lower()) for name in ("CONFIG", "DATA", "STATE")},
    }
    flags = ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-proxy"]
    flags += ["--disable-telemetry", "--disable-update-check"]
    with log.open("w") as output:
        process = psutil.Popen(
            [*code_server(home, extensions), *flags],
            env=os.environ | variables | dict(environment),
            stdout=output,
            stderr=output,
        )
    try:
        url = until(lambda: re.search(r"http://127\.0\.0\.1:\d+/", log.read_text()))[0]
        with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
            context.set_default_timeout(1000 * PATIENCE_S)
            expect.set_options(timeout=1000 * PATIENCE_S)
            page = context.new_page()
            page.goto(f"{url}?{urlencode({'folder': folder})}")
            window = Window(page, folder, home)
            window.click("Yes, I trust the authors" if trusted else "No, I don't trust the authors")
            yield window
    finally:
        for it in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                it.kill()
        process.wait()


class Window:
    def __init__(self, page, folder: Path, home: Path):
        self.page, self.folder, self.home = page, folder, home
        self.press, self.type = page.keyboard.press, page.keyboard.type
        self.status = page.locator('[id="treecoder.treecoder.status"]')
        self.notifications = page.locator(".notifications-toasts")
        self._editor = page.locator(".monaco-editor.focused")

    def click(self, button):
        self.page.get_by_role("button", name=button).first.click()

    def pick(self, query, entry):
        """A closing dialog swallows the key, and whatever takes the focus closes the list."""
        row = self.page.locator(".quick-input-list .monaco-list-row", has_text=entry).first

        def is_listed():
            self.press("Control+p")
            with suppress(TimedOut):
                self.page.locator(".quick-input-box input").fill(query, timeout=1000 * RETRY_S)
                row.hover(timeout=1000 * RETRY_S)
                return True
            return False

        until(is_listed, lambda: f"{entry} is not in the list")
        row.click()

    def command(self, title):
        self.pick(f">{title}", title)

    def open(self, name, text):
        """The cursor goes to the `‸`."""
        self.file = self.folder / name
        self.file.write_bytes(text.replace("‸", "").encode())
        *above, line = text.partition("‸")[0].split("\n")
        self.pick(f"{self.file}:{len(above) + 1}:{len(line) + 1}", name)
        expect(self._editor).to_have_attribute("data-uri", re.compile(f"{re.escape(name)}$"))

    def ghost_text(self):
        """Its lines, run together."""
        parts = self._editor.locator("span[class*=ghost-text]")
        return "".join(parts.all_text_contents()).replace("\xa0", " ")

    def expect_ghost_text(self, text):
        until(lambda: self.ghost_text() == text, lambda: (self.ghost_text(), self.status_text()))

    def shown(self):
        """The lines on the screen."""
        return self._editor.locator(".view-lines").first

    def saved(self, file=None):
        expect(self.page.locator(".tab.active.dirty")).to_be_visible()
        self.press("Control+s")
        expect(self.page.locator(".tab.active.dirty")).to_be_hidden()
        return (file or self.file).read_bytes().decode()

    def status_text(self):
        """The item's text and its tooltip."""
        return self.status.get_attribute("aria-label")

    def expect_status(self, pattern):
        until(lambda: re.search(pattern, self.status_text(), re.DOTALL), self.status_text)

    def configure(self, settings, *, status):
        """Until the status shows it: a write is lost if VS Code does not watch the file yet."""

        def has_arrived():
            write_json(self.folder / ".vscode/settings.json", settings)
            deadline = time.monotonic() + RETRY_S
            while time.monotonic() < deadline:
                if re.search(status, self.status_text(), re.DOTALL):
                    return True
                time.sleep(0.05)
            return False

        until(has_arrived, self.status_text)
