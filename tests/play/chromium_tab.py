"""One tab of headless Chromium, driven over a pipe with the DevTools protocol."""

import json
import os
import select
import subprocess

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
PATIENCE = 120


class Tab:
    def __init__(self, chromium, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium listens on descriptor 3 and answers on 4.
        wiring = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self._process = subprocess.Popen(
            ["sh", "-c", wiring, "sh", chromium, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._unread, self._session, self._calls, self._events = b"", {}, 0, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            chunk = self._process.stdout.read(1 << 16)
            assert chunk, "Chromium has stopped"
            self._unread += chunk
        text, self._unread = self._unread.split(b"\0", 1)
        self._events.append(json.loads(text))
        return self._events[-1]

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def events(self, method):
        """Those of one kind since the page was opened."""
        return [event["params"] for event in self._events if event.get("method") == method]

    def open(self, page, width=1280, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self._events.clear()
        self.call("Page.navigate", url=page if isinstance(page, str) else page.as_uri())
        while not self.events("Page.loadEventFired"):
            self._receive()

    def value(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, field="textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => e.{field})")

    def press(self, *keys):
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def wait_for(self, script):
        """Until the script gives something true, which is returned."""
        return self.value(f"""new Promise((found, failed) => {{
            const until = Date.now() + {PATIENCE * 500};
            const look = () => ((value) => value ? found(value) : Date.now() > until
                ? failed(new Error("waited in vain")) : setTimeout(look, 5))({script});
            look();
        }})""")

    def click(self, selector, times=1, touch=False):
        """At a point of the first such element that nothing covers."""
        point = self.value(f"""(() => {{
            const node = document.querySelector({selector!r});
            node.scrollIntoView({{block: "center"}});
            const box = node.getBoundingClientRect(), y = box.y + box.height / 2;
            return [0.5, 0.15].map((share) => ({{x: box.x + box.width * share, y}}))
                .find(({{x, y}}) => node.contains(document.elementFromPoint(x, y)));
        }})()""")
        assert point, f"{selector} is covered"
        if touch:
            self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[point])
            self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        for count in range(0 if touch else times):
            for kind in ("mousePressed", "mouseReleased"):
                how = {"type": kind, "button": "left", "clickCount": count + 1}
                self.call("Input.dispatchMouseEvent", **point, **how)

    def close(self):
        with self._process:
            self._process.stdin.close()  # Chromium leaves when its pipe closes
            try:
                self._process.wait(PATIENCE)
            finally:
                self._process.kill()
