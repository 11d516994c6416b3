import os

import pytest
import tosa_oracle


def pytest_sessionfinish(session):
    """CI installs all that the tests need, so there a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if "TOSA_ORACLE_TEST_NO_SKIPS" in os.environ and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def default_executor(monkeypatch):
    monkeypatch.delenv("TOSA_ORACLE_EXECUTOR", raising=False)


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """Valid and illegal tests of two integer operators. No test may change it."""
    folder = tmp_path_factory.mktemp("suite")
    tosa_oracle.generate(folder, ops=["ADD", "SUB"], profiles="PRO-INT", extensions="none")
    return folder
