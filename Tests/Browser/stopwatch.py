"""Times the page for `make bench`, and prints JSON: seconds, and the server's peak memory.

Usage: stopwatch.py SHARK FILE
"""

import json
import sys
import time

from driver import browsing, serving

# From a key until the page has drawn the last answer that it asked for.
TIMED_KEY = """async (key) => {
    const frame = () => new Promise(requestAnimationFrame);
    const start = performance.now();
    document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
    let end = start;
    for (let calm = 0; calm < 3; calm = document.body.ariaBusy === 'true' ? 0 : calm + 1) {
        await frame();
        if (calm === 0) end = performance.now();
    }
    return (end - start) / 1000;
}"""

with browsing() as window:
    # The browser is running, and the server is not.
    start = time.monotonic()
    with serving(window, sys.argv[2], shark=sys.argv[1]) as server:
        times = {"First view": time.monotonic() - start}
        times["Mining step"] = window.page.evaluate(TIMED_KEY, "s")
        times["Zoom"] = window.page.evaluate(TIMED_KEY, "+")
        assert "charge-system" in window.page.url and "zoom=" in window.page.url
        assert window.page.locator(".notice:visible").count() == 0
        with open(f"/proc/{server.pid}/status") as status:
            peak = next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM:"))
print(json.dumps({"seconds": times, "peak": peak}))
