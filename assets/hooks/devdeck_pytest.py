"""Reports each of pytest's results. It is no plugin by name, since one that is not found is fatal."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from devdeck_report import Session
from pluggy import HookimplMarker

if TYPE_CHECKING:
    import pytest

# A test has a result for its set-up, its call, each subtest and its tear-down. The last of these wins.
RANK = ["skipped", "passed", "failed"]
TESTS_FAILED = 1
NO_TESTS = 5


class Plugin:
    def __init__(self) -> None:
        self.session: Session | None = None
        self.root = ""
        self.open: dict[str, tuple[str, str]] = {}
        self.subtests: dict[str, list[str]] = {}
        self.failed_reports = 0
        self.is_whole = False
        self.was_stopped = False

    def place(self, node: str) -> tuple[str, str]:
        file, _, name = node.partition("::")
        return os.path.normpath(os.path.join(self.root, file)), name

    # Before pytest's own plugins have read the options.
    @HookimplMarker("pytest")(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self.session = Session.begin("pytest")
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)  # type: ignore[attr-defined]
        if self.session is not None:
            # One red test must not hide the others.
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
            # Nor must what failed last time decide what runs now.
            config.option.lf = False

    def pytest_keyboard_interrupt(self) -> None:
        # `pytest.exit` comes here too, and may give any exit code.
        self.was_stopped = True

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self.session is not None and self.session.only:
            items[:] = [item for item in items if self.session.wants(*self.place(item.nodeid))]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if self.session is not None and report.failed:
            self.failed_reports += 1
            self.session.test(*self.place(report.nodeid), "unloaded", report.longreprtext)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        status, output = self.open.get(report.nodeid, ("skipped", ""))
        if report.failed:
            self.failed_reports += 1
            if hasattr(report, "context"):
                self.subtests.setdefault(report.nodeid, []).append(str(report.head_line))
            printed = "".join(f"\n{title}:\n{text}" for title, text in report.sections)
            output += f"{report.longreprtext}\n{printed}"
        if report.failed or (report.passed and report.when == "call"):
            status = max(status, report.outcome, key=RANK.index)
        self.open[report.nodeid] = (status, output)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if self.session is not None and nodeid in self.open:
            self.session.test(*self.place(nodeid), *self.open.pop(nodeid), self.subtests.pop(nodeid, []))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self.session is None:
            return
        # These were lost with a worker of xdist's, or their result came without a finish.
        for node in list(self.open):
            self.pytest_runtest_logfinish(node)
        was_stopped = self.was_stopped or session.shouldstop or session.shouldfail
        self.is_whole = exitstatus in (0, TESTS_FAILED, NO_TESTS) and not was_stopped
        # A coverage limit counts as one more failure.
        only_tests_failed = exitstatus == TESTS_FAILED and session.testsfailed <= self.failed_reports
        if only_tests_failed and self.session.forgives():
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        if self.session is not None:
            self.session.end(self.is_whole)


def watch(module: Any) -> None:
    get_config = module.get_config

    def get_watched_config(*arguments: Any, **named: Any) -> Any:
        config = get_config(*arguments, **named)
        if Session.current is None:
            config.pluginmanager.register(Plugin(), "devdeck")
        return config

    module.get_config = get_watched_config
