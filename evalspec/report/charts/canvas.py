"""The geometry of charts. Only numbers are written inside the SVG; words stay in HTML, where every script is shaped."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil, log

from msgspec import Struct

from evalspec.record.types import Estimate
from evalspec.report.charts.scales import AxisScale, legible
from evalspec.report.page.document import Element

WIDTH, HEIGHT = 320, 192
_TOP, _BOTTOM = 6, HEIGHT - 18
_DIGIT = 5.6  # the width of one in a tick's label
_FEW_CATEGORIES = 5  # so few are all named under an axis, however long their labels

Point = tuple[float, float]


class Pen(Struct, frozen=True):
    """Series differ in dashes and in the shape of their points, so that they can be told apart in grey."""

    colour: str
    dashes: str = ""
    marker: str = "m-3.4 0c0-4.5 6.8-4.5 6.8 0c0 4.5-6.8 4.5-6.8 0z"
    width: float = 1.6


PENS = (
    Pen("#1f4e79"),
    Pen("#c2571a", "6 2.5", "m-2.9-2.9h5.8v5.8h-5.8z"),
    Pen("#23836f", "1.6 2", "m0-3.9l3.7 6.6h-7.4z"),
    Pen("#7a5195", "8 2.5 1.6 2.5", "m0-4l4 4l-4 4l-4-4z"),
)
GUIDE = Pen("#7d8794", "3 3", width=0.8)
SHADES = ("#a9c1da", "#7fa1c4", "#557fab", "#33608f", "#143a5e")


class Mark(Struct, frozen=True):
    path: str
    stroke: str = "none"
    width: float = 1
    dashes: str = ""
    fill: str = "none"


class Key(Struct, frozen=True):
    label: str
    pen: Pen
    marked: bool


class Plot(Element, frozen=True):
    template = "plot"
    title: str
    note: str
    x_title: str
    y_title: str
    box: tuple[float, float, float, float]  # left, top, right, bottom
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    categories: list[tuple[float, float, str]]  # gap before and width, in percent of the figure, and label
    marks: list[Mark]
    legend: list[Key]
    size: tuple[int, int] = (WIDTH, HEIGHT)


def category_scale(count: int) -> AxisScale:
    """For things in order, at 0, 1, 2…"""
    return AxisScale(-0.5, count - 0.5, 1)


def staircase(points: Sequence[Point]) -> list[Point]:
    """Each point's height holds from the previous point's x to its own. Steps too narrow to see are not drawn."""
    narrow = abs(points[-1][0] - points[0][0]) / 80
    corners = []
    for (before, _), (x, y) in pairwise(points):
        corners += [(before, y), (x, y)] if abs(x - before) > narrow else [(x, y)]
    return corners


def above(points: Iterable[Point], floor: float) -> list[list[Point]]:
    """The stretches of a line that are not below `floor`, each ending where it crosses."""
    stretches: list[list[Point]] = [[]]
    for (x0, y0), (x1, y1) in pairwise(points):
        if y0 >= floor:
            stretches[-1].append((x0, y0))
        if (y0 < floor) != (y1 < floor):
            stretches[-1].append((x0 + (x1 - x0) * (floor - y0) / (y1 - y0), floor))
        if y1 >= floor:
            stretches[-1].append((x1, y1))
        elif stretches[-1]:
            stretches.append([])
    return [list(dict.fromkeys(stretch)) for stretch in stretches if stretch]


def thinned(points: Sequence[Point]) -> list[Point]:
    """Without the points that the eye cannot tell from the one before, or that lie along a level or upright run."""
    kept: list[Point] = []
    for index, (x, y) in enumerate(points):
        if kept and index < len(points) - 1 and abs(x - kept[-1][0]) + abs(y - kept[-1][1]) < 1.5:
            continue
        if len(kept) > 1:
            (x0, y0), (x1, y1) = kept[-2:]
            if (x0 == x1 == x and (y0 < y1) == (y1 < y)) or (y0 == y1 == y and (x0 < x1) == (x1 < x)):
                kept.pop()
        kept.append((x, y))
    return kept


def shade(rows: float, most: float) -> str:
    """Darker for more rows, on a logarithmic scale."""
    if most <= 1:
        return SHADES[2]
    return SHADES[round((len(SHADES) - 1) * log(max(rows, 1)) / log(most))]


class Canvas:
    def __init__(self, x: AxisScale, y: AxisScale, categories: Sequence[str] = ()) -> None:
        self._x, self._y, self._categories = x, y, categories
        self._left = round(max(26, 8 + _DIGIT * max((len(label) for _, label in y.ticks()), default=0)))
        self._right = WIDTH - round(max(14, 0 if categories else 2 + _DIGIT * len(x.ticks()[-1][1]) / 2))
        self._marks: list[Mark] = []
        self._legend: list[Key] = []

    def _across(self, share: float) -> float:
        return round(self._left + share * (self._right - self._left), 1)

    def _up(self, share: float) -> float:
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)

    def _place(self, x: float, y: float) -> Point:
        return self._across(self._x.share(x)), self._up(self._y.share(y))

    def key(self, label: str, pen: Pen, *, marked: bool = False) -> None:
        self._legend.append(Key(label, pen, marked))

    def line(self, points: Iterable[Point], pen: Pen) -> None:
        placed = thinned([self._place(x, y) for x, y in points])
        if len(placed) > 1:
            path = "M" + " ".join(f"{x:g} {y:g}" for x, y in placed)
            self._marks.append(Mark(path, pen.colour, pen.width, pen.dashes))

    def points(self, points: Iterable[Point], pen: Pen) -> None:
        if path := "".join("M{:g} {:g}".format(*self._place(x, y)) + pen.marker for x, y in points):
            self._marks.append(Mark(path, "#fff", 0.7, fill=pen.colour))

    def estimates(self, estimates: Sequence[tuple[float, Estimate]], pen: Pen, *, joined: bool = True) -> None:
        """Points, each with its interval. An undefined one breaks the line that joins them."""
        runs: list[list[Point]] = [[]]
        whiskers = ""
        for x, estimate in estimates:
            if estimate.value is None:
                runs.append([])
                continue
            runs[-1].append((x, estimate.value))
            if estimate.lower is not None and estimate.upper is not None:
                across, low = self._place(x, estimate.lower)
                whiskers += f"M{across:g} {low:g}V{self._place(x, estimate.upper)[1]:g}"
        if whiskers:
            self._marks.append(Mark(whiskers, pen.colour, 0.9))
        for run in runs if joined else []:
            self.line(run, pen)
        self.points([point for run in runs for point in run if len(estimates) <= 40 or len(run) == 1], pen)

    def boxes(self, boxes: Iterable[tuple[float, float, float, float]], fill: str, stroke: str = "none") -> None:
        """Rectangles, each given by two opposite corners."""
        path = ""
        for x0, y0, x1, y1 in boxes:
            (left, bottom), (right, top) = self._place(x0, y0), self._place(x1, y1)
            path += f"M{left:g} {bottom:g}H{right:g}V{top:g}H{left:g}z"
        if path:
            self._marks.append(Mark(path, stroke, 0.5, fill=fill))

    def plot(self, title: str, note: str, x_title: str, y_title: str) -> Plot:
        ticks = [] if self._categories else legible(self._x.ticks(), int((self._right - self._left) / _DIGIT))
        return Plot(
            title,
            note,
            x_title,
            y_title,
            (self._left, _TOP, self._right, _BOTTOM),
            [(self._across(share), label) for share, label in ticks],
            [(self._up(share), label) for share, label in self._y.ticks()],
            self._named_categories(),
            self._marks,
            self._legend,
            (WIDTH, _BOTTOM + 3 if self._categories else HEIGHT),
        )

    def _named_categories(self) -> list[tuple[float, float, str]]:
        """Each label centred under its position; of many, every second or third."""
        if not self._categories:
            return []
        longest = max(map(len, self._categories))
        most = max(3, 48 // (longest + 2))
        stride = 1 if len(self._categories) <= _FEW_CATEGORIES else ceil(len(self._categories) / most)
        width = stride * (self._right - self._left) / len(self._categories)
        named, edge = [], 0.0
        for index in range((stride - 1) // 2, len(self._categories), stride):
            start = self._across(self._x.share(index)) - width / 2
            if start + width <= WIDTH:
                label = self._categories[index]
                short = label if len(label) <= 20 else f"{label[:9]}…{label[-9:]}"
                named.append((round(100 * (start - edge) / WIDTH, 2), round(100 * width / WIDTH, 2), short))
                edge = start + width
        return named
