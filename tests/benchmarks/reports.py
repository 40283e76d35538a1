"""What agents' reports cost a server that does nothing else. $BASELINE names another release's program to compare with."""
import asyncio
import os
import statistics
import time
from contextlib import ExitStack

from agents import LINKS, Hosts
from support import megabytes, serving

INTERVAL = 30


def quiet_reports(fabscope: str, agents: int = 2000, rounds: int = 5) -> None:
    programs = {"this build": fabscope, "one by one": fabscope} | ({"the baseline": os.environ["BASELINE"]} if "BASELINE" in os.environ else {})
    hosts, start = Hosts(INTERVAL), time.time() - (rounds + 3) * INTERVAL
    costs: dict[str, list[float]] = {name: [] for name in programs}
    with ExitStack() as stack:
        servers = {name: stack.enter_context(serving(f"{n}.db", program=path)) for n, (name, path) in enumerate(programs.items())}
        for turn in range(rounds + 2):
            for name, server in servers.items():
                # The reports of a round are spread over a simulated interval, and come as fast as they are taken.
                times = iter(start + (turn + host / agents) * INTERVAL for host in range(agents))
                used = server.processor_seconds()
                asyncio.run(hosts.report(server, agents, lambda: next(times), batched=name == "this build"))
                costs[name].append((server.processor_seconds() - used) / agents)
        print(f"{agents} agents of {LINKS} links, with no sweep: the server's processor time for one agent's report")
        for name, server in servers.items():
            quiet = statistics.median(costs[name][2:])
            print(f"  {name:13} first {costs[name][0] * 1000:5.2f} ms, second {costs[name][1] * 1000:5.2f} ms, quiet {quiet * 1000:5.2f} ms, which is"
                  f" {quiet / statistics.median(costs[list(programs)[-1]][2:]):.2f} of the last row; {megabytes(server.process.pid):.0f} MB at its peak")
