"""Works out the value of each `param`: `--set` overrides the using file, which overrides a used one."""

import re
from collections.abc import Iterable, Mapping
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from evalspec.diagnostics import Place, did_you_mean
from evalspec.language.labels import NUMBER
from evalspec.language.layout import quoted
from evalspec.language.parsing.syntax import NAMES, Statement, Token, is_name_character
from evalspec.language.reading.problems import Problems, Refusal, also_on, in_dependency_order
from evalspec.language.reading.words import Context, StatementBlock, Words, number_of
from evalspec.language.vocabulary import TOP


class ParamDefinition(Struct, frozen=True):
    name: str
    at: Place
    statement: Statement

    @property
    def written(self) -> list[Token]:
        """The value, with its sign if it has one."""
        return [item for item in self.statement.items[3:] if isinstance(item, Token)]


def definitions(statements: Iterable[Statement], problems: Problems) -> list[ParamDefinition]:
    """The `param` statements of one file."""
    found: dict[str, ParamDefinition] = {}

    def read(words: Words) -> None:
        name = words.literal("a name", NAMES)
        if not name.value or not all(map(is_name_character, name.value)):
            raise Refusal("a parameter's name has only letters, digits and _", name.at)
        if earlier := found.get(name.value):
            raise Refusal(f'the parameter "{name.value}" is given twice', name.at, also_on(earlier.at, name.at))
        words.expect("=")
        if not words.accept("-"):
            words.accept("+")
        if not words.peek():
            raise words.wanted("a number or text in quotes")
        words.take()
        words.end()
        found[name.value] = ParamDefinition(name.value, name.at, words.statement)

    StatementBlock(statements, TOP, Context(problems)).every("param", read)
    return list(found.values())


def prevailing(
    params: Iterable[ParamDefinition], reaches: Mapping[str, set[str]], problems: Problems
) -> dict[str, ParamDefinition]:
    """For each name, the definition that no using file overrides."""
    by_name: dict[str, list[ParamDefinition]] = {}
    for param in params:
        by_name.setdefault(param.name, []).append(param)
    chosen = {}
    for name, rivals in by_name.items():
        overridden = set().union(*(reaches[rival.at.path] for rival in rivals)) if len(rivals) > 1 else set()
        chosen[name], *others = [rival for rival in rivals if rival.at.path not in overridden]
        for other in others:
            if [token.text for token in other.written] != [token.text for token in chosen[name].written]:
                hint = also_on(chosen[name].at, other.at, "set it in the file that uses both")
                problems.add(f'two used files give the parameter "{name}" different values', other.at, hint)
    return chosen


def in_force(
    params: Mapping[str, ParamDefinition], overrides: Mapping[str, str | float], problems: Problems
) -> dict[str, Token]:
    """Each parameter's value, as a STRING or a NUMBER."""
    for name in overrides:
        if name not in params and not problems.doubts("param"):
            hint = did_you_mean(name, params) or (f"it has {', '.join(params)}" if params else "it has none")
            problems.add(f'the spec has no parameter "{name}" to set', None, hint)
    values: dict[str, Token] = {}
    context = Context(problems, values)

    def evaluate(param: ParamDefinition) -> Token:
        token = Words(param.statement, TOP, context, start=3).literal("a number or text in quotes")
        if token.type in NAMES:
            token = replace(token, type="STRING", text=quoted(token.value))
        token = _overridden(token, param, overrides[param.name]) if param.name in overrides else token
        value_of(token)
        return token

    uses = {name: [t.value for t in param.written if t.type == "PARAMETER"] for name, param in params.items()}
    for name in in_dependency_order(uses, {name: param.at for name, param in params.items()}, "parameter", problems):
        if value := context.attempt(partial(evaluate, params[name])):
            values[name] = value
        else:
            problems.doubt(f"param {name}")
    for name in params.keys() - values.keys():
        problems.doubt(f"param {name}")
    return {name: values[name] for name in params if name in values}


def value_of(token: Token) -> float | str:
    return number_of(token) if token.type == "NUMBER" else token.value


def _overridden(own: Token, param: ParamDefinition, given: str | float) -> Token:
    text = given if isinstance(given, str) else str(given).lower().removesuffix(".0")
    if own.type == "STRING":
        if not text.isprintable() and any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text):
            raise Refusal(f'the value given for "{param.name}" is not UTF-8 text', param.at)
        return replace(own, text=quoted(text))
    if not re.fullmatch(f"{NUMBER}%?", text.strip()):
        hint = "write it as 0.8 or 80%"
        raise Refusal(f'"{param.name}" is a number, so it cannot be set to "{text}"', param.at, hint)
    value = number_of(replace(own, text=text.strip()))
    # Spelled from its value alone, which is all that a record keeps for running again.
    spelled = replace(own, text=repr(value).removesuffix(".0"), set_as_percentage=text.strip().endswith("%"))
    return own if value == number_of(own) else spelled
