"""Times `satbed analyse` against tshark and tcptrace, then at ten times the packets."""

import argparse
import json
import random
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from running import SATBED

BLOCK_PACKETS, BLOCK_S, OPEN_FLOWS, SEGMENT_BYTES = 200_000, 60, 200, 1460
RECORD = struct.Struct("!4I12xHBxHHHBB2x4s4sHHIIBBH4x")
SECONDS_AT, SOURCE_AT, DESTINATION_AT = 0, 42, 46
FIN, SYN, ACK = 1, 2, 16

Segment = tuple[bool, int, int, int, int]
"""Whether it is the server's; its sequence and ACK numbers, flags and payload size."""


def connection(segments: int, chance: random.Random) -> Iterator[Segment]:
    """A download in which one segment in a hundred is sent twice."""
    sent, asked = chance.getrandbits(32), chance.getrandbits(32)
    yield False, asked - 1, 0, SYN, 0
    yield True, sent - 1, asked, SYN | ACK, 0
    yield False, asked, sent, ACK, 0
    for number in range(segments):
        for _ in range(1 + (chance.random() < 0.01)):
            yield True, sent, asked, ACK, SEGMENT_BYTES
        sent += SEGMENT_BYTES
        if number % 2:
            yield False, asked, sent, ACK, 0
    yield True, sent, asked, FIN | ACK, 0
    yield False, asked, sent + 1, FIN | ACK, 0
    yield True, sent + 1, asked + 1, ACK, 0


def block(mean_segments: float) -> np.ndarray:
    """A minute of whole connections with heavy-tailed sizes, one record a row."""
    chance, records = random.Random(1), []
    open_flows: list[tuple[int, Iterator[Segment]]] = []
    flows = planned = 0
    while open_flows or planned < BLOCK_PACKETS:
        while len(open_flows) < OPEN_FLOWS and planned < BLOCK_PACKETS:
            segments = min(10_000, int(chance.paretovariate(1.5) * mean_segments / 3))
            open_flows.append((flows, connection(segments, chance)))
            flows, planned = flows + 1, planned + 6 + segments + segments // 2
        flow, packets = open_flows[at := chance.randrange(len(open_flows))]
        if (segment := next(packets, None)) is None:
            del open_flows[at]
            continue
        is_servers, sequence, acknowledged, flags, size = segment
        ends = [
            (bytes([10, 0, 0, 1 + flow % 250]), 1024 + flow),
            (bytes([198, 51, 100, flow % 22]), 7000),
        ]
        (source, source_port), (destination, port) = ends[::-1] if is_servers else ends
        frame = *divmod(len(records) * 280, 10**6), 54, 54 + size, 0x0800
        ip = 0x45, 40 + size, len(records) % 2**16, 0x4000, 64, 6, source, destination
        tcp = source_port, port, sequence % 2**32, acknowledged % 2**32, 0x50, flags, 65_535
        records.append(RECORD.pack(*frame, *ip, *tcp))
    return np.frombuffer(b"".join(records), np.uint8).reshape(len(records), -1)


def write_capture(path: Path, first: np.ndarray, blocks: int) -> None:
    """Each later block comes a minute later, from other clients."""
    with path.open("wb") as file:
        file.write(struct.pack("!IHH8xII", 0xA1B2C3D4, 2, 4, 54, 1))
        for number in range(blocks):
            rows = first.copy()
            rows[:, SECONDS_AT : SECONDS_AT + 4].view(">u4")[:] += 1_700_000_000 + number * BLOCK_S
            for at in (SOURCE_AT, DESTINATION_AT):
                rows[rows[:, at] == 10, at + 1 : at + 3] = divmod(number, 256)
            file.write(rows.tobytes())


# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import os, subprocess, sys
with open(sys.argv[1], "w") as out:
    child = subprocess.Popen(sys.argv[2:], stdout=out, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def timed(label: str, words: list[object], output: Path, repeats: int) -> float:
    """The best of several runs. Memory is the peak of the largest process."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        peak_kb = subprocess.check_output(
            [sys.executable, "-IS", "-c", _METER, output, *map(str, words)]
        )
        seconds.append(time.perf_counter() - started)
    print(f"  {label:<34}{min(seconds):7.2f} s{int(peak_kb) / 1000:7.0f} MB", flush=True)
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packets", type=int, default=2_000_000)
    parser.add_argument(
        "--mean-segments", type=float, default=36, help="of a flow (default: 53 kB)"
    )
    arguments = parser.parse_args()
    if missing := [tool for tool in ("tshark", "tcptrace") if not shutil.which(tool)]:
        sys.exit(f"install {' and '.join(missing)} first")
    first, blocks = block(arguments.mean_segments), -(-arguments.packets // BLOCK_PACKETS)
    with tempfile.TemporaryDirectory() as folder:
        capture, output = Path(folder, "capture.pcap"), Path(folder, "output")

        def ours(count: int) -> float:
            write_capture(capture, first, count)
            print(f"{count * len(first):,} packets")
            seconds = timed(
                "satbed analyse --json", [SATBED, "analyse", capture, "--json"], output, 3
            )
            totals = json.loads(output.read_text())
            assert totals["packets"] == count * len(first)
            report = [SATBED, "analyse", capture, "--out", Path(folder, "report")]
            timed("satbed analyse, tables and report", report, output, 1)
            print(f"  {totals['tcp_connections']:,} connections")
            return seconds

        small_s = ours(blocks)
        tshark_s = timed(
            "tshark -n -q -z conv,tcp",
            ["tshark", "-n", "-q", "-z", "conv,tcp", "-r", capture],
            output,
            3,
        )
        tcptrace_s = timed("tcptrace -n", ["tcptrace", "-n", capture], output, 3)
        large_s = ours(10 * blocks)
    print(f"--json is {tshark_s / small_s:.0f} times as fast as tshark")
    print(f"--json is {tcptrace_s / small_s:.1f} times as fast as tcptrace")
    print(f"ten times the packets take {large_s / small_s:.1f} times as long")


if __name__ == "__main__":
    main()
