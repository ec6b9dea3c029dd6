import pytest
from support.context_records import RECORDS
from support.repos import write


@pytest.fixture
def project(tmp_path):
    """A plain folder, with no git history."""
    return write(tmp_path / "project", RECORDS)
