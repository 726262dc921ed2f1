"""Drives headless Chromium through its DevTools pipe, with real mouse and key events."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

PATIENCE_S = 60
SHIFT = 8
KEY_CODES = {"Enter": 13, "Tab": 9, "ArrowLeft": 37, "ArrowRight": 39, "Home": 36}
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # CI containers run as root, and the only page is our own.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def find_chromium() -> str | None:
    names = ["chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


class Browser:
    """One tab. `requests` and `errors` collect what its pages ask for and complain of."""

    def __init__(self, program: str) -> None:
        self.requests: list[str] = []
        self.errors: list[str] = []
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._unread = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()

        def connect_pipes() -> None:
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (commands, replies)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        self._process = subprocess.Popen(
            [program, *FLAGS, f"--user-data-dir={self._profile.name}", "about:blank"],
            preexec_fn=connect_pipes,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(replies)
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ["Runtime", "Network", "Log"]:
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 900)

    def close(self) -> None:
        os.close(self._commands)  # Chromium ends when its pipe does.
        try:
            self._process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
        os.close(self._replies)
        self._profile.cleanup()

    def _next_message(self) -> Any:
        while b"\0" not in self._unread:
            ready = select.select([self._replies], [], [], PATIENCE_S)[0]
            received = os.read(self._replies, 1 << 20) if ready else b""
            if not received:
                raise RuntimeError("Chromium does not answer")
            self._unread += received
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def _note(self, event: str, details: Any) -> None:
        if event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif event == "Runtime.exceptionThrown":
            self.errors.append(str(details["exceptionDetails"]))
        elif event == "Log.entryAdded" and details["entry"]["level"] == "error":
            self.errors.append(details["entry"]["text"])

    def call(self, method: str, **params: Any) -> Any:
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(request).encode() + b"\0")
        while (message := self._next_message()).get("id") != self._calls:
            self._note(message.get("method"), message.get("params"))
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{script}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def settle(self) -> None:
        """Waits until the page shows what its address says, and has painted it."""
        deadline = time.monotonic() + PATIENCE_S
        shown = "document.body?.dataset.shown === `${new URLSearchParams(location.hash.slice(1))}`"
        while not self.evaluate(shown):
            if time.monotonic() > deadline:
                raise RuntimeError(f"the page never appeared: {self.errors}")
            time.sleep(0.01)
        self.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def open(self, url: str) -> None:
        """Loads the page afresh, even if only the part after # differs."""
        self.call("Page.navigate", url="about:blank")
        self.call("Page.navigate", url=url)
        self.settle()

    def resize(self, width: int, height: int) -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def texts(self, selector: str) -> list[str]:
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        texts = self.evaluate(f"{found}.map(element => element.innerText)")
        return [" ".join(text.split()) for text in texts]

    def place_of(self, selector: str, text: str = "", across: float = 0.5) -> tuple[float, float]:
        """Scrolls to the first match that holds `text`, and returns a point inside it."""
        box = self.evaluate(f"""{{
            const element = [...document.querySelectorAll({json.dumps(selector)})]
              .find(match => !match.hidden && match.textContent.includes({json.dumps(text)}));
            element.scrollIntoView({{ block: "nearest" }});
            element.getClientRects()[0].toJSON();
        }}""")
        return box["x"] + box["width"] * across, box["y"] + box["height"] / 2

    def drag(self, start: tuple[float, float], end: tuple[float, float], keys: int = 0) -> None:
        for kind, (x, y) in [("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)]:
            self.call(
                "Input.dispatchMouseEvent",
                type=kind,
                x=x,
                y=y,
                button="left",
                clickCount=1,
                modifiers=keys,
            )
        self.settle()

    def click(self, selector: str, text: str = "", across: float = 0.5, keys: int = 0) -> None:
        place = self.place_of(selector, text, across)
        self.drag(place, place, keys)

    def press(self, *keys: str) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
        self.settle()

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
