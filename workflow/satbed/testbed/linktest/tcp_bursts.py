"""The link test's fifth stage: bursts of real TCP, each of which fits the empty queue.

An emulator behind a card with receive offload passes the UDP stages, and yet drops such bursts.
"""

from typing_extensions import TypedDict

from satbed.store.linktests import StageResult
from satbed.testbed.linktest.plan import ExpectedLink

_BURSTS = 8
# Linux's initial window.
_SEGMENTS = 10
_QUEUE_SHARE = 0.5
# The time between bursts, in multiples of the time that one takes on the link.
_SPACING = 2
_LEAST_GAP_MS = 10
_SPORADIC_LOSSES = 1
# Linux sends a lost SYN again after this, and delays an ACK by less.
_RETRY_MS = 1000


class BurstsSpec(TypedDict):
    count: int
    segments: int
    most_bytes: int
    gap_ns: int
    patience_ms: int


class BurstLog(TypedDict):
    connections: int
    sent_segments: int
    lost_segments: int


def bursts_for(link: ExpectedLink) -> BurstsSpec:
    packets = min(_SEGMENTS, link.queue_packets)
    gap_ms = max(_LEAST_GAP_MS, _SPACING * packets * link.service_ms)
    return {
        "count": _BURSTS,
        "segments": _SEGMENTS,
        "most_bytes": round(_QUEUE_SHARE * link.queue_kb * 1000),
        "gap_ns": round(gap_ms * 1e6),
        "patience_ms": round(_RETRY_MS + 2000 * link.linger_s),
    }


def bursts_s(link: ExpectedLink) -> float:
    """Gives the time that the stage takes on a sound link."""
    return _BURSTS * bursts_for(link)["gap_ns"] / 1e9 + 2 * link.bare_rtt_ms / 1000


def judge_bursts(log: BurstLog) -> StageResult:
    sent, lost = log["sent_segments"], log["lost_segments"]
    unmade = _BURSTS - log["connections"]
    passed = unmade <= _SPORADIC_LOSSES and lost <= _SPORADIC_LOSSES
    if unmade > _SPORADIC_LOSSES:
        verdict = f"{unmade} of {_BURSTS} connections failed; let TCP through to the probes' port"
    elif passed:
        verdict = f"{lost or 'none'} of {sent} segments {'was' if lost else 'were'} lost"
    else:
        verdict = (
            f"{lost} of {sent} segments were lost, although each burst fits the queue; if UDP "
            "passes, switch off receive offload (GRO and LRO) on the emulator's interfaces"
        )
    return StageResult(
        number=5,
        name="bursts of TCP",
        passed=passed,
        verdict=verdict,
        sent=sent,
        rtt_ms=None,
        loss_pct=100 * lost / sent if sent else 100,
        delivered_mbps=None,
    )
