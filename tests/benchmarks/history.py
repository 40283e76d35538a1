"""A server over days of simulated time: the snapshots carry their own times, and come as fast as it takes them."""
import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import time
import unittest.mock
from pathlib import Path

from agents import Hosts, stamp
from support import measure, megabytes, serving, write_fat_tree

DAY = 86400


def play_week(count: int, step: int, subnet: bytes | None) -> None:
    """Each day, some hosts lose a link for a while."""
    start, hosts, peaks, kept = time.time() - 8 * DAY, Hosts(step), [], []

    with serving(f"week{count}.db") as server:
        for day in range(7):
            for offset in range(0, DAY, step):
                now = start + day * DAY + offset
                if subnet:
                    server.ask("snapshots", subnet.replace(b"TIME", stamp(now).encode(), 1))
                asyncio.run(hosts.report(server, count, lambda: now, faults=True))
            peaks.append(megabytes(server.process.pid))
            kept.append(megabytes(server.process.pid, field="RssAnon:"))
            Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # a new peak for each day
    print(f"  {count} agents{' and the subnet' if subnet else ''}, every {step} s")
    for name, days in (("each day's peak", peaks), ("heap at its end", kept)):
        print(f"    {name}: {', '.join(f'{day:.1f}' for day in days)} MB; the last is {days[-1] / days[1]:.2f} times the second")


def week(build: str) -> None:
    print("Memory over a simulated week")
    write_fat_tree(16000)
    measure([f"{build}/fabscope", "scan", "--from", "16000.net", "--format", "snapshot"])
    play_week(2000, DAY // 2, json.dumps({**json.loads(Path("out").read_text()), "time": "TIME"}).encode())
    # The allocator keeps freed pages for a second, which here is an hour of reports and would hide a small leak.
    with unittest.mock.patch.dict(os.environ, MALLOC_CONF="dirty_decay_ms:0"):
        play_week(1, 30, None)


def month(fabscope: str) -> None:
    """The whole fabric is read once. Then every two minutes one of 20 leaves reports, and one time in four with a port down.

    It leaves the history in 30.db."""
    links, start, step = write_fat_tree(16000), time.time() - 31 * DAY, 120
    measure([fabscope, "scan", "--from", "16000.net", "--format", "snapshot"])
    fabric = {**json.loads(Path("out").read_text()), "time": stamp(start)}
    leaves = [device for device in fabric["devices"] if device["name"].startswith("leaf")][:20]
    chance = random.Random(1)
    with serving("30.db") as server:
        server.ask("snapshots", json.dumps(fabric).encode())
        for turn in range(1, 30 * DAY // step + 1):
            leaf, down = leaves[turn % len(leaves)], chance.randrange(160)
            ports = [{**port, "state": "down" if n == down else "up", "counters": {"tx_bytes": turn * 10**9, "link_downs": 0}}
                     for n, port in enumerate(leaf["ports"])]
            server.ask("snapshots", json.dumps({"source": leaf["name"], "time": stamp(start + turn * step), "complete": False,
                                                "devices": [{**leaf, "ports": ports}]}).encode())
            if turn * step == DAY:
                subprocess.run([fabscope, "backup", "--db", "30.db", "1.db"], check=True, stdout=subprocess.DEVNULL)
        events = len(server.ask("events?limit=100000")["items"])

    past = stamp(start + 0.9 * DAY).replace("+00:00", "Z")
    routes = ["links?status=failed", "links?host=gpu0003", "incidents?host=gpu0003", "incidents?state=closed", "events?host=gpu0003",
              "events?device=leaf0002", "events?kind=reboot", "events?status=failed", "snapshots?source=leaf0002", "links/leaf0002%2F3/history?"]
    routes = [f"{route}&limit=20" for route in routes] + ["summary?host=gpu[0001-0016]", "show?thing=leaf0002/3", "top?device=leaf0002"]
    print(f"Questions on {links} links with 30 days of history and {events} events, against one day; median of 7")
    with serving("1.db") as short, serving("30.db") as long:
        worst = 0.0
        for route in routes:
            cells = []
            for when in ("", f"&at={past}"):
                times: list[list[float]] = [[], []]
                for _ in range(7):
                    for server, taken in zip((short, long), times):
                        began = time.perf_counter()
                        if server.request(f"/api/v1/{route}{when}")[0] != 200:
                            sys.exit(f"{route}{when} was refused")
                        taken.append(time.perf_counter() - began)
                one, thirty = map(statistics.median, times)
                worst = max(worst, thirty / one)
                cells.append(f"{'at' if when else 'now'} {thirty * 1000:6.1f} ms, {thirty / one:4.1f} times")
            print(f"  {route.removesuffix('&limit=20'):30} {'   '.join(cells)}")
    print(f"  at worst {worst:.1f} times as long")
