import pytest

from workbench.books import SETTINGS


@pytest.fixture
def path(tmp_path):
    (tmp_path / "card.toml").write_text(SETTINGS)
    return tmp_path / "card.toml"
