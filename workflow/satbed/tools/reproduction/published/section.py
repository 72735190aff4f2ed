"""A section of the reproduction page, and the measures of which its claims are made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from satbed.tools.reproduction.claims import (
    Claim,
    Values,
    value_of,
)

SHAPER = "geo16-shaper"
TITRATED = "titrated-60-6"
goodput = partial(value_of, "goodput_mbps")
transfer = partial(value_of, "transfer_mbps")
sent = partial(value_of, "transfer_sender_mbps")
used = partial(value_of, "utilisation_pct")


@dataclass(frozen=True)
class Section:
    title: str
    studies: tuple[str, ...]
    """The studies' names, without endings such as `-short`. The first names the figure."""
    setting: str
    claims: tuple[Claim, ...] = ()
    baseline: str | None = None
    """The code with which the others are compared in pairs."""
    refers_to: tuple[str, ...] = ()
    """Studies of other sections, whose runs the claims may use too."""


def against_uncoded(
    compare: Callable[[Values, Values], Values],
    measure: Callable[..., Values],
    code: str,
    **keys: object,
) -> Values:
    return compare(measure(code=code, **keys), measure(code="uncoded", **keys))
