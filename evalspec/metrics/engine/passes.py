"""Lets many metrics share each pass over the blocks.

A job is a generator. It yields the questions that it has for the blocks, and is sent each block's answers;
`together` advances several jobs in step, and `run` reads each block once for all the questions of a step.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from evalspec.arrays import Floats
from evalspec.blocks.base import Blocks

T = TypeVar("T")
V = TypeVar("V")


class Question(NamedTuple):
    source: "PassSource[Any]"
    function: Callable[[Any], Any]
    adds: bool  # the answers are arrays to be summed, so any part of a block can be asked on its own


Job = Generator[list[Question], list[list[Any]], T]


class PassSource(Generic[V]):
    """Blocks, each seen as some views. Questions travel to the blocks, so they must not hold any.

    Every view gives its own answer, but answers that add up may come from shorter `stretches` of it.
    """

    def __init__(
        self,
        views: Callable[..., Iterable[V]],
        blocks: Blocks[Any],
        *beside: Blocks[Any],
        stretches: Callable[[V], Iterable[V]] = lambda whole: (whole,),
    ) -> None:
        self.views, self.blocks, self.beside, self.stretches = views, blocks, beside, stretches

    def ask(self, function: Callable[[V], T]) -> Job[list[T]]:
        [answers] = yield [Question(self, function, adds=False)]
        return answers

    def add(self, function: Callable[[V], Floats]) -> Job[Floats]:
        [answers] = yield [Question(self, function, adds=True)]
        total: Any = sum(answers[1:], answers[0])
        return np.asarray(total)

    def answer(self, questions: list[Question]) -> list[list[Any]]:
        views, stretches = self.views, self.stretches
        asked = {index: question.function for index, question in enumerate(questions) if not question.adds}
        added = {index: question.function for index, question in enumerate(questions) if question.adds}

        def on_view(whole: V) -> dict[int, Any]:
            with np.errstate(all="ignore"):
                answers = {index: function(whole) for index, function in asked.items()}
                for stretch in stretches(whole) if added else ():
                    for index, function in added.items():
                        answers[index] = answers.get(index, 0) + function(stretch)
                return answers

        by_block = self.blocks.collect(lambda *block: list(map(on_view, views(*block))), *self.beside)
        return [[answers[index] for own in by_block for answers in own] for index in range(len(questions))]


def together(jobs: Iterable[Job[T]]) -> Job[list[T]]:
    running = dict(enumerate(jobs))
    results: list[Any] = [None] * len(running)
    replies: dict[int, Any] = dict.fromkeys(running)
    while True:
        asked: dict[int, list[Question]] = {}
        for index, reply in replies.items():
            try:
                asked[index] = running[index].send(reply)
            except StopIteration as finished:
                results[index] = finished.value
        if not asked:
            return results
        answers = iter((yield [question for questions in asked.values() for question in questions]))
        replies = {index: [next(answers) for _ in questions] for index, questions in asked.items()}


def done(result: T) -> Job[T]:
    """A job with nothing to ask."""
    yield from ()
    return result


def run(job: Job[T]) -> T:
    """Finish a job. Division by zero is expected throughout: it is how a metric comes to be undefined."""
    reply: Any = None
    with np.errstate(all="ignore"):
        while True:
            try:
                questions = job.send(reply)
            except StopIteration as finished:
                return finished.value  # type: ignore[no-any-return]
            by_source: dict[PassSource[Any], list[Question]] = {}
            for question in questions:
                by_source.setdefault(question.source, []).append(question)
            answers = {source: iter(source.answer(asked)) for source, asked in by_source.items()}
            reply = [next(answers[question.source]) for question in questions]
