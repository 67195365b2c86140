"""A tree as a diagram of its top, continued in numbered parts that are indented lists."""

from collections import deque
from heapq import heappop, heappush

from msgspec import Struct

from evalspec.record.types import Node, Tree
from evalspec.report.numbers import amount, percent
from evalspec.report.page.document import Element
from evalspec.report.page.writer import Writer
from evalspec.report.sections.outline import Outline, branch, outcome, share_right, size

_ACROSS = 6  # boxes that fit side by side
_LEVELS_OF_BOXES = 4
_LEVELS_IN_A_PART = 7
_DEEPEST_WHEN_CUT = 4 + 5 * _LEVELS_IN_A_PART
_WHOLE_UP_TO = 350  # leaves
_NODES_WHEN_CUT = 200
_BRANCHES_WHEN_CUT = 24
_LONG = 44  # characters, beyond which a line does not fit half a page


class Twig(Struct):
    """A node as it is drawn."""

    condition: str
    outcome: str  # a leaf's prediction, or the feature that a box asks about
    detail: str
    is_leaf: bool
    sequel: str = ""  # where it continues, or why it does not
    part: int | None = None
    width: float = 100  # in percent of its parent's
    children: list["Twig"] = []


class Subtree(Struct, frozen=True):
    number: int
    path: str
    twigs: list[Twig]

    def lines(self) -> int:
        twigs = list(self.twigs)
        for twig in twigs:  # grows as it is read
            twigs += twig.children
        return len(twigs)


class Diagram(Element, frozen=True):
    template = "diagram"
    title: str
    note: str
    top: Twig | None
    across: int
    parts: list[Subtree]
    narrow: bool  # whether the parts fit two abreast


def diagram(w: Writer, title: str, tree: Tree) -> Diagram:
    return _Drawing(w, tree).diagram(title)


def _leaf_detail(w: Writer, node: Node) -> str:
    """How many rows reach the node, and how many of them are of the class that it predicts."""
    right = share_right(node)
    return size(w, node) + ("" if right is None else f", {percent(right)}")


class _Drawing:
    def __init__(self, w: Writer, tree: Tree) -> None:
        self._w, self._tree, self._outline = w, tree, Outline(tree)
        self._branches = self._choose_branches()
        self._waiting: deque[tuple[int, Node]] = deque()
        self._parts = 0
        self._longest = 0

    def _choose_branches(self) -> dict[int, list[Node]]:
        """The children to draw of each node: all, or in a tree too large for that, where the most rows go."""
        whole = self._tree.leaves <= _WHOLE_UP_TO
        room = len(self._tree.nodes) if whole else _NODES_WHEN_CUT
        branches: dict[int, list[Node]] = {}
        heaviest = [(0.0, 0, 0, self._outline.root)]
        while heaviest and room > 0:
            _, _, depth, node = heappop(heaviest)
            children = self._outline.children(node)
            if not whole and len(children) > _BRANCHES_WHEN_CUT:
                children = sorted(children, key=lambda child: -(child.rows or 0))[:_BRANCHES_WHEN_CUT]
            if children and (whole or depth < _DEEPEST_WHEN_CUT):
                branches[node.id] = children
                room -= len(children)
                for child in children:
                    heappush(heaviest, (-(child.rows or 0), child.id, depth + 1, child))
        return branches

    def diagram(self, title: str) -> Diagram:
        w, root = self._w, self._outline.root
        opened, across = self._choose_boxes()
        top = self._box(root, opened)[0] if opened or root.id not in self._branches else None
        if top is None:
            self._continue(root)
        parts = []
        while self._waiting:
            number, node = self._waiting.popleft()
            parts.append(Subtree(number, self._outline.path(w, node), self._lines(node, 1)))
        notes = [w.say("Follow the branch whose condition holds until a prediction, in bold, is reached.")]
        if any(node.distribution for node in self._tree.nodes):
            notes.append(w.say("Beside it are the training rows there, and the share of them that it gets right."))
        drawn = sum(child.feature is None for children in self._branches.values() for child in children)
        if self._branches and drawn < self._tree.leaves:
            leaves = {"drawn": amount(drawn), "leaves": amount(self._tree.leaves)}
            notes.append(w.say("The tree is cut short: {drawn} of its {leaves} leaves are drawn.", **leaves))
        return Diagram(title, " ".join(notes), top, across, parts, self._longest <= _LONG)

    def _choose_boxes(self) -> tuple[set[int], int]:
        """The nodes whose children are drawn as boxes, level by level while they fit; and how many stand abreast."""
        opened: set[int] = set()
        across, level = 1, [self._outline.root]
        for _ in range(_LEVELS_OF_BOXES + (self._tree.leaves <= _ACROSS)):
            below = []
            for node in sorted(level, key=lambda node: -(node.rows or 0)):
                children = self._branches.get(node.id, [])
                if children and across + len(children) - 1 <= _ACROSS:
                    opened.add(node.id)
                    across += len(children) - 1
                    below += children
            level = below
        return opened, across

    def _continue(self, node: Node) -> int:
        self._parts += 1
        self._waiting.append((self._parts, node))
        return self._parts

    def _twig(self, node: Node, condition: str, *, last: bool) -> Twig:
        """`last` is for a node whose children, if it has any, are not drawn here."""
        w = self._w
        if node.feature is None:
            return Twig(condition, outcome(w, node.prediction), _leaf_detail(w, node), is_leaf=True)
        twig = Twig(condition, node.feature, size(w, node), is_leaf=False)
        if node.id not in self._branches:
            twig.sequel = w.say("not drawn further")
        elif last:
            twig.part = self._continue(node)
            twig.sequel = w.say("see part {number}", number=twig.part)
        return twig

    def _box(self, node: Node, opened: set[int]) -> tuple[Twig, int]:
        """The box with those under it, and how many boxes wide they are."""
        twig = self._twig(node, branch(self._w, node, with_feature=False), last=node.id not in opened)
        below = [self._box(child, opened) for child in self._branches[node.id]] if node.id in opened else []
        across = sum(width for _, width in below) or 1
        for child, width in below:
            child.width = int(9990 * width / across) / 100  # a hair short, or the last could wrap
            twig.children.append(child)
        return twig, across

    def _lines(self, node: Node, level: int) -> list[Twig]:
        lines = []
        for child in self._branches[node.id]:
            # A node's leaves are not worth a part of their own.
            only_leaves = all(below.feature is None for below in self._branches.get(child.id, []))
            last = level >= _LEVELS_IN_A_PART and not only_leaves
            twig = self._twig(child, branch(self._w, child), last=last)
            self._longest = max(self._longest, len(twig.condition) + len(twig.outcome) * twig.is_leaf)
            if child.id in self._branches and not last:
                twig.children = self._lines(child, level + 1)
            lines.append(twig)
        if hidden := len(self._outline.children(node)) - len(lines):
            more = self._w.count("{n} smaller branch", "{n} smaller branches", hidden)
            lines.append(Twig("…", "", more, is_leaf=False))
        return lines
