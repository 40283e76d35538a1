"""Simulated agents. Each sends what the real probes read of one fake host, under its own name and with rising counters."""
import asyncio
import datetime
import gzip
import json
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from support import Server, measure, write_host

PROBES = ("nvml", "pcie", "rdma")
LINKS = 176  # inside each host, and at its adapters


def stamp(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc).isoformat(timespec="milliseconds")


class Hosts:
    """Host N has the adapters of host N of tests/tools/fat-tree."""

    def __init__(self, interval: float) -> None:
        build = os.environ["BUILD"]
        if not Path("host").exists():
            write_host(Path("host"))
        self.templates = []
        for probe in PROBES:
            measure(["env", f"LD_LIBRARY_PATH={build}/tests/nvml", f"{build}/fabscope", "scan", f"--probe={probe}",
                     "--host=HOST", "--sysroot=host", "--format=snapshot"])
            text = json.dumps({**json.loads(Path("out").read_text()), "time": "TIME", "interval_s": interval})
            text = text.replace('"lane_gbps": 100', '"lane_gbps": 50').replace('"NDR"', '"HDR"').replace("GPU-00000001", "GPU-HOST")
            text = re.sub(r'_bytes": \d+', '_bytes": BYTES', text)
            self.templates.append(re.sub(r'"(clock_us|sampled_at)": [^,}]+', '"unused": 0', text))

    def snapshots(self, host: int, now: float, broken: bool = False) -> list[bytes]:
        bodies = []
        for text in self.templates:
            text = text.replace("HOST", f"gpu{host + 1:04}").replace("TIME", stamp(now))
            text = text.replace("BYTES", str(int((now - 1.7e9) * (1e9 + host))))
            for card in range(1, 9) if "0x0002c903" in text else ():
                text = text.replace(f"0x0002c9030000000{card}", f"0x{0x0002c90400000000 + (host * 8 + card) * 16:016x}")
            if broken:
                text = re.sub(r'("nvlink", "port": "3", "state": )"up"', r'\1"down"', text, count=1)
            bodies.append(gzip.compress(text.encode(), 1))
        return bodies

    async def report(self, server: Server, count: int, clock: Callable[[], float], faults: bool = False, batched: bool = True) -> None:
        """Every host once, as fast as the server takes them. With `faults`, one in 50 has a link down, in turn."""
        async def share(first: int) -> None:
            line = Line(server)
            for host in range(first, count, 4):
                await line.post(self.snapshots(host, now := clock(), faults and (host + int(now // (6 * 3600))) % 50 == 0), batched)

        await asyncio.gather(*map(share, range(4)))


class Line:
    """One connection, kept for as long as the server keeps it."""

    def __init__(self, server: Server) -> None:
        self.address = server.url.removeprefix("http://").split(":")
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def post(self, bodies: list[bytes], batched: bool = True) -> None:
        """As an agent does it: in one request, or one by one to a server that takes no batches."""
        if batched and b"null" in await self.request("snapshots/batch", b"".join(bodies)):
            sys.exit("a snapshot was refused")
        for body in () if batched else bodies:
            await self.request("snapshots", body)

    async def request(self, target: str, body: bytes = b"") -> bytes:
        head = f"{'POST' if body else 'GET'} /api/v1/{target} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        for attempt in range(100):  # past its limit of connections, the server closes some
            reader, writer = self.streams = self.streams or await asyncio.open_connection(self.address[0], int(self.address[1]))
            try:
                writer.write(head.encode() + body)
                headers = await reader.readuntil(b"\r\n\r\n")
            except (ConnectionError, asyncio.IncompleteReadError):
                writer.close()
                self.streams = None
                await asyncio.sleep(0.1 * attempt)
                continue
            answer = await reader.readexactly(int(headers.split(b"Content-Length: ")[1].split()[0]))
            if b" 200 " not in headers[:16]:
                sys.exit(f"{target}: {answer.decode()}")
            return answer
        sys.exit(f"{target}: the server keeps closing the connection")


@dataclass
class Crowd:
    """Agents that are spread evenly over the interval. They share connections, as ibsim leaves the server only 512."""
    server: Server
    count: int
    interval: float
    delays: list[float] = field(default_factory=list)  # from when a report was due until all of it was stored

    async def run(self, rounds: int) -> None:
        hosts, start = Hosts(self.interval), time.time()
        lines: asyncio.Queue[Line] = asyncio.Queue()
        for _ in range(400):
            lines.put_nowait(Line(self.server))

        async def agent(host: int) -> None:
            for turn in range(rounds):
                due = start + (turn + host / self.count) * self.interval
                await asyncio.sleep(due - time.time())
                line = await lines.get()
                await line.post(hosts.snapshots(host, time.time()))
                lines.put_nowait(line)
                self.delays.append(time.time() - due)

        await asyncio.gather(*map(agent, range(self.count)))
