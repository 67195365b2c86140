"""What can be told of a row expression from its form, without any rows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from evalspec.data.planning.resolve import Field, Recipe
from evalspec.data.values.labels import spell_number
from evalspec.language.spec import Column, Expression, Label, Number, Operation

Kind = Literal["number", "label", "condition", "any"]
Term = Expression | Field

CONDITIONS = {"==", "!=", "<", "<=", ">", ">=", "and", "or", "not", "in", "missing"}


def cut_labels(edges: Sequence[Expression]) -> list[str]:
    names = [spell_number(edge) for edge in literal_values(edges)]
    return [f"< {names[0]}", *(f"{low} to < {high}" for low, high in pairwise(names)), f">= {names[-1]}"]


def kind_of(recipe: Recipe, term: Term, known: dict[Field, Kind] | None = None) -> Kind:
    """What a term is by its form alone. A column of a file can be read as anything."""
    known = {} if known is None else known
    match recipe.fields[term.name] if isinstance(term, Column) else term:
        case Field() as field if field in recipe.derived and field not in recipe.relabels:
            if field not in known:
                known[field] = kind_of(recipe, recipe.derived[field], known)
            return known[field]
        case Label() | Operation("month" | "quarter" | "cut"):
            return "label"
        case Operation("if", (_, *branches)):
            kinds = {kind_of(recipe, branch, known) for branch in branches}
            return "label" if "label" in kinds else "number" if "number" in kinds else min(kinds)
        case Operation(name) if name in CONDITIONS:
            return "condition"
        case Number() | Operation():
            return "number"
    return "any"


def written_labels(recipe: Recipe, term: Expression) -> list[Label]:
    """The labels in quotes that a term may come to, by way of derived columns and `if`."""
    labels, pending, seen = [], [term], set()
    while pending:
        match pending.pop():
            case Label() as label:
                labels.append(label)
            case Column(name) if name not in seen and (field := recipe.fields[name]) in recipe.derived:
                seen.add(name)
                pending.append(recipe.derived[field])
            case Operation("if", (_, *branches)):
                pending += branches
    return labels


def literal_values(literals: Sequence[Expression]) -> list[float]:
    return [float(literal.value) for literal in literals if isinstance(literal, Number)]
