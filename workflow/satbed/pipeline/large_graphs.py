"""Makes Snakemake quick on a graph of thousands of jobs, and its dry run free of writes.

This replaces private parts of Snakemake, which is one reason why its minor version is fixed.
"""

import inspect
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import snakemake.common
import snakemake.rules
from snakemake.executors import dryrun
from snakemake.persistence import PersistenceBase
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.settings.enums import Quietness

_TIMER_IS_SET = threading.Lock()


def tune_snakemake(workflow: Any) -> None:
    for module in (snakemake.common, snakemake.rules):
        vars(module)["get_function_params"] = _parameters
    JobScheduler._schedule_reevalutation = _set_one_timer
    # A dry run would leave the times of all files behind, for `--trust-io-cache`.
    PersistenceBase.save_iocache = lambda _: None
    # A dry run would describe each job in full, even where it is told to print none of them.
    if Quietness.RULES in (workflow.output_settings.quiet or ()):
        dryrun.Executor.printjob = lambda *_: None


def _set_one_timer(scheduler: Any, delay: float) -> None:
    """Has the scheduler look at its jobs again after `delay`, unless it is due to already.

    Snakemake sets a timer after every look, and looks when a timer fires or a job ends. So each
    job that has ended would add one look a second, until a long sweep lost a whole core to them.
    """

    def wake() -> None:
        _TIMER_IS_SET.release()
        scheduler._open_jobs.release()

    if _TIMER_IS_SET.acquire(blocking=False):
        threading.Timer(delay, wake).start()


def _parameters(function: Callable[..., Any]) -> Any:
    """Stands in for Snakemake's `get_function_params`, which it calls twenty times for each job."""
    if given := getattr(function, snakemake.common.FUNC_OVERWRITE_PARAMS_ATTR, None):
        return given
    if inspect.ismethod(function):
        return _method_parameters(function.__func__)
    return inspect.signature(function).parameters


@cache
def _method_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    _, *others = inspect.signature(function).parameters.items()
    return dict(others)
