"""Scans and a server on the simulated fabric."""
import asyncio
import contextlib
import os
import resource
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from agents import LINKS, Crowd, Hosts, Line
from history import month
from support import ROUNDS, Server, compare, measure, megabytes, sent, serving, simulated, wait_until

ADAPTERS, AGENTS, INTERVAL = 16000, 2000, 30
PEER = ["/usr/sbin/ibqueryerrors", "--skip-sl", "--counters", "-o", "16"]
RECORDED = 'sweeps_total{result="recorded"}'


def datagrams() -> int:
    return sent()["smp"] + sent()["pma"]


def cold_scans(fabscope: str, adapters: int, attach: list[str], others: list[list[str]]) -> list[float]:
    """Returns the times of `scan` here and on the other fabrics."""
    scan = [fabscope, "scan"]
    measure(["env", "MADMETER_RECORD=sent", *attach, *scan])
    commands = {"ibqueryerrors": [*attach, *PEER], "a bare client": [*attach, f"{os.environ['BUILD']}/tests/replay", "sent"],
                "scan --format snapshot": [*attach, *scan, "--format", "snapshot"],
                "scan --format json": [*attach, *scan, "--format", "json"], "scan": [*attach, *scan]}
    results = compare([*commands.values(), *([*other, *scan] for other in others)],
                      ["nodes checked", "answered", "tx_bytes", '"verdict":"ok"', "000 healthy" if adapters >= 1000 else " healthy"] + ["000 healthy"] * len(others))
    print(f"Cold scan of {adapters} adapters under ibsim, 100 us round trips, median of {ROUNDS}")
    for (name, command), (seconds, peak) in zip(commands.items(), results):
        measure(command)
        print(f"  {name:23} {seconds:6.2f} s  {results[0][0] / seconds:4.1f} times as fast  {peak:4.0f} MB  {sent()['smp']} SMPs,"
              f" at most {sent()['peak_smp']} in flight, {sent()['pma']} counter queries, {sent()['sets']} Sets")
    return [seconds for seconds, _ in results[4:]]


def scan_alone(fabscope: str, adapters: int) -> None:
    with simulated(adapters) as attach:
        cold_scans(fabscope, adapters, attach, [])


def later_sweeps(attach: list[str]) -> None:
    counts = []
    for sweeps in (1, 5):
        with serving(f"later{sweeps}.db", "--interval=6s", attach=attach) as server:
            wait_until(lambda: time.sleep(0.2) or server.metric(RECORDED) >= sweeps, "sweeps")
        counts.append(datagrams())
    later = (counts[1] - counts[0]) / 4
    print(f"A server's sweeps of the quiet fabric\n  the first sends {counts[0]} datagrams, and each of the next four {later:.0f}:"
          f" {later / counts[0]:.3f} of that")


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[int(share * (len(values) - 1))]


def beside_agents(attach: list[str], scan_seconds: float) -> None:
    rounds = 4
    with serving("scale.db", f"--interval={INTERVAL}s", attach=attach) as server:
        server.await_ready()
        crowd = Crowd(server, AGENTS, INTERVAL)
        began = time.time()
        asyncio.run(Hosts(10 * INTERVAL).report(server, AGENTS, time.time))
        joining, began, used, swept = time.time() - began, time.time(), server.processor_seconds(), server.metric(RECORDED)
        size = os.path.getsize("scale.db")
        asyncio.run(crowd.run(rounds))
        elapsed, summary = time.time() - began, server.ask("summary")
        print(f"{AGENTS} agents of {LINKS} links every {INTERVAL} s beside that sweep, for {rounds} intervals")
        print(f"  {summary['links']} links, {summary['healthy']} healthy; {server.metric(RECORDED) - swept:.0f} sweeps recorded")
        print(f"  their first reports, sent all at once, take {joining:.0f} s")
        print(f"  a later report is stored after {statistics.median(crowd.delays):.2f} s, at worst {max(crowd.delays):.1f} s:"
              f" {max(crowd.delays) / INTERVAL:.2f} of the interval")
        print(f"  {(server.processor_seconds() - used) / elapsed:.2f} of a core; {megabytes(server.process.pid):.0f} MB at its peak;"
              f" the database is {size / 1e6:.0f} MB at first")
    restart("scale.db", "with those agents", attach, scan_seconds)


def restart(db: str, what: str, attach: list[str], scan_seconds: float) -> None:
    began = time.perf_counter()
    with serving(db, attach=attach) as server:
        server.await_ready()
        taken = time.perf_counter() - began
        print(f"  a restart {what} is ready after {taken:.1f} s, with {megabytes(server.process.pid):.0f} MB:"
              f" {taken / scan_seconds:.1f} cold scans")


def readers(attach: list[str]) -> None:
    """Each asks again as soon as it has its answer. Sweeps are asked for, so that it is known when one runs."""
    routes = ["summary", "links?status=failed,degraded", "links?host=gpu0100", "events?limit=20", "incidents", "devices?kind=switch&limit=50"]

    async def read_until(server: Server, end: "asyncio.Future[object]") -> list[float]:
        times: list[float] = []

        async def reader(turn: int) -> None:
            line = Line(server)
            while not end.done():
                began = time.perf_counter()
                await line.request(routes[(turn := turn + 1) % len(routes)])
                times.append(time.perf_counter() - began)

        await asyncio.gather(*map(reader, range(50)))
        return times

    async def take_turns(server: Server) -> tuple[list[float], list[float]]:
        alone, beside = [], []
        for _ in range(2):
            alone += await read_until(server, asyncio.ensure_future(asyncio.sleep(6)))
            beside += await read_until(server, asyncio.ensure_future(Line(server).request("sweep", b"{}")))
        return alone, beside

    with serving("30.db", "--interval=1h", attach=attach) as server:
        server.await_ready()
        alone, beside = asyncio.run(take_turns(server))
        slowed = server.metric('sweep_duration_seconds{probe="infiniband"}')
    print("50 readers who never pause, on that history")
    for name, times in (("with no sweep", alone), ("during a sweep", beside)):
        print(f"  {name:15} p50 {percentile(times, 0.5) * 1000:4.0f} ms  p99 {percentile(times, 0.99) * 1000:4.0f} ms  of {len(times)} answers")
    print(f"  the p99 is {percentile(beside, 0.99) / percentile(alone, 0.99):.1f} times as long; they stretch the sweep to {slowed:.0f} s")


@contextlib.contextmanager
def victoria_metrics() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    store = subprocess.Popen([f"{os.environ['BUILD']}/servers/usr/bin/victoria-metrics", f"-httpListenAddr={address}", "-storageDataPath=store"],
                             stderr=subprocess.DEVNULL)
    try:
        yield f"http://{address}"
    finally:
        store.kill()


def scale_out(fabscope: str, attach: list[str]) -> None:
    """What the server spends on one snapshot of the subnet from an agent, and on sending that out."""
    measure([*attach, fabscope, "scan", "--format", "snapshot"])
    lines = Path("out").read_text().split('"time"', 1)
    body = ('"was"'.join(lines)).encode()
    print(f"A server taking the subnet's snapshot from an agent: {len(body) / 1e6:.0f} MB of JSON")
    with victoria_metrics() as store:
        for name, options in (("alone", []), ("with remote write", [f"--remote-write={store}"])):
            with serving(f"{len(options)}.db", *options) as server:
                server.ask("snapshots", body)
                used = server.processor_seconds()
                for _ in range(2):
                    server.ask("snapshots", body)
                    wait_until(lambda: time.sleep(0.6) or server.metric("remote_queue_bytes") == 0, "the remote store")
                samples = server.metric('remote_samples_total{result="sent"}') / 3
                if options and (samples == 0 or server.metric('remote_samples_total{result="dropped"}') > 0):
                    sys.exit("the remote store did not get every sample")
                print(f"  {name:18} {(server.processor_seconds() - used) / 2:.1f} s of a core, {megabytes(server.process.pid):4.0f} MB, {samples:.0f} samples")


def at_scale(fabscope: str) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with simulated(ADAPTERS) as attach:
        with simulated(ADAPTERS // 4) as quarter:
            large, small = cold_scans(fabscope, ADAPTERS, attach, [quarter])
        print(f"  a quarter of the adapters take {small:.2f} s, so it grows {large / small:.1f} times")
        later_sweeps(attach)
        month(fabscope)
        restart("30.db", "on those 30 days", attach, large)
        readers(attach)
        beside_agents(attach, large)
        scale_out(fabscope, attach)
