"""What a user does in the page, held against the command line. Run one by name, in a folder that has its sessions."""

import http.client
import json
import shlex
import signal
import subprocess
import sys
from urllib.parse import urlsplit

from driver import browsing, serving, viewing

HOSTILE = "<img src=x onerror=alert(1)></script>"


def report(command):
    return json.loads(subprocess.check_output(shlex.split(command) + ["--format", "json"]))


def numbers(window, view):
    """Each row in sight, where weights are counts."""
    rows = window.cells(f".outline.{view}", ".symbol", ".self .amount", ".total .amount")
    return [(name, int(own.replace(",", "") or 0), int(total.replace(",", "") or 0)) for name, own, total in rows]


def agrees(window):
    """The heavy view is what its own command prints. Returns that command."""
    command = window.command()
    shown = numbers(window, "heavy")
    expected = [(row["name"], row["self"], row["total"]) for row in report(command)["rows"]]
    assert shown and shown == expected[:len(shown)], (command, shown, expected)
    return command


def mining():
    with open("a.folded", "w") as file:
        file.write(f"main;a;L`l1;L`l2 1\nmain;a;L`l1;L`l2;cb 2\nmain;b;L`l1 40\nmain;b;b;b 8\nmain;{HOSTILE} 16\n")
        file.writelines(f"main;many;f{number:03} 1\n" for number in range(300))
    subprocess.run("shark import a.folded -o a.shk && shark report a.shk -o a.html", shell=True, check=True)
    with viewing("a.shk") as window:
        assert agrees(window) == "shark report a.shk"
        whole = numbers(window, "heavy")
        assert whole[:2] == [("l1", 40, 43), (HOSTILE, 16, 16)] and len(whole) < 40
        assert window.cells(".stack", ".symbol") == [["main"], ["b"], ["l1"]]
        window.press("ArrowRight")
        assert numbers(window, "heavy")[1] == ("b", 40, 0)
        window.click(window.row("l1"), button="right")
        window.click(window.page.get_by_role("menuitem", name="charge-library"))
        assert agrees(window) == "shark report a.shk --charge-library L"
        assert numbers(window, "heavy")[0] == ("b", 48, 48)
        window.press("R")
        window.page.reload()
        window.settle()
        assert agrees(window).endswith("--charge-library L --flatten-recursion")
        window.press("x")
        assert numbers(window, "heavy")[:20] == whole[:20]
        window.page.go_back()
        window.press("u", "u")
        assert numbers(window, "heavy")[:20] == whole[:20] and agrees(window) == "shark report a.shk"

        window.click(window.row("b"))
        window.press("End")
        assert numbers(window, "heavy")[-1] == ("f299", 1, 1)
        window.click("button.heading.name")
        window.click(window.row("l1"))
        window.press("Home")
        assert [row[0] for row in numbers(window, "heavy")] == sorted(row[0] for row in numbers(window, "heavy"))
        assert agrees(window) == "shark report a.shk --sort name"
        window.tab("Tree")
        window.page.get_by_role("searchbox").fill("CB")
        window.settle()
        assert numbers(window, "tree") == [("main", 0, 367), ("a", 0, 3), ("l1", 0, 3), ("l2", 1, 3), ("cb", 2, 2)]

        window.press("Escape")
        window.go("#tab=flame")
        window.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter", "f")
        assert window.command() == "shark report a.shk -o flame.svg --focus b"
        window.press("u", "i", "ArrowDown", "ArrowRight", "o")
        assert window.command().endswith(f"--only '{HOSTILE}'") and window.page.locator("img").count() == 0
        window.go("#focus=nothing")
        assert "no function in the session matches" in window.page.locator("main > .notice").text_content()
        window.press("u")
        assert numbers(window, "heavy")

        window.address = "file://" + subprocess.check_output(["realpath", "a.html"], text=True).strip()
        window.go()
        assert numbers(window, "heavy")[:20] == whole[:20] and numbers(window, "tree")[0] == ("main", 0, 367)
        window.tab("Flame graph")
        window.click(".flame canvas", position={"x": 20, "y": 45})
        assert window.cells(".stack", ".symbol")[:2] == [["main"], ["many"]]


def places_of(function):
    """Where its samples are on the chart, in order, as shares of the width. A busy machine moves them."""
    rows = report(f"shark query lines.shk \"SELECT start FROM events WHERE stack_has(stack, '{function}')\"")["rows"]
    duration = report("shark info lines.shk")["runs"][0]["duration"]
    return sorted(row["start"] / duration for row in rows)


def profile():
    callee = places_of("callee")
    middle = callee[len(callee) // 2]
    with viewing("lines.shk", "--weight", "count", "--charge-system") as window:
        agrees(window)
        window.drag(".chart", callee[len(callee) // 5], callee[-len(callee) // 5])
        assert "--from" in agrees(window) and numbers(window, "heavy")[0][0] == "callee"
        window.press("Escape")
        window.click(".chart canvas", position={"x": 190 + 1250 * middle, "y": 50})
        assert window.cells(".stack", ".symbol")[1:4] == [["main"], ["work"], ["callee"]]
        window.tab("Flame chart")
        lanes, flames = (window.page.locator(f"{part} canvas").bounding_box() for part in (".chart", ".views"))
        assert (lanes["x"], lanes["width"]) == (flames["x"], flames["width"])
        window.click(".views canvas", position={"x": 190 + (flames["width"] - 190) * middle, "y": 20 + 18 * 3.5})
        window.page.get_by_role("separator").press("ArrowDown")
        window.settle()
        assert window.page.locator(".chart canvas").bounding_box()["height"] == lanes["height"] + 26
        window.page.locator(".views .scroller").focus()
        window.press("a")
        assert window.page.locator(".code h2").text_content() == "callee"

        window.tab("Heavy")
        window.row("work").dblclick()
        window.settle()
        expected = [[str(row["line"]), str(row["total"] or "")] for row in report(window.command())["rows"]]
        assert window.cells(".source", ".place", ".weight:nth-child(2)") == expected
        linked = window.page.locator(".instructions .row.linked")
        assert linked.count() > 0 and "// heavy" in window.page.locator(".source .row.linked").text_content()
        marks = window.page.locator(".source .heat i")
        assert marks.count() == sum(total != "" for _, total in expected)
        window.click(marks.last)
        chosen = window.page.locator(".source .row[aria-selected=true] .place").text_content()
        assert chosen == [line for line, total in expected if total][-1]
        window.page.locator(".instructions .scroller").focus()
        window.press("End")
        assert "There is no help" not in window.page.locator(".instruction-help").text_content()
        window.click(".source .callee:text('callee')")
        assert window.page.locator(".code h2").text_content() == "callee"
        window.tab("Info")
        assert "a note" in window.page.locator(".table").text_content()


def record(window, config, until):
    """Returns once the page shows the whole session."""
    window.page.get_by_label("Config").select_option(config)
    window.page.get_by_role("button", name="Start").click()
    until()
    window.page.get_by_role("button", name="Stop").click()
    window.page.get_by_role("button", name="Start").wait_for()
    window.settle()


def growth(window, session):
    """Waits until the page has shown two lengths of a session."""
    window.page.wait_for_function("(name) => document.querySelector('[aria-label=File]')?.selectedOptions[0].text"
                                  " === name || name === 'session_001.shk'", arg=session)
    window.row("sixty").wait_for()
    first = window.page.locator(".quality").text_content()
    window.page.locator(".quality").filter(has_not_text=first).wait_for()


def recording():
    with subprocess.Popen(["./shares", "10000"]) as target, viewing("--pid", str(target.pid)) as window:
        try:
            for number, config in enumerate(["time-profile", "all-thread-states", "time-profile"], 1):
                record(window, config, lambda: growth(window, f"session_00{number}.shk"))
            assert target.poll() is None and "wrote session_003.shk" in window.page.get_by_role("log").text_content()
            window.page.get_by_label("Weight").select_option("count")
            window.settle()
            assert "session_003.shk" in agrees(window)
            window.tab("Diff")
            window.page.get_by_label("Baseline").select_option("")
            window.settle()
            assert window.command().startswith("shark diff session_001.shk session_003.shk")
            window.page.get_by_label("Normalize").check()
            window.settle()
            above = window.page.locator(".table .above")
            assert window.command().endswith("--normalize") and "shares are compared" in above.text_content()
            window.page.get_by_label("Baseline").select_option("1")
            window.page.get_by_text("cannot compare").first.wait_for()
            assert above.text_content() == "" and "Ctrl-C" not in window.page.get_by_role("log").text_content()
            for config in "./own.json5", "--output=x":
                answer = window.page.request.post(window.address + "api/recording",
                                                  data={"action": "start", "config": config})
                assert "no such config" in answer.json()["message"]
        finally:
            target.kill()
            target.wait()
        window.page.get_by_role("button", name="Start").click()
        window.page.get_by_text("is not running").wait_for()


def launching():
    with viewing("--", "sh", "-c", "./shares 3; env >environment") as window:
        window.page.get_by_role("button", name="Start").click()
        window.page.get_by_text("wrote session_001.shk").wait_for()
        window.page.get_by_role("button", name="Start").wait_for()
        window.tab("Tables")
        assert "shares 3" in [row[-1].strip() for row in window.cells(".table", ".cell:has(.twisty) .symbol")]
        with open("environment") as environment:
            assert "SHARK_MESSAGE" not in environment.read()


def diff():
    for name, weight in ("old", 1000), ("new", 3000):
        subprocess.run(f"shark import - -o {name}.shk", shell=True,
                       input=f"main;slow {weight}\nmain;same 1000", text=True)
    with viewing("old.shk", "new.shk", color_scheme="dark") as window:
        rows = report(window.command())["rows"]
        shown = window.cells(".table", ".cell:nth-child(2)", ".cell:nth-child(8)")
        assert shown == [[row["verdict"], row["name"]] for row in rows] and shown[0] == ["regressed", "slow"]
        assert window.page.locator(".error-bar.regressed").count() == 1
        window.page.get_by_role("searchbox").fill("SLO")
        window.settle()
        assert window.cells(".table", ".cell:nth-child(8)") == [["slow"]]
        window.press("Escape")
        pixel = "(canvas) => [...canvas.getContext('2d').getImageData(400, 45, 1, 1).data]"
        red, _, blue, _ = window.page.locator(".flame canvas").evaluate(pixel)
        assert red > 2 * blue


def trace():
    with viewing("trace.shk") as window:
        legend = window.page.locator(".legend")
        assert all(word in legend.text_content() for word in ("running", "blocked", "system call", "fault", "wake-up"))
        window.page.get_by_label("Colour by").first.select_option("cpu")
        window.settle()
        assert "CPU " in legend.text_content()
        marks = window.page.request.post(window.address + "api/timeline", data={"to": 10**8, "width": 10_000}).json()
        assert "take_turns · sleep" in marks["texts"]
        for view in "files", "locks":
            window.go("#tab=tables&table=" + view)
            assert f"--view {view}" in window.command() and window.cells(".table", ".cell")
        window.go("#tab=tables&table=syscalls")
        expected = [[row["name"], f"{row['count']:,}"] for row in report(window.command())["rows"]]
        assert window.cells(".table", ".cell:last-child", ".cell:nth-child(3)")[:10] == expected[:10]
        window.go("#tab=tables&table=trace&event=clock_nanosleep")
        window.page.locator(".table .rows .row").nth(3).dblclick()
        window.settle()
        assert "tab=timeline" in window.page.url and ["take_turns"] in window.cells(".stack", ".symbol")
        assert window.page.locator(".stack h2").text_content().startswith("clock_nanosleep(")


def plots():
    with browsing() as window:
        with serving(window, "heap.shk", "--weight", "count"):
            window.tab("Heap")
            assert ("leak", 1000, 1000) in numbers(window, "heavy")
            window.page.mouse.move(1000, 250)
            assert "up to" in window.page.locator(".tooltip").text_content()
        with serving(window, "counters.shk"):
            window.tab("Counters")
            total = report(window.command())["sum"]["page-faults"]
            assert f"page-faults{total:,}" in window.page.locator(".above").text_content()


def query():
    with viewing("lines.shk") as window:
        window.tab("Query")
        assert "processes" in window.page.locator(".query").text_content()
        editor = window.page.get_by_label("SQL")
        editor.fill("SELECT function, count(*) AS samples FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2")
        window.press("Control+Enter")
        expected = [[row["function"], str(row["samples"])] for row in report(window.command())["rows"]]
        assert expected and window.cells(".query", ".cell:first-child", ".cell:last-child") == expected
        window.page.reload()
        window.settle()
        assert editor.input_value().startswith("SELECT function")
        editor.fill("SELECT nonesuch FROM events")
        editor.press("Control+Enter")
        window.settle()
        assert "line 1, column 8" in window.page.locator(".notice:visible").text_content()


def server():
    with browsing() as window, serving(window, "lines.shk") as process:
        address = urlsplit(window.address)

        def status(path, host=address.netloc, method="GET"):
            connection = http.client.HTTPConnection(address.hostname, address.port)
            connection.request(method, path, headers={"Host": host})
            return connection.getresponse().status

        assert address.hostname == "127.0.0.1" and status(address.path) == status(address.path, "localhost:9") == 200
        assert status("/") == status("/api/session", method="POST") == status(address.path[:-2] + "/") == 403
        assert status(address.path, "example.test") == status(address.path, "127.0.0.1.example.test") == 403
        assert status(address.path + "../lines.shk") == status(address.path + "app/../../lines.shk") == 404
        with open("/proc/net/tcp") as sockets:
            assert f"0100007F:{address.port:04X} 00000000:0000 0A" in sockets.read()
        taken = subprocess.run(["shark", "view", "lines.shk", "--port", str(address.port)],
                               capture_output=True, text=True)
        assert taken.returncode == 2 and "--port" in taken.stderr
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0


globals()[sys.argv[1]]()
