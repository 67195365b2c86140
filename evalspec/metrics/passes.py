"""Lets many metrics share each pass over the blocks.

A job is a generator. It yields the questions that it has for the blocks, and is sent each block's answers;
`together` advances several jobs in step, and `run` reads each block once for all the questions of a step.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Any, Generic, TypeVar

import numpy as np

from evalspec.arrays import Floats
from evalspec.blocks.base import Blocks

T = TypeVar("T")
V = TypeVar("V")

Question = tuple["Source[Any]", Callable[[Any], Any]]
Job = Generator[list[Question], list[list[Any]], T]


class Source(Generic[V]):
    """Blocks, and how to view one. Questions travel to the blocks, so they must not refer to any."""

    def __init__(self, view: Callable[..., V], blocks: Blocks[Any], *beside: Blocks[Any]) -> None:
        self.view, self.blocks, self.beside = view, blocks, beside

    def ask(self, question: Callable[[V], T]) -> Job[list[T]]:
        [answers] = yield [(self, question)]
        return answers

    def add(self, question: Callable[[V], Floats]) -> Job[Floats]:
        answers = yield from self.ask(question)
        return sum(answers[1:], answers[0])

    def answer(self, questions: list[Callable[[V], Any]]) -> list[list[Any]]:
        view = self.view

        def on_block(*block: Any) -> list[Any]:
            with np.errstate(all="ignore"):
                viewed = view(*block)
                return [question(viewed) for question in questions]

        return [list(answers) for answers in zip(*self.blocks.collect(on_block, *self.beside), strict=True)]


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
            by_source: dict[Source[Any], list[Callable[[Any], Any]]] = {}
            for source, question in questions:
                by_source.setdefault(source, []).append(question)
            answers = {source: iter(source.answer(asked)) for source, asked in by_source.items()}
            reply = [next(answers[source]) for source, _ in questions]
