"""One Snakemake job: `python -m satbed.pipeline.job PARENT STEP STUDY [KEYS...]`.

Each step imports only what it needs: a sweep starts thousands, beside live runs.
"""

import atexit
import errno
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from satbed.basics.processes import end_with_parent, exit_on_signals, give_way_in_own_session
from satbed.errors import RunError, SatbedError
from satbed.pipeline.job_states import JobStates, describe
from satbed.pipeline.workspace import Workspace
from satbed.testbed.admission import Gate

if TYPE_CHECKING:
    from satbed.pipeline.sweep import Sweep

StudyStep = Callable[["Sweep"], None]
CELL_PATH = "{}/q{}/c{}/{}/r{}"
BOTTLENECK_PATH = "{}/q{}"


@contextmanager
def _working(jobs: JobStates, job: str, parent: int) -> Iterator[None]:
    """Shows the job as running. If it is told to end while its sweep goes on, it has failed."""
    with jobs.working(job):
        try:
            yield
        except SystemExit as stop:
            if stop.code == 128 + signal.SIGTERM and os.getppid() == parent:
                raise RunError("it was ended by SIGTERM before it finished") from None
            raise


def _step(name: str) -> Callable[..., None]:
    """Imports the function of that name from the module of that name."""
    step: Callable[..., None] = getattr(import_module(f"satbed.pipeline.steps.{name}"), name)
    return step


def _do(
    parent: int, step: str, name: str, keys: Sequence[str], study_step: StudyStep | None = None
) -> None:
    workspace = Workspace()
    jobs, is_experiment = JobStates(workspace), step in ("run", "linktest")
    gap_s, keys = (float(keys[0]), keys[1:]) if is_experiment else (0, keys)
    path = (BOTTLENECK_PATH if step == "linktest" else CELL_PATH).format(*keys) if keys else ""
    # Loading Python is most of a job's first burst of work, so the wait comes before that.
    if gap_s:
        Gate(workspace.root).enter(path, gap_s)

    from satbed.pipeline.sweep import Sweep
    from satbed.settings.loading import bottleneck_at, cell_at

    sweep = Sweep.frozen(name, workspace)
    if not is_experiment and not sweep.is_virtual and jobs.has_live_jobs():
        give_way_in_own_session()
    if step == "linktest":
        from satbed.pipeline.steps.experiments import test_link

        bottleneck = bottleneck_at(sweep.study, path)
        try:
            with _working(jobs, f"{step}.{sweep.link_test(bottleneck).folder.name}", parent):
                test_link(sweep, bottleneck)
        except RunError as error:
            # Its cells go on. Its state keeps the reason, and the next sweep tries again.
            print(f"The link test could not run: {error}", file=sys.stderr)
    elif path:
        cell = cell_at(sweep.study, path)
        with _working(jobs, f"{step}.{sweep.run(cell).folder.name}", parent):
            if step == "run":
                from satbed.pipeline.steps.experiments import run

                run(sweep, cell)
            else:
                _step(step)(sweep, cell)
    else:
        with _working(jobs, f"{step}.{name}", parent):
            (study_step or _step(step))(sweep)


def main(
    parent: str, step: str, study: str, *keys: str, study_step: StudyStep | None = None
) -> int:
    """Does one job and gives its exit code. A step from outside the pipeline is `study_step`."""
    exit_on_signals()
    end_with_parent(int(parent), signal.SIGTERM)
    try:
        _do(int(parent), step, study, keys, study_step)
    except SatbedError as error:
        print(error, file=sys.stderr)
        return error.exit_code
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(describe(error), file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    # Most of a job's objects come from its imports, and a search for garbage frees none of those.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.exit(main(*sys.argv[1:]))
