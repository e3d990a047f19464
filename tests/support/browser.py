"""Drives headless Chromium, through the DevTools protocol over pipes, and Firefox, through Marionette on loopback.

Neither can resolve a host name.
"""
import fcntl
import json
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

# Each key's code for WebDriver, and for Windows, which DevTools wants.
KEYS = {"Tab": ("\ue004", 9), "Enter": ("\ue006", 13), "Escape": ("\ue00c", 27), "ArrowUp": ("\ue013", 38),
        "ArrowRight": ("\ue014", 39), "ArrowDown": ("\ue015", 40)}


class Browser:
    """A subclass has navigate, evaluate, click_at, press, type and stop."""

    def __init__(self):
        self.profile = Path(tempfile.mkdtemp())
        self.environment = {**os.environ, "HOME": str(self.profile)}

    def close(self):
        self.stop()
        self.process.wait()
        subprocess.run(["rm", "-rf", self.profile])  # Its helpers may still be writing there.

    def open(self, address):
        """Loads it anew, even if only its fragment differs from that of the page which is open."""
        self.navigate("about:blank")
        self.navigate(address)
        self.evaluate("void addEventListener('error', e => document.body.dataset.error = e.message)")

    def each(self, selector, expression):
        """The expression's value for each element `e` that the selector finds."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def click(self, selector, text=None):
        """Presses the mouse on the first such element that has this text."""
        box = self.evaluate(f"""(e => (e.scrollIntoView({{block: "center"}}), e.getBoundingClientRect().toJSON()))(
            [...document.querySelectorAll({json.dumps(selector)})].find(e => e.textContent === ({json.dumps(text)} ?? e.textContent)))""")
        self.click_at(round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2))

    def back(self):
        self.evaluate("new Promise(done => { addEventListener('popstate', () => setTimeout(done)); history.back(); })")


class Chromium(Browser):
    def __init__(self):
        super().__init__()
        (their_input, self.commands), (self.replies, their_output) = os.pipe(), os.pipe()

        def place_pipes():
            for place, spare in zip((3, 4), [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (their_input, their_output)]):
                os.dup2(spare, place)

        flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={self.profile}", "--window-size=1280,900",
                 "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-component-update", "--disable-sync"]
        self.process = subprocess.Popen(["chromium", *flags, *["--no-sandbox"] * (os.geteuid() == 0)], preexec_fn=place_pipes,
                                        close_fds=False, stderr=subprocess.DEVNULL, env=self.environment)
        os.close(their_input), os.close(their_output)
        self.unread, self.events, self.count, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")

    def stop(self):
        os.close(self.commands)
        os.close(self.replies)

    def receive(self):
        while b"\0" not in self.unread:
            if not (more := os.read(self.replies, 1 << 20)):
                raise EOFError("the browser has gone")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.count += 1
        os.write(self.commands, json.dumps({"id": self.count, "method": method, "params": parameters, **self.session}).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.count:
            pass
        assert "result" in reply and "exceptionDetails" not in reply["result"], reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def navigate(self, address):
        self.events.clear()
        self.call("Page.navigate", url=address)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)["result"].get("value")

    def click_at(self, x, y):
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, x=x, y=y)

    def press(self, key):
        for kind in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEYS[key][1], text="\r" * (key == "Enter"))

    def type(self, text):
        for character in text:
            self.call("Input.insertText", text=character)


class Firefox(Browser):
    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.connectivity-service.enabled": False,
                   "network.captive-portal-service.enabled": False, "dom.ipc.processPrelaunch.enabled": False,
                   "fission.autostart": False, "browser.newtabpage.enabled": False, "browser.startup.page": 0}

    def __init__(self):
        super().__init__()
        (self.profile / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                                      for name, value in self.PREFERENCES.items()))
        self.process = subprocess.Popen(["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", self.profile],
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=self.environment)
        port = self.profile / "MarionetteActivePort"
        while not (port.exists() and port.read_text()):
            assert self.process.poll() is None, "the browser has gone"
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()
        self.call("NewSession")

    def stop(self):
        self.stream.close()
        self.process.terminate()

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        text = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(text), text))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def navigate(self, address):
        self.call("Navigate", url=address)

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def click_at(self, x, y):
        steps = [{"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])
        self.call("ReleaseActions")  # Else two clicks at one place would be a double click.

    def press(self, key):
        self.type(KEYS[key][0])

    def type(self, text):
        steps = [{"type": kind, "value": character} for character in text for kind in ("keyDown", "keyUp")]
        self.call("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": steps}])
