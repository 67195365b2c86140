"""Make up a year of job applications, scored by a screening tool that marks down gaps in employment."""

from pathlib import Path

import numpy as np
import pandas as pd

APPLICANTS = 3200
random = np.random.default_rng(3)

sex = random.choice(["female", "male", ""], APPLICANTS, p=[0.46, 0.5, 0.04])
age = (20 + random.gamma(3, 5.5, APPLICANTS)).clip(max=66).astype(int)
skill = random.normal(0, 1, APPLICANTS)
career_gap = random.random(APPLICANTS) < np.where(age >= 40, np.where(sex == "female", 0.6, 0.2), 0.12)

pd.DataFrame(
    {
        "sex": sex,
        "age": age,
        "role": random.choice(["support", "sales", "warehouse"], APPLICANTS),
        "career_gap": np.where(career_gap, "yes", "no"),
        "screening_score": (58 + 12 * skill - 13 * career_gap + random.normal(0, 7, APPLICANTS)).clip(0, 100).round(1),
        "work_sample": np.where(skill + random.normal(0, 0.5, APPLICANTS) > 0.1, "passed", "failed"),
    }
).to_csv(Path(__file__).with_name("applicants.csv"), index=False, lineterminator="\n")
