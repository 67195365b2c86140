"""Make up two years of personal loans, with a scorecard's grade and probability of default for each."""

from pathlib import Path

import numpy as np
import pandas as pd

GRADES = np.array(list("ABCDEF"))
GRADE_LIMITS = [0.015, 0.03, 0.06, 0.12, 0.24]
random = np.random.default_rng(11)


def loans(count: int, year: int, broker_share: float, stress: float) -> pd.DataFrame:
    """`stress` is risk, in log odds, that the scorecard does not see in brokers' loans."""
    broker = random.random(count) < broker_share
    debt_to_income = random.beta(3, 7, count) + 0.04 * broker
    bureau_score = random.normal(680 - 15 * broker, 55).round()
    log_odds = -3.1 - 0.019 * (bureau_score - 680) + 3.5 * (debt_to_income - 0.3)
    probability = 1 / (1 + np.exp(-log_odds))
    return pd.DataFrame(
        {
            "issued": np.datetime64(f"{year}-01-01") + np.sort(random.integers(0, 365, count)),
            "channel": np.where(broker, "broker", random.choice(["branch", "online"], count)),
            "bureau_score": bureau_score.astype(int),
            "debt_to_income": debt_to_income.round(2),
            "grade": GRADES[np.searchsorted(GRADE_LIMITS, probability)],
            "pd": probability.round(4),
            "defaulted": (random.random(count) < 1 / (1 + np.exp(-log_odds - stress * broker))).astype(int),
        }
    )


for name, sample in {"development": loans(4000, 2023, 0.12, 0), "out_of_time": loans(3000, 2024, 0.3, 0.35)}.items():
    sample.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False, lineterminator="\n")
