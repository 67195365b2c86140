"""k nearest neighbours, found by scikit-learn.

Rows with the same features are one point. When a point holds more rows than are still needed, all of them vote
with a fraction each, so that neither the order of the rows nor `count` changes an answer.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.neighbors import NearestNeighbors

from evalspec.arrays import Codes, Floats
from evalspec.learners.examples import Answers, Column, Examples, Sample, likeliest
from evalspec.learners.parallel import chunks, in_parallel
from evalspec.learners.preparing import Preparation, one_thread
from evalspec.runs import number_keys

FEW_DIMENSIONS = 7  # with more, a k-d tree is slower than trying every point
CHUNK = 2048  # rows asked about at once


class Neighbors:
    def __init__(self, examples: Examples, sample: Sample, neighbors: int, point: Codes) -> None:
        """`point` is `points_of(examples)`."""
        self.classes, self.positive, self.neighbors = examples.classes, examples.positive, neighbors
        mass = sample.mass(examples.weight)
        mass = np.ones(len(sample.rows)) if mass is None else mass
        found, point = number_keys(point[sample.rows], len(point))
        holder = np.empty(len(found), dtype=np.intp)
        holder[point] = sample.rows
        target = examples.target[sample.rows]
        self.size, self.mass = np.bincount(point, sample.count), np.bincount(point, mass)
        if self.classes:
            self.votes = sparse.csr_matrix((mass, (point, target)), shape=(len(found), self.classes))
        else:
            self.votes = sparse.csr_matrix(np.bincount(point, mass * target)[:, None])
        self.prepare = Preparation(examples.columns, sample.rows, mass)
        points = self.prepare(examples.columns, holder)
        algorithm = "kd_tree" if points.shape[1] <= FEW_DIMENSIONS and not sparse.issparse(points) else "brute"
        self.index = NearestNeighbors(algorithm=algorithm).fit(points)

    def answer(self, columns: Sequence[Column], rows: Codes, *, probabilities: bool = True) -> Answers:
        return self.answers(columns, rows, [self.neighbors], probabilities)[0]

    def answers(self, columns: Sequence[Column], rows: Codes, wanted: list[int], probabilities: bool) -> list[Answers]:
        """For each number of neighbours, none above the model's own. One search serves all that no tie affects."""
        shares = [np.empty((len(rows), max(self.classes, 1))) for _ in wanted]

        def vote(chunk: slice) -> None:
            points = self.prepare(columns, rows[chunk])
            distance, near = self._nearest(points, self.neighbors)
            for neighbors, its_shares in zip(wanted, shares, strict=True):
                tied = neighbors < near.shape[1] and not np.diff(distance[:, : neighbors + 1]).all()
                voters = self._nearest(points, neighbors)[1] if tied else near[:, :neighbors]
                its_shares[chunk] = self._shares(voters, neighbors)

        with one_thread():
            in_parallel(vote, chunks(len(rows), CHUNK), len(rows) * len(self.size))
        return [self._answers(its_shares, probabilities) for its_shares in shares]

    def _nearest(self, points: Any, neighbors: int) -> tuple[Floats, Codes]:
        with one_thread(), config_context(working_memory=64):  # OpenMP's limit and this are for the calling thread
            distance, near = self.index.kneighbors(points, min(neighbors, len(self.size)))
        return distance, near

    def _shares(self, near: Codes, neighbors: int) -> Floats:
        size = self.size[near]
        part = np.clip((neighbors - (size.cumsum(axis=1) - size)) / size, 0, 1)
        bounds = np.arange(len(near) + 1) * near.shape[1]
        ballots = sparse.csr_matrix((part.ravel(), near.ravel(), bounds), shape=(len(near), len(self.size)))
        shares: Floats = (ballots @ self.votes).toarray() / (part * self.mass[near]).sum(axis=1, keepdims=True)
        return shares

    def _answers(self, shares: Floats, probabilities: bool) -> Answers:
        if not self.classes:
            return Answers(shares[:, 0])
        np.minimum(shares, 1, out=shares)
        if self.positive is None:
            return Answers(likeliest(shares), probabilities=shares if probabilities else None)
        return Answers(likeliest(shares), score=shares[:, self.positive].copy())


def points_of(examples: Examples) -> Codes:
    """Number the distinct rows of features, in an order that their values alone decide."""
    point, points = np.zeros(len(examples.target), dtype=np.intp), 1
    for column in examples.columns:
        values, rank = np.unique(column, return_inverse=True)
        found, point = number_keys(point * len(values) + rank, points * len(values))
        points = len(found)
        if points == len(point):
            break
    return point
