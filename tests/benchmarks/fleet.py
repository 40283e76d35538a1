"""100,000 GPUs on one server. The senders cannot keep pace on the same two cores, so the snapshots carry simulated times."""
import asyncio
import contextlib
import gzip
import json
import os
import re
import sqlite3
import statistics
import sys
import time
from pathlib import Path

from agents import Hosts, Line, stamp
from support import Server, measure, megabytes, serving, write_fat_tree

INTERVAL, ROUNDS = 30, 18
SUBNETS = (16000,) * 6 + (4000,)  # adapters
# So short that the last rounds roll up and remove what the first ones stored.
SETTINGS = '[history]\nkeep = "6m"\n[traffic]\nevery_sample = "6m"\n'
ERRORS = """symbol_errors link_recoveries link_downs rcv_errors rcv_remote_errors rcv_relay_errors xmit_discards
    xmit_constraint_errors rcv_constraint_errors link_integrity_errors buffer_overruns vl15_dropped xmit_wait qp1_dropped""".split()
PACKETS = [f"{way}_{sort}packets" for way in ("tx", "rx") for sort in ("", "unicast_", "multicast_")]


def subnet_template(fabscope: str, number: int) -> bytes:
    """A fat tree with switches of its own, and the adapters of the hosts after those of the subnets before it."""
    adapters, before = SUBNETS[number], sum(SUBNETS[:number])
    if not Path(f"{adapters}.json").exists():
        write_fat_tree(adapters)
        measure([fabscope, "scan", "--from", f"{adapters}.net", "--format", "snapshot"])
        Path(f"{adapters}.json").write_text(json.dumps(
            {**json.loads(Path("out").read_text()), "source": "SOURCE", "time": "TIME", "interval_s": INTERVAL}))
    text = Path(f"{adapters}.json").read_text().replace("SOURCE", f"subnet{number}").replace("0x0002c903", f"0x0002c9{16 + number:02x}")
    text = re.sub(r"0x0002c904\w{8}", lambda guid: f"0x{int(guid[0], 16) + before * 16:016x}", text)
    text = re.sub(r"gpu(\d{4})", lambda host: f"gpu{int(host[1]) + before // 8:04}", text)
    text = re.sub(r'"(leaf|spine|core)', rf'"s{number}-\1', text)
    counters = ", ".join([f'"{name}": 0' for name in ERRORS] + [f'"{name}": COUNT' for name in PACKETS])
    return text.replace('"state": "up"', f'"state": "up", "counters": {{{counters}, "tx_bytes": COUNT000, "rx_bytes": COUNT000}}').encode()


async def play_round(server: Server, hosts: Hosts, subnets: list[bytes], turn: int, start: float) -> None:
    """One host in 500 has an NVLink down, and every fourth round it is another. From the fourth round, the last host is silent."""
    count = sum(SUBNETS) // 8
    due = iter(range(count - (turn >= 3)))

    async def send() -> None:
        line = Line(server)
        for host in due:
            now = start + (turn + host / count) * INTERVAL
            await line.post(hosts.snapshots(host, now, (host + turn // 4) % 500 == 0))
            if host % 2000 == 0:
                subnet = subnets[host // 2000].replace(b"TIME", stamp(now).encode(), 1)
                await line.request("snapshots", gzip.compress(subnet.replace(b"COUNT", b"%d" % ((now - 1.7e9) * 1e6)), 1))

    await asyncio.gather(*(send() for _ in range(8)))


def fleet(fabscope: str) -> None:
    hosts, subnets = Hosts(INTERVAL), [subnet_template(fabscope, number) for number in range(len(SUBNETS))]
    start = time.time() - ROUNDS * INTERVAL - 60
    Path("fleet.toml").write_text(SETTINGS)
    print(f"{sum(SUBNETS)} GPUs: {sum(SUBNETS) // 8} agents and {len(SUBNETS)} subnets, every {INTERVAL} s of simulated time")
    costs = []
    with serving("fleet.db", "--config=fleet.toml") as server:
        for turn in range(ROUNDS):
            used, threads = server.processor_seconds(), server.thread_seconds()
            asyncio.run(play_round(server, hosts, subnets, turn, start))
            began = time.perf_counter()
            summary = server.ask(f"summary?at={stamp(start + (turn + 1) * INTERVAL).replace('+00:00', 'Z')}")
            asked = time.perf_counter() - began
            busiest = max(seconds - threads.get(thread, 0) for thread, seconds in server.thread_seconds().items())
            costs.append((server.processor_seconds() - used, busiest))
            print(f"  round {turn + 1:2}: {costs[-1][0]:5.1f} s of processor time, {busiest:5.1f} s in the busiest thread,"
                  f" {megabytes(server.process.pid):4.0f} MB at the peak; a summary in {asked:.1f} s: {summary['links']} links,"
                  f" {summary['failed']} failed, {summary['unknown']} unknown; {os.path.getsize('fleet.db') / 1e6:.0f} MB on disk")
    with contextlib.closing(sqlite3.connect("fleet.db")) as db:
        if not all(db.execute("SELECT horizon, (SELECT count(*) FROM traffic WHERE tier = 1) FROM clock").fetchone()):
            sys.exit("the run was too short for roll-up and retention")
    for name, cores, values in zip(("the server", "its busiest thread"), (2, 1), zip(*costs[2:])):
        print(f"  from the third round, {name} takes {statistics.median(values) / (cores * INTERVAL):.2f} of what"
              f" {cores} can do in an interval, and at worst {max(values) / (cores * INTERVAL):.2f}")
