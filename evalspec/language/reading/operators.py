"""What row expressions and metric expressions share."""

from evalspec.language.parsing.syntax import Item, SyntaxNode, Token
from evalspec.language.spec import Expression, Number, Operation

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def word(item: Item) -> str:
    """An operator, or the name before parentheses or a dot."""
    assert isinstance(item, Token)
    return item.value


def arguments(node: SyntaxNode) -> list[Item]:
    """What stands between the parentheses of a call or of `in`."""
    opening = next(i for i, part in enumerate(node.children) if isinstance(part, Token) and part.type == "LPAR")
    return list(node.children[opening + 1 : -1 : 2])


def signed(node: SyntaxNode, operand: Expression) -> Expression:
    """`-x` or `+x`. A negative number is a Number."""
    if word(node.children[0]) == "+":
        return operand
    if isinstance(operand, Number):
        return Number(0.0 - operand.value, node.at)
    return Operation("negate", (operand,), node.at)
