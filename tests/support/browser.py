"""Drives headless Chromium through the DevTools protocol, over a pair of pipes."""
import fcntl
import json
import os
import subprocess
import tempfile


class Browser:
    def __init__(self, program):
        self.profile = tempfile.TemporaryDirectory()
        (their_input, self.commands), (self.replies, their_output) = os.pipe(), os.pipe()

        def place_pipes():
            for place, spare in zip((3, 4), [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (their_input, their_output)]):
                os.dup2(spare, place)

        flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={self.profile.name}", "--window-size=1280,900",
                 "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync"] + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen([program, *flags], preexec_fn=place_pipes, close_fds=False, stderr=subprocess.DEVNULL,
                                        env={**os.environ, "HOME": self.profile.name})
        os.close(their_input), os.close(their_output)
        self.unread, self.events, self.count, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self.commands)
        self.process.wait()
        os.close(self.replies)
        subprocess.run(["rm", "-rf", self.profile.name])  # Its helpers may still be writing there.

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

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def each(self, selector, expression):
        """The expression's value for each element `e` that the selector finds."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def click(self, selector, text=""):
        """Presses the mouse on the first such element that has this text."""
        box = self.evaluate(f"""(e => (e.scrollIntoView({{block: "center"}}), e.getBoundingClientRect().toJSON()))(
            [...document.querySelectorAll({json.dumps(selector)})].find(e => e.textContent.includes({json.dumps(text)})))""")
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)
