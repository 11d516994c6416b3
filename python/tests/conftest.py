import pytest
import tosa_oracle


@pytest.fixture(autouse=True)
def default_executor(monkeypatch):
    monkeypatch.delenv("TOSA_ORACLE_EXECUTOR", raising=False)


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """Valid and illegal tests of two integer operators. No test may change it."""
    folder = tmp_path_factory.mktemp("suite")
    tosa_oracle.generate(folder, ops=["ADD", "SUB"], profiles="PRO-INT", extensions="none")
    return folder
