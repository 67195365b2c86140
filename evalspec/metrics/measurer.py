"""Measures parts on a sample, sharing passes among them and remembering what it has found."""

from collections.abc import Iterable, Sequence

import numpy as np

from evalspec.arrays import Floats
from evalspec.metrics import moments
from evalspec.metrics.catalogue import METRICS
from evalspec.metrics.confusion import ROWS, effective_rows
from evalspec.metrics.distributions import normal_quantile
from evalspec.metrics.fit import Fit, Part
from evalspec.metrics.groups import Grouping
from evalspec.metrics.intervals import Estimates, Spread, interval, without_rounding
from evalspec.metrics.moments import Pair
from evalspec.metrics.passes import Job, run, together
from evalspec.metrics.sample import Sample


class Measurer:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._fits: dict[Part, Fit] = {}
        self._spreads: dict[Part, Spread] = {}
        self._products: dict[Pair, Floats] = {}
        self._estimates: dict[tuple[Part, float], Estimates] = {}
        self._clusters: dict[Grouping, Floats] = {}

    def values(self, parts: Sequence[Part]) -> list[Floats]:
        """Values alone, NaN where undefined."""
        run(together(self._fit(part) for part in dict.fromkeys(parts) if part not in self._fits))
        return [np.where(np.isfinite(value := self._fits[part].value), value + 0.0, np.nan) for part in parts]

    def estimates(self, parts: Sequence[Part], level: float, pairs: Iterable[Pair] = ()) -> list[Estimates]:
        """Values with intervals. Pairs named here have their correlations found in the same passes."""
        new = [part for part in dict.fromkeys(parts) if (part, level) not in self._estimates]
        shortcuts = run(together(self._shortcut(part) for part in new))
        singles = []
        for part, found in zip(new, shortcuts, strict=True):
            if found is not None:
                self._keep_spread(part, found)
            elif part not in self._spreads and self.is_uncertain(part):
                singles.append(part)
        self._from_rows(singles, pairs)
        values = self.values(new)
        finished = run(together(self._finish(part, value, level) for part, value in zip(new, values, strict=True)))
        self._estimates.update({(part, level): found for part, found in zip(new, finished, strict=True)})
        return [self._estimates[part, level] for part in parts]

    def is_uncertain(self, part: Part) -> bool:
        """Whether a part that has been measured has influence values."""
        return self._fits[part].influence is not None

    def correlation(self, pair: Pair, level: float | None) -> Floats:
        """Of a pair named to `estimates`. With a level it is shrunk, so that a few agreeing rows prove little."""
        size = pair.first.grouping.size
        if not (self.is_uncertain(pair.first) and self.is_uncertain(pair.second)):
            return np.zeros(size)
        first, second = self._spreads[pair.first], self._spreads[pair.second]
        at = slice(None) if pair.pinned is None else pair.pinned
        direct = self._direct(pair)
        products = self._products[direct] if direct else first.squares
        if direct != pair:
            products = np.where(np.arange(size) == pair.pinned, products, 0.0)
        scale = np.sqrt(first.squares) * np.sqrt(second.squares[at])
        correlation = np.clip(np.divide(products, scale, out=np.zeros(size), where=scale > 0), -1, 1)
        if level is not None:
            units = np.minimum(first.units, second.units[at])
            correlation *= units / (units + normal_quantile(level) ** 2)
        return np.asarray(correlation)

    def _direct(self, pair: Pair) -> Pair | None:
        """The pair whose products give this one's: unclustered groups of one grouping are independent."""
        if pair.pinned is None or self.sample.clustered or pair.first.grouping is not pair.second.grouping:
            return pair
        return None if pair.first == pair.second else Pair(pair.first, pair.second)

    def _fit(self, part: Part) -> Job[None]:
        compute = METRICS[part.metric].compute
        assert compute is not None
        if part not in self._fits:
            self._fits[part] = yield from compute(self.sample, part)

    def _shortcut(self, part: Part) -> Job[Floats | None]:
        yield from self._fit(part)
        shortcut = self._fits[part].moments
        if shortcut is None or self.sample.clustered or part in self._spreads:
            return None
        return (yield from shortcut())

    def _from_rows(self, singles: list[Part], pairs: Iterable[Pair]) -> None:
        wanted = [
            pair
            for pair in dict.fromkeys(map(self._direct, pairs))
            if pair and pair not in self._products and self.is_uncertain(pair.first) and self.is_uncertain(pair.second)
        ]
        parts = [*singles, *(part for pair in wanted for part in (pair.first, pair.second))]
        if not parts:
            return
        with np.errstate(all="ignore"):
            found, products = moments.from_rows(self.sample, {p: self._fits[p] for p in parts}, singles, wanted)
        self._products.update(zip(wanted, products, strict=True))
        for part, sums in zip(singles, found, strict=True):
            self._keep_spread(part, sums)

    @np.errstate(all="ignore")
    def _keep_spread(self, part: Part, sums: Floats) -> None:
        sample, fit, grouping = self.sample, self._fits[part], part.grouping
        totals = sample.census(grouping).totals
        units, behind = totals[ROWS], effective_rows(totals) if fit.behind is None else fit.behind
        if sample.clustered:
            if grouping not in self._clusters:
                self._clusters[grouping] = moments.clusters_with(sample, grouping)
            units = self._clusters[grouping]
        squares, fourths = without_rounding(METRICS[part.metric], fit.value, sums, units)
        if sample.clustered:
            holding = moments.clusters_with(sample, grouping, fit) if ((squares == 0) & (units > 1)).any() else units
            holding = np.where(squares == 0, holding, units)
            behind = np.where((holding > 1) & (behind > 0), np.minimum(holding, behind), 0)
        self._spreads[part] = Spread(squares, fourths, units, behind, sample.clustered, sample.weighted)

    def _finish(self, part: Part, value: Floats, level: float) -> Job[Estimates]:
        metric = METRICS[part.metric]
        if part not in self._spreads:
            return Estimates.exact(value) if metric.interval == "exact" else Estimates.bare(value)
        return (yield from interval(metric, self._fits[part], value, self._spreads[part], level))
