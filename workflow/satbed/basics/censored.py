"""Quantiles of waits, some of which had not ended when the run did."""

from typing import Any


def censored_quantile(waits: Any, came: Any, share: float) -> float | None:
    """Gives Kaplan and Meier's estimate, in which an unfinished wait counts as at least so long.

    `came` says which waits ended. Leaving the others out would flatter the slowest set-up most.
    Gives None if too few ended.
    """
    # Commands that only read measurements need not pay for this import. scipy.stats has the
    # estimate too, but importing it would add a second to every cell of a sweep.
    import numpy as np

    waits, came = np.asarray(waits, dtype=float), np.asarray(came, dtype=bool)
    # An unfinished wait outlasts those that ended at its length.
    order = np.lexsort((~came, waits))
    still_waiting = np.cumprod(1 - came[order] / np.arange(len(order), 0, -1))
    reached = waits[order][still_waiting <= 1 - share + 1e-9]
    return float(reached[0]) if len(reached) else None
