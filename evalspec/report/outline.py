"""Finding one's way about a recorded tree. Nothing here recurses, since a tree may be thousands of levels deep."""

from evalspec.record import Node, Tree
from evalspec.report.writer import Writer


def readable(w: Writer, condition: str) -> str:
    """A condition as the learners wrote it, with proper signs and in the report's language."""
    if condition.endswith(" is missing"):
        return w.say("{feature} is missing", feature=condition.removesuffix(" is missing"))
    if condition.endswith(" is not missing"):
        return w.say("{feature} is not missing", feature=condition.removesuffix(" is not missing"))
    if condition.endswith(" is any other value"):
        return w.say("{feature} is any other value", feature=condition.removesuffix(" is any other value"))
    if condition.endswith(" (no branch)"):
        return w.say("{condition} (no branch)", condition=condition.removesuffix(" (no branch)"))
    return condition if " = " in condition else condition.replace(" <= ", " ≤ ")


def outcome(w: Writer, prediction: str | float | None) -> str:
    return w.say("withheld") if prediction is None else w.label(prediction)


def size(w: Writer, node: Node) -> str:
    if node.rows is None:
        return w.say("under {n} rows", n=w.results.report.min_rows)
    return w.count("{n} row", "{n} rows", node.rows)


def share_right(node: Node) -> float | None:
    """The share of a node's rows that are of the class it predicts, if the record tells."""
    masses = [mass for mass in node.distribution.values() if mass is not None]
    if not sum(masses) or len(masses) < len(node.distribution):
        return None
    return (node.distribution.get(str(node.prediction)) or 0) / sum(masses)


class Outline:
    def __init__(self, tree: Tree) -> None:
        self.root = tree.nodes[0]
        self._nodes = {node.id: node for node in tree.nodes}
        self._children: dict[int, list[Node]] = {node.id: [] for node in tree.nodes}
        for node in tree.nodes:
            if node.parent is not None:
                self._children[node.parent].append(node)

    def children(self, node: Node) -> list[Node]:
        return self._children[node.id]

    def answer(self, node: Node) -> str:
        """The node's condition without its feature: `= sunny`, `≤ 60`."""
        if node.parent is None or node.condition is None:
            return ""
        answer = node.condition.removeprefix(f"{self._nodes[node.parent].feature} ")
        return "≤" + answer[2:] if answer.startswith("<=") else answer

    def path(self, node: Node) -> list[str]:
        """The conditions that lead to the node, without those that a later, tighter one implies."""
        conditions: dict[tuple[str | None, str], str] = {}
        while node.parent is not None:
            parent, answer = self._nodes[node.parent], self.answer(node)
            conditions.setdefault((parent.feature, answer[:1]), f"{parent.feature} {answer}")
            node = parent
        return list(conditions.values())[::-1]
