"""Checks that evalspec and a peer found the same numbers."""

import json
import math
import re
from pathlib import Path

from benchmarks.timing import Failed

Numbers = dict[str, dict[str, float]]  # "all", a slice's label, "width" or "tree"; then the metric


def recorded(results: Path) -> Numbers:
    """The first model's numbers, arranged as the peers print theirs."""
    model = next(iter(json.loads(results.read_bytes())["models"].values()))
    groups = {"all": model} | {" ".join(map(str, each["by"].values())): each for each in model.get("slices", [])}
    numbers = {
        label: {name: estimate["value"] for name, estimate in group["metrics"].items()}
        for label, group in groups.items()
    }
    numbers["width"] = {
        name: estimate["upper"] - estimate["lower"]
        for name, estimate in model["metrics"].items()
        if estimate.get("lower") is not None
    }
    if "tree" in model:
        numbers["tree"] = {name: model["tree"][name] for name in ("leaves", "training_accuracy")}
    return numbers


def printed_by_weka(output: str) -> Numbers:
    right, rows = (
        int(re.findall(rf"{title}\s+(\d+)", output)[0]) for title in ("Classified Instances", "of Instances")
    )
    tree = {"training_accuracy": right / rows}
    if leaves := re.search(r"Number of Leaves\s*:\s*(\d+)", output):
        tree["leaves"] = int(leaves[1])
    return {"tree": tree}


def check_agreement(ours: Numbers, theirs: Numbers, tolerance: float) -> int:
    """Require each of their numbers among ours, to a relative tolerance; return how many there are."""
    pairs = [
        (f"{name} ({group})", ours.get(group, {}).get(name, math.nan), value)
        for group, values in theirs.items()
        for name, value in values.items()
    ]
    if not pairs:
        raise Failed("there is no number to compare")
    for what, our, their in pairs:
        if our != their and (None in (our, their) or not math.isclose(our, their, rel_tol=tolerance, abs_tol=1e-12)):
            raise Failed(f"{what} is {our} here and {their} there")
    return len(pairs)
