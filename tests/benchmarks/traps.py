"""From a pulled cable to its verdict and its alert, and a sweep that loses datagrams."""
import contextlib
import http.server
import json
import os
import random
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from support import TOOLS, measure, sent, serving, wait_until, write_fat_tree
from sweeps import ADAPTERS, RECORDED

FAULTS = 100
# A receiver is told of at most ten alerts in one interval, and of the rest in one that sums them up.
PAUSE = 3.5
FOLDER = "managed"
ATTACH = ["env", "MADMETER_DELAY_US=100", "MADMETER_OUT=mads.json", str(TOOLS / "sim"), "run", FOLDER]


@contextlib.contextmanager
def managed(adapters: int) -> Iterator[None]:
    """OpenSM passes traps on, but does not route anew, which on two cores would take minutes for each fault."""
    write_fat_tree(adapters)
    Path("opensm.conf").write_text("sweep_on_trap FALSE\nsweep_interval 0\n")
    subprocess.run([TOOLS / "sim", "start", FOLDER, f"{adapters}.net"], check=True, env={**os.environ, "SIM_NO_SM": "1"})
    manager = subprocess.Popen([TOOLS / "sim", "manage", FOLDER, "-F", "../opensm.conf"])
    try:
        log = Path(FOLDER, "opensm.log")
        wait_until(lambda: time.sleep(0.5) or log.exists() and "SUBNET UP" in log.read_text(), "OpenSM")
        yield
    finally:
        manager.kill()
        subprocess.run([TOOLS / "sim", "stop", FOLDER])


@contextlib.contextmanager
def webhook() -> Iterator[tuple[str, dict[str, float]]]:
    """Gives its URL, and when an alert about each link first came."""
    told: dict[str, float] = {}

    class Sink(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            for link in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["incident"]["links"]:
                told.setdefault(link, time.perf_counter())
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Sink) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", told
        server.shutdown()


def lossy_sweeps(fabscope: str) -> None:
    print("A cold scan --db with traffic counters, and 100 us round trips")
    for loss in (0, 10):
        seconds, _ = measure(["env", f"MADMETER_LOSS={loss}", *ATTACH, fabscope, "scan", "--probe=infiniband", "--db=loss.db", "--format=json"])
        result = json.loads(Path("out").read_text())
        print(f"  {loss:2}% lost in silence: {seconds:.1f} s, {sent()['smp'] + sent()['pma']} datagrams; {result['summary']['healthy']} of"
              f" {result['summary']['links']} links healthy, {result['coverage']['items'][0]['ports_with_counters']} ports with counters")


def pulled_cables(adapters: int, faults: int) -> None:
    net = Path(f"{adapters}.net").read_text()
    leaves = re.findall(r'^Switch\s+\d+ "(S-\w+)"\s+# "(leaf\d+)"', net, re.M)
    # ibsim passes Reports only to a client that says IsSM, on a node where OpenSM does not run.
    host = re.findall(r'^Ca\s+\d+ "(H-\w+)"', net, re.M)[8]
    chance = random.Random(1)
    with webhook() as (url, told), serving("traps.db", f"--webhook={url}", attach=["env", f"SIM_HOST={host}", "MADMETER_IS_SM=1", *ATTACH]) as server:
        server.await_ready()
        if server.ask("coverage")["items"][0]["events"] != "subscription":
            sys.exit("the SA took no subscription")
        pulled: dict[str, float] = {}
        verdicts = []
        for node, name in chance.sample(leaves[1:], faults):
            port = str(chance.randint(1, 40))
            link = next(one["id"] for one in server.ask(f"links?device={name}")["items"] if (name, port) in [(one[end]["name"], one[end]["port"]) for end in "ab"])
            pulled[link] = time.perf_counter()
            Path(FOLDER, "console").write_text(f'Unlink "{node}"[{port}]\n')
            wait_until(lambda: server.ask(f"links/{link}")["status"] == "failed", "the verdict")
            verdicts.append(time.perf_counter() - pulled[link])
            time.sleep(max(0, PAUSE - verdicts[-1]))
        wait_until(lambda: told.keys() >= pulled.keys(), "the alerts")
        summary = server.ask("summary")
        print(f"{faults} cables of leaves pulled, {PAUSE} s apart, beside {server.metric(RECORDED):.0f} sweeps:"
              f" {summary['failed']} links failed, {summary['healthy']} of {summary['links']} healthy")
    for what, times in (("failed over HTTP", verdicts), ("the webhook", [told[link] - began for link, began in pulled.items()])):
        times = sorted(times)
        print(f"  until {what:17} median {statistics.median(times):.2f} s  p99 {times[int(0.99 * len(times)) - 1]:.2f} s  at worst {times[-1]:.2f} s")


def traps(fabscope: str) -> None:
    with managed(ADAPTERS):
        lossy_sweeps(fabscope)
        pulled_cables(ADAPTERS, FAULTS)
