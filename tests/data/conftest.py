import pytest

from evalspec.data.formats import source
from evalspec.data.pipeline import partition
from tests.data.folders import Folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)


@pytest.fixture
def small_pieces(monkeypatch):
    """Make a few hundred rows go through everything that millions would."""
    monkeypatch.setattr(source, "PIECE_BYTES", 200)
    monkeypatch.setattr(source, "PIECE_ROWS", 24)
    monkeypatch.setattr(partition, "BUCKET_ROWS", 16)
