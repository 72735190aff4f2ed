"""Runs benchmarks one after another, and writes what they print into docs/benchmarks.md.

The page holds each one's method, and then a fenced block that is named after it.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from satbed.basics.files import write_whole
from satbed.testbed.provenance import provenance

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "benchmarks.md"
_TWENTY_AT_ONCE = "--resources cells=20 millicores=2250"
_VIRTUAL = {
    f"virtual-{part}": f"python benchmarks/virtual.py {part}"
    for part in ("ns3", "sweep", "busy", "agreement")
}
PARTS = {
    "link": "python benchmarks/link_stage.py",
    "coding": "cargo bench --quiet --manifest-path dataplane/Cargo.toml --bench coding",
    "analysis": "python benchmarks/analysis.py",
    "diagnosis": "python benchmarks/diagnosis.py",
    "planning": "scripts/bench-planning",
    "peers": "python benchmarks/peers.py",
    "limits": "python benchmarks/limits.py",
    "lateness": "python benchmarks/lateness.py",
    "first-run": "python benchmarks/first_run.py",
    **_VIRTUAL,
    "workloads": "python benchmarks/workloads.py",
    "starlink": "python benchmarks/starlink.py",
    "advice": "python benchmarks/advice.py",
    "packing": "python benchmarks/packing.py density --period-s 60",
    "twenty": "env SATBED_ATTEMPTS=1 python benchmarks/packing.py density --period-s 600 "
    f"{_TWENTY_AT_ONCE}",
    "packed-or-alone": f"python benchmarks/packing.py agreement --period-s 60 {_TWENTY_AT_ONCE}",
    "ssh": "python benchmarks/hosts.py agreement",
    "skew": "python benchmarks/hosts.py skew",
}
_OWN_PAGES = {"lateness": ROOT / "docs" / "lateness.md", "advice": ROOT / "docs" / "recommend.md"}
_OWN_PAGES["diagnosis"] = ROOT / "docs" / "diagnosis.md"
_OWN_PAGES["starlink"] = ROOT / "docs" / "codes.md"
_OWN_PAGES |= dict.fromkeys(_VIRTUAL, ROOT / "docs" / "virtual.md")
_NEED_ROOT = ("ssh", "skew")
_NEED_FILES = ("starlink",)


def with_figures(page: str, part: str, figures: str) -> str:
    block = re.compile(rf"^```text {re.escape(part)}\n.*?^```$", re.DOTALL | re.MULTILINE)
    page, count = block.subn(lambda _: f"```text {part}\n{figures.rstrip()}\n```", page)
    if count != 1:
        sys.exit(f"The page of {part} needs one block that opens with ```text {part}")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Measures satbed and its peers, and writes docs/benchmarks.md.",
        usage="scripts/bench [PART...] [-- OPTIONS FOR THOSE PARTS]",
    )
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    words = [*sys.argv[1:], "--"]
    cut = words.index("--")
    parts, options = parser.parse_args(words[:cut]).parts or list(PARTS), words[cut + 1 : -1]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    machine = "{cores} cores, {cpu}, Linux {kernel}".format_map(provenance(ROOT))
    failed = []
    for part in parts:
        if part in _NEED_ROOT and os.geteuid() != 0:
            print(f"{part} needs root, and keeps its figures", file=sys.stderr)
            continue
        if part in _NEED_FILES and not options:
            print(f"{part} needs its files after --, and keeps its figures", file=sys.stderr)
            continue
        print(f"== {part}", file=sys.stderr)
        command = [*shlex.split(PARTS[part]), *options]
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        print(done.stdout)
        if done.returncode:
            failed.append(part)
            continue
        page = _OWN_PAGES.get(part, PAGE)
        write_whole(page, with_figures(page.read_text(), part, f"# {machine}\n{done.stdout}"))
    if failed:
        sys.exit(f"These failed, and keep their figures: {', '.join(failed)}")


if __name__ == "__main__":
    main()
