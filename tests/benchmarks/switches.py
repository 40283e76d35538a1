"""Polling an Ethernet fabric over SNMP, against snmpbulkwalk."""
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from support import TOOLS, megabytes, serving, wait_until

SWITCHES, SILENT_EVERY, INTERVAL_S, SWEEPS = 500, 20, 30, 4
# One after another, all the switches would take snmpbulkwalk most of an hour.
SAMPLE = 20
# The simulated switches have only the columns of these that every sweep asks for.
TABLES = ["1.3.6.1.2.1.1", "1.3.6.1.2.1.2.2", "1.3.6.1.2.1.31.1.1", "1.3.6.1.2.1.10.7.2", "1.3.111.2.802.1.1.21.1.1",
          "1.0.8802.1.1.2.1.3", "1.0.8802.1.1.2.1.4.1"]


def walk_in_turn(addresses: list[str], repetitions: int) -> float:
    start = time.perf_counter()
    for address in addresses:
        for table in TABLES:
            command = ["snmpbulkwalk", "-v2c", "-c", "public", "-m", "", "-On", f"-Cr{repetitions}", address, table]
            if not subprocess.run(command, check=True, capture_output=True).stdout:
                sys.exit(f"{' '.join(command)} printed nothing")
    return time.perf_counter() - start


def polling(fabscope: str) -> None:
    os.environ["SNMP_PERSISTENT_DIR"] = os.path.abspath("snmp")
    simulator = subprocess.Popen([TOOLS / "snmp-switches", "addresses", f"--switches={SWITCHES}", "--delay-ms=20",
                                  "--fault=silent", f"--every={SILENT_EVERY}"])
    try:
        wait_until(Path("addresses").exists, "the switches")
        addresses = Path("addresses").read_text().split()
        Path("community").write_text("public")
        Path("snmp.toml").write_text(f"[snmp]\nswitches = {json.dumps(addresses)}\ncommunity_file = 'community'\n")
        with serving("h.db", "--probe=snmp", "--config=snmp.toml", f"--interval={INTERVAL_S}s", program=fabscope) as server:
            server.await_ready()
            begun, used, longest = time.monotonic(), server.processor_seconds(), 0.0
            while time.monotonic() - begun < SWEEPS * INTERVAL_S:
                longest = max(longest, server.metric('sweep_duration_seconds{probe="snmp"}'))
                time.sleep(INTERVAL_S / 2)
            cores = (server.processor_seconds() - used) / (time.monotonic() - begun)
            summary, peak = server.ask("summary"), megabytes(server.process.pid)
        if longest == 0 or summary["healthy"] < SWITCHES * 32 or summary["failed"] + summary["degraded"] > 0:
            sys.exit(f"the switches were not read: {summary}")
        answering = [address for n, address in enumerate(addresses) if n % SILENT_EVERY != 0]
        print(f"{SWITCHES} simulated switches of 64 ports, 20 ms round trips, {SWITCHES - len(answering)} silent: "
              f"{summary['links']} links")
        print(f"  the longest of {SWEEPS + 1} sweeps took {longest:.1f} s; the server used {cores:.2f} of a core and {peak:.0f} MB")
        for repetitions in (10, 48):
            whole = walk_in_turn(answering[:SAMPLE], repetitions) * len(answering) / SAMPLE
            print(f"  snmpbulkwalk -Cr{repetitions}, scaled from {SAMPLE} switches, with no wait for the silent ones: "
                  f"{whole:.0f} s, {whole / longest:.0f} times as long")
    finally:
        simulator.terminate()
        simulator.wait()
