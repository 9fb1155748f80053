import pytest

from pigeonhole.extraction import Document


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def database_url(request, tmp_path):
    """Everything that touches the ledger runs on both databases."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/ledger.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def live(site):
    """A running worker with a model."""
    site.serve_model()
    return site.start()


@pytest.fixture
def during_reading(monkeypatch):
    """`during_reading(action)` runs it once, while the worker reads its next document."""

    def arrange(action):
        pending, text = [action], Document.text

        def interrupted(self, *arguments, **options):
            if pending:
                pending.pop()()
            return text(self, *arguments, **options)

        monkeypatch.setattr(Document, "text", interrupted)

    return arrange
