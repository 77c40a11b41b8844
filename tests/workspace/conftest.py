import pytest

from tests.workspace.origin import Origin


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path / "origin")
