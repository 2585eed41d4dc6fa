import pytest

from hypertaxa.kegg import rest
from tests.kegg.standin import Kegg, serving


@pytest.fixture
def kegg():
    with serving(Kegg()) as running:
        yield running


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HYPERTAXA_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(rest, "BACK_OFF_SECONDS", (0.01, 0.02, 0.04))
    monkeypatch.setattr(rest, "TIMEOUT_SECONDS", 0.5)
