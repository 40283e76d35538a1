"""What the benchmarks share. They run in a temporary folder, and $BUILD is the build folder."""
import contextlib
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parent.parent / "tools"
ROUNDS = 5


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds and peak resident megabytes. The output is left in the file `out`."""
    with open("out", "w") as out:
        start = time.perf_counter()
        subprocess.run(["/usr/bin/time", "-qf", "%M", "-o", "peak", *command], stdout=out, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start, int(Path("peak").read_text()) * 1024 / 1e6


def compare(commands: list[list[str]], expected: list[str]) -> list[tuple[float, float]]:
    """The median time and highest peak of each. They take turns, so that both meet the same noise."""
    runs: list[list[tuple[float, float]]] = [[] for _ in commands]
    for _ in range(ROUNDS):
        for command, text, results in zip(commands, expected, runs):
            results.append(measure(command))
            if text not in Path("out").read_text():
                sys.exit(f"{' '.join(command)} did not print '{text}'")
    return [(statistics.median(s for s, _ in results), max(mb for _, mb in results)) for results in runs]


def write_fat_tree(adapters: int) -> int:
    """Writes ADAPTERS.net, and returns its number of links."""
    net = subprocess.run([TOOLS / "fat-tree", str(adapters)], check=True, capture_output=True, text=True).stdout
    Path(f"{adapters}.net").write_text(net)
    return net.count("\n[") // 2


def write_host(root: Path) -> None:
    """The sysfs of eight GPUs and eight adapters, paired under PCIe switches, among 300 other functions."""
    def put(folder: Path, files: dict[str, str]) -> None:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text + "\n")

    def link(path: Path, target: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.path.relpath(target, path.parent))

    def function(above: Path, bus: int, slot: int, kind: str = "0x060400", vendor: str = "0x1000") -> Path:
        folder = above / f"0000:{bus:02x}:{slot:02x}.0"
        put(folder, {"class": kind, "vendor": vendor, "device": "0x1", "numa_node": "0", "aer_dev_correctable": "RxErr 0",
                     "aer_dev_fatal": "DLP 0", "aer_dev_nonfatal": "DLP 0", "power/runtime_status": "active"})
        for which in ("current", "max"):
            put(folder, {f"{which}_link_speed": "32.0 GT/s PCIe", f"{which}_link_width": "16"})
        link(root / "sys/bus/pci/devices" / folder.name, folder)
        return folder

    top = root / "sys/devices/pci0000:00"
    counters = """symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors
        port_rcv_switch_relay_errors port_xmit_discards port_xmit_constraint_errors port_rcv_constraint_errors
        local_link_integrity_errors excessive_buffer_overrun_errors VL15_dropped port_xmit_wait port_xmit_data
        port_rcv_data port_xmit_packets port_rcv_packets""".split()
    for n in range(300):
        function(top, 0xe0 + n // 32, n % 32, "0x088000", "0x8086")
    for n in range(8):
        bus = 0x18 + 0x10 * n
        switch = function(function(top, 0, n + 1), bus, 0)
        function(function(switch, bus + 1, 0), bus + 2, 0, "0x030200", "0x10de")
        adapter = function(function(switch, bus + 1, 1), bus + 3, 0, "0x020700", "0x15b3")
        rdma = adapter / f"infiniband/mlx5_{n}"
        put(rdma, {"node_guid": f"0002:c903:0000:000{n + 1}"})
        put(rdma / "ports/1", {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)",
                               "link_layer": "InfiniBand", **{f"counters/{name}": "0" for name in counters}})
        link(rdma / "device", adapter)
        link(root / "sys/class/infiniband" / rdma.name, rdma)


def megabytes(pid: int, file: str = "status", field: str = "VmHWM:") -> float:
    """By default, the peak of resident memory."""
    return int(Path(f"/proc/{pid}/{file}").read_text().split(field)[1].split()[0]) * 1024 / 1e6


def processor_seconds(task: Path) -> float:
    return sum(map(int, (task / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 600
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"waited in vain for {what}")
        time.sleep(0.02)


class Server:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        wait_until(lambda: "--server" in log.read_text() or process.poll() is not None, "the server")
        found = re.search(r"--server (\S+)", log.read_text())
        if not found:
            sys.exit(log.read_text())
        self.process, self.url = process, found[1]
        self.connection = self.connect()

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self.url.removeprefix("http://"))

    def request(self, target: str, body: bytes | None = None) -> tuple[int, bytes]:
        self.connection.close()  # it may have idled for too long
        self.connection.request("POST" if body else "GET", target, body)
        answer = self.connection.getresponse()
        return answer.status, answer.read()

    def ask(self, route: str, body: bytes | None = None) -> Any:
        status, text = self.request(f"/api/v1/{route}", body)
        if status != 200:
            sys.exit(f"{route}: {text.decode()}")
        return json.loads(text)

    def metric(self, name: str) -> float:
        found = re.search(rf"^fabscope_{re.escape(name)} (\S+)", self.request("/metrics")[1].decode(), re.M)
        return float(found[1]) if found else 0

    def await_ready(self) -> None:
        wait_until(lambda: self.request("/readyz")[0] == 200, "the first sweep")

    def processor_seconds(self) -> float:
        return processor_seconds(Path(f"/proc/{self.process.pid}"))

    def thread_seconds(self) -> dict[str, float]:
        return {task.name: processor_seconds(task) for task in Path(f"/proc/{self.process.pid}/task").iterdir()}


@contextlib.contextmanager
def serving(db: str, *options: str, attach: list[str] | None = None, program: str = "") -> Iterator[Server]:
    """With `attach`, it sweeps that simulated fabric."""
    log = Path(f"{db}.log")
    with log.open("w") as file:
        process = subprocess.Popen([*(attach or []), program or f"{os.environ['BUILD']}/fabscope", "serve", "--db", db, "--listen=127.0.0.1:0",
                                    "--probe=infiniband" if attach else "--probe=none", *options], stderr=file)
    try:
        yield Server(process, log)
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def simulated(adapters: int) -> Iterator[list[str]]:
    """Gives the words that attach a command to the fabric. The datagrams that it sent are then in mads.json."""
    sim, folder = str(TOOLS / "sim"), f"fabric{adapters}"
    write_fat_tree(adapters)
    subprocess.run([sim, "start", folder, f"{adapters}.net"], check=True)
    try:
        yield ["env", "MADMETER_DELAY_US=100", "MADMETER_OUT=mads.json", sim, "run", folder]
    finally:
        subprocess.run([sim, "stop", folder])


def sent() -> dict[str, int]:
    return json.loads(Path("mads.json").read_text())
