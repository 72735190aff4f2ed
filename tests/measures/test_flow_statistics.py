import numpy as np
import pandas as pd
import pytest
from scipy import stats

from satbed.measures.packets.flows import flow_series
from satbed.measures.topics.completion import censored_quantile, completion_measures
from satbed.measures.topics.rates import drift_pct


def test_waits_that_never_ended_lengthen_a_quantile():
    assert censored_quantile([1, 2, 3], [True] * 3, 0.5) == 2
    assert censored_quantile([1, 2, 3, 9, 9], [True] * 3 + [False] * 2, 0.5) == 3
    assert censored_quantile([0.1, 0.1, 1, 2, 3], [False] * 2 + [True] * 3, 0.5) == 2
    assert censored_quantile([1, 9, 9], [True, False, False], 0.5) is None


@pytest.mark.parametrize("seed", range(50))
def test_the_quantiles_of_unfinished_waits_are_those_of_scipy(seed):
    random = np.random.default_rng(seed)
    waits, came = random.integers(0, 20, 60), random.random(60) < random.random()
    curve = stats.ecdf(stats.CensoredData.right_censored(waits, ~came)).sf
    for share in (0.25, 0.5, 0.95):
        reached = curve.quantiles[curve.probabilities <= 1 - share + 1e-9]
        assert censored_quantile(waits, came, share) == next(iter(reached), None)


def test_completion_is_by_size_and_of_flows_that_started_in_the_period():
    downloads = pd.DataFrame(
        [
            (500, -1, 8, 8, "complete"),
            (1000, 1, 2, 2, "complete"),
            (1001, 1, 2.5, 4, "complete"),
            (5e6, 2, 3, None, "unfinished"),
            (5e4, 3, None, 3.5, "refused"),
        ],
        columns=["requested_bytes", "started_s", "first_byte_s", "ended_s", "outcome"],
    )
    measures, sizes = completion_measures(downloads, 10)
    assert list(sizes.flows) == [1, 1, 1, 0, 1]
    assert (measures["completion_tiny_median_s"], measures["completion_small_p95_s"]) == (1, 3)
    assert measures["completion_medium_median_s"] is measures["completion_huge_median_s"] is None
    assert (measures["ttfb_huge_median_ms"], measures["ttfb_small_median_ms"]) == (1000, 1500)
    assert (measures["flows_unfinished"], measures["flows_failed"]) == (1, 1)


def test_a_flow_is_concurrent_from_its_syn_to_its_last_byte():
    flows = pd.DataFrame(
        [(-1, 0.15, 0.9, "fin"), (0.1, 0.12, 0.3, None)],
        columns=["start_s", "down_last_byte_s", "end_s", "ending"],
    ).assign(up_last_byte_s=float("nan"))
    series = flow_series(flows, range(4))
    assert list(series.flows) == [0, 1, 0, 0]
    assert list(series.flows_concurrent) == [1, 1.5, 1, 0]


def test_drift_is_the_second_half_less_the_first():
    assert drift_pct(pd.Series([9, 9, 11, 11])) == pytest.approx(20)
    assert drift_pct(pd.Series([0, 0])) is None
