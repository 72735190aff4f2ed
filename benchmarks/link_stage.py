"""The link stage's speed on one core and the virtual clock: the best of three runs."""

import json
import subprocess

from satbed.installation import node_program


def main() -> None:
    runs = [json.loads(subprocess.check_output([node_program(), "bench-link"])) for _ in range(3)]
    for discipline in runs[0]:
        best = max(run[discipline]["delivered_per_s"] for run in runs)
        print(f"{discipline:<10}{best / 1e6:5.1f} million packets a second")


if __name__ == "__main__":
    main()
