"""How rows are divided into blocks, on each engine."""

import random
from collections import Counter

import pytest

from evalspec.blocks.disk import DiskEngine
from evalspec.blocks.memory import MemoryEngine
from evalspec.data import arrow
from evalspec.data.checks import limits
from evalspec.data.load import open_table
from evalspec.data.pipeline.partition import buckets_of
from tests.data.folders import REGRESSION, content

SPEC = f'data "d.csv" {{ join "j.parquet" on id; where y < 100 or y > 300 }}; {REGRESSION}; slice by g'


@pytest.fixture
def data(folder):
    draw = random.Random(0)
    folder.save(
        "d.csv", ["id", "y", "g"], *([f"c{n % 70}", n, draw.choice("abc" if n < 400 else "z")] for n in range(500))
    )
    folder.save("j.parquet", ["id", "p"], *([f"c{n}", n] for n in range(70)))
    return folder


@pytest.mark.parametrize("more", ["", "; cluster id"])
def test_engines_and_thread_counts_give_the_same_blocks(data, small_pieces, more):
    with DiskEngine() as disk:
        reads = [data.open(SPEC + more, engine=engine) for engine in (MemoryEngine(1), MemoryEngine(3), disk)]
    assert len(reads[0].blocks) > 5
    for read in reads[1:]:
        assert content(read) == content(reads[0])
        assert [block.rows for block in read.blocks] == [block.rows for block in reads[0].blocks]


def test_pieces_give_what_the_whole_does(data, request):
    whole = data.open(SPEC)
    request.getfixturevalue("small_pieces")
    assert content(data.open(SPEC)) == content(whole)


@pytest.mark.parametrize("column, clusters", [("id", 70), ("g", 4)])
def test_a_cluster_is_in_one_block_with_a_dense_code(data, small_pieces, column, clusters):
    read = data.open(f"{SPEC}; cluster {column}; slice by id")
    members = [
        (number, code, name)
        for number, block in enumerate(read.blocks)
        for code, name in set(zip(block.cluster.tolist(), block.labels[column].tolist(), strict=True))
    ]
    assert len(members) == len({name for *_, name in members}) == len({member[:2] for member in members}) == clusters
    assert all(set(block.cluster.tolist()) == set(range(block.cluster.max() + 1)) for block in read.blocks)
    assert sorted(read.truth) == [*range(100), *range(301, 500)]


def test_cluster_codes_do_not_depend_on_names(folder):
    read = folder.read(f"{REGRESSION}; cluster c", "y,p,c", "0,0,z", "0,0,a", "0,0,z", "0,0,m")
    assert read.blocks[0].cluster.tolist() == [0, 1, 0, 2]
    assert "d.csv:2" in folder.refuse(f"{REGRESSION}; cluster c", "y,p,c", "0,0,")


def test_large_data_goes_to_disk_unasked(data, monkeypatch):
    with open_table(data.spec(SPEC)) as table:
        assert isinstance(table.blocks.engine, MemoryEngine)
    monkeypatch.setattr(limits, "MOST_CELLS_IN_MEMORY", 1000)
    with open_table(data.spec(SPEC)) as table:
        assert isinstance(table.blocks.engine, DiskEngine)
        assert sum(table.blocks.collect(lambda block: block.rows)) == 299


@pytest.mark.parametrize("pattern", ["{}", "{:08}", "a long common prefix {} and a suffix"])
def test_the_hash_spreads_keys_and_ignores_their_neighbours(pattern):
    keys = [pattern.format(n) for n in range(8000)]
    buckets = buckets_of(arrow.from_texts(keys), 8).tolist()
    assert all(850 < rows < 1150 for rows in Counter(buckets).values())
    assert buckets_of(arrow.from_texts(keys[::-1]).slice(5), 8).tolist() == buckets[::-1][5:]
