"""Writes files, opens them through a spec, and gives the table back as plain lists."""

import gzip
import json
from types import SimpleNamespace

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalspec.data.load import open_table
from evalspec.diagnostics import DataError
from evalspec.language.load import spec_from_text

REGRESSION = "task regression; target y; model m { prediction p }"
MULTICLASS = "task multiclass; target y; model m { prediction p }"
BINARY = "task binary; target y; positive 1; model m { prediction p }"
FORMATS = ["csv", "tsv", "csv.gz", "jsonl", "jsonl.gz", "parquet", "xlsx"]


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, *lines):
        """Lines of text, or the bytes of the file."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = lines[0] if lines and isinstance(lines[0], bytes) else "".join(f"{line}\n" for line in lines).encode()
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return path

    def save(self, name, header, *rows):
        """Typed rows, in the format that the name says."""
        kind = name.removesuffix(".gz").rpartition(".")[2]
        if kind == "parquet":
            table = pa.table([[row[at] for row in rows] for at in range(len(header))], names=header)
            pq.write_table(table, self.path / name, row_group_size=10)
        elif kind == "xlsx":
            book = openpyxl.Workbook()
            for row in (header, *rows):
                book.active.append(row)
            book.save(self.path / name)
        elif kind == "jsonl":
            self.write(name, *(json.dumps(dict(zip(header, row, strict=True)), default=str) for row in rows))
        else:
            separator = "\t" if kind == "tsv" else ","
            self.write(name, *(separator.join("" if x is None else str(x) for x in row) for row in (header, *rows)))

    def spec(self, text):
        return spec_from_text(text, folder=self.path, needs_data=False)

    def open(self, text, **options):
        with open_table(self.spec(text), **options) as table:
            return decoded(table)

    def read(self, rest, *lines, block=""):
        """Open these lines as d.csv."""
        self.write("d.csv", *lines)
        return self.open(f'data "d.csv" {{ {block} }}\n{rest}')

    def refusal(self, text, **options):
        with pytest.raises(DataError) as caught:
            self.open(text, **options)
        return str(caught.value)

    def refuse(self, rest, *lines, block=""):
        self.write("d.csv", *lines)
        return self.refusal(f'data "d.csv" {{ {block} }}\n{rest}')


def decoded(table):
    blocks = table.blocks.collect(lambda block: block)
    assert all(block.rows for block in blocks)

    def joined(get, names=None):
        if get(blocks[0]) is None:
            return None
        assert all(len(get(block)) == block.rows for block in blocks)
        values = np.concatenate([get(block) for block in blocks]).tolist()
        return [names[code] for code in values] if names else [None if x != x else x for x in values]

    classes = [*table.classes, "(other)"] if table.classes else None
    models = blocks[0].outputs
    return SimpleNamespace(
        table=table,
        blocks=blocks,
        classes=list(table.classes),
        rows=(table.rows.read, table.rows.filtered, table.rows.dropped, table.rows.used),
        truth=joined(lambda block: block.truth.get("target"), classes),
        predictions={
            name: joined(lambda block, n=name: block.outputs[n].get("prediction"), classes) for name in models
        },
        scores={
            name: joined(lambda block, n=name: block.outputs[n].get("score", block.outputs[n].get("probability")))
            for name in models
        },
        probabilities={name: joined(lambda block, n=name: block.outputs[n].get("probabilities")) for name in models},
        labels={
            name: joined(lambda block, n=name: block.labels[n], [*names, None]) for name, names in table.labels.items()
        },
        numbers={name: joined(lambda block, n=name: block.numbers[n]) for name in blocks[0].numbers},
        held_out=joined(lambda block: block.held_out),
        weight=joined(lambda block: block.weight),
        count=joined(lambda block: block.count),
        findings=[(finding.code, finding.message) for finding in table.findings],
        codes=[finding.code for finding in table.findings],
    )


def content(read):
    """What must not depend on how the data was saved."""
    return read.rows, read.classes, read.truth, read.predictions, read.scores, read.labels, read.numbers, read.findings
