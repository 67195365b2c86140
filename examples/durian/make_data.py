"""Make up a packing house's trial of two ways to tell whether a durian is ripe."""

from pathlib import Path

import numpy as np
import pandas as pd

FRUITS = 480
random = np.random.default_rng(7)

variety = random.choice(["หมอนทอง", "ชะนี", "ก้านยาว"], FRUITS, p=[0.55, 0.27, 0.18])
ripeness = random.normal(0.35, 1, FRUITS)
heard = ripeness + random.normal(0, 0.8, FRUITS)
noise = np.where(variety == "ก้านยาว", 0.8, 0.4)  # the sensor reads one variety less well
sensed = ripeness + random.normal(0, noise)

pd.DataFrame(
    {
        "พันธุ์": variety,
        "จังหวัด": random.choice(["จันทบุรี", "ระยอง", "ชุมพร"], FRUITS, p=[0.5, 0.25, 0.25]),
        "ผลผ่าจริง": np.where(ripeness > 0, "สุก", "ดิบ"),
        "ผลเคาะฟัง": np.where(heard > 0, "สุก", "ดิบ"),
        "โอกาสสุก": (1 / (1 + np.exp(-3.2 * sensed - 0.2))).round(4),
    }
).to_csv(Path(__file__).with_name("durian.csv"), index=False, lineterminator="\n")
