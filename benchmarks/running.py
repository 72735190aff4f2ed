"""Runs the installed `satbed` command, as its users do."""

import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

import satbed

SATBED = Path(sysconfig.get_path("scripts"), "satbed")


def runs_of(study: dict[str, Any], root: Path) -> pd.DataFrame:
    """Runs a study in the workspace `root` as far as its table of runs, and gives that table."""
    name = study["study"]
    (root / f"{name}.yaml").write_text(yaml.safe_dump(study))
    command = [SATBED, "run", f"{name}.yaml", f"results/{name}/tables/runs.csv", "--quiet", "all"]
    subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE)
    return satbed.load_runs(root / "results" / name)
