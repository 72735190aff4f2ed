"""The time and peak memory of `satbed inspect trace` on long traces, each in a new process."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable

from running import SATBED

# Each has a header, and makes line number `n`. No two lines in a row are equal.
TRACES: dict[str, tuple[str, Callable[[int], str]]] = {
    "mahimahi": ("", lambda n: f"{2 * n + 1}\n"),
    "leoreplayer-delay": ("", lambda n: f"{20 + n * 7 % 13}\n"),
    "satbed": (
        "duration_ms,rate_mbps,delay_ms,loss_pct\n",
        lambda n: f"10,{50 + n % 97}.5,{20 + n % 13},{n % 3}\n",
    ),
    "theaterq-extended": (
        "",
        lambda n: f"1000,{20 + n % 13}000000,0,{50 + n % 97}000000,0,1000,0,0,{n % 5}\n",
    ),
}


def measure(name: str, lines: int) -> tuple[float, float]:
    """CPU seconds, and the peak resident memory in MB."""
    header, line = TRACES[name]
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(header)
        file.writelines(map(line, range(lines)))
        file.flush()
        command = [SATBED, "inspect", "trace", file.name]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
            _, status, usage = os.wait4(reader.pid, 0)
            if status != 0 or reader.communicate()[0].split()[:2] != ["format", name]:
                raise SystemExit(f"the {name} trace was not read as one")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="append", choices=TRACES, help="default: all")
    parser.add_argument("--lines", type=int, nargs="+", default=[1_000_000, 10_000_000])
    arguments = parser.parse_args()
    for name in arguments.format or TRACES:
        for lines in arguments.lines:
            cpu_s, memory_mb = measure(name, lines)
            print(f"{name:<20}{lines:>12,} lines{cpu_s:8.1f} s{memory_mb:7.0f} MB", flush=True)


if __name__ == "__main__":
    main()
