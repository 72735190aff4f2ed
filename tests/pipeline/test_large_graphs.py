import subprocess
import sys

SNAKEFILE = """
import threading

from satbed.pipeline.large_graphs import tune_snakemake

tune_snakemake(workflow)

def timers(_):
    return sum(isinstance(thread, threading.Timer) for thread in threading.enumerate())

rule all:
    input: expand("{job}.timers", job=range(20))

rule count:
    output: "{job}.timers"
    params: timers
    shell: "echo {params} > {output}"
"""


def test_finished_jobs_leave_no_timers_that_keep_snakemake_busy(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    # The limit holds the jobs up halfway, and then only a timer can start the others.
    options = ["--cores", "1", "--scheduler", "greedy", "--max-jobs-per-timespan", "12/1s"]
    subprocess.run(
        [sys.executable, "-m", "snakemake", *options], cwd=tmp_path, check=True, timeout=60
    )
    timers = [int(path.read_text()) for path in tmp_path.glob("*.timers")]
    assert len(timers) == 20
    # A timer that has just fired may still be ending.
    assert 1 <= max(timers) <= 3
