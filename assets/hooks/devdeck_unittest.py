"""Reports each of unittest's results, for Django's runner too."""

from __future__ import annotations

import os
import sys
from typing import Any

from devdeck_report import Session


def place(test: Any) -> tuple[str, str]:
    """The file and the name, in the form that pytest gives them."""
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    name = str(test.id())
    if file is None or module.startswith(("unittest", "doctest")):
        return "", name.replace("unittest.loader._FailedTest.", "")
    if name.startswith(module + "."):
        name = name[len(module) + 1 :].replace(".", "::", 1)
    return os.path.abspath(file), name


class Watcher:
    """Stands between the tests and the runner's own result."""

    def __init__(self, session: Session, result: Any) -> None:
        self.session = session
        self.result = result
        self.test: Any = None
        self.status = "skipped"
        self.output = ""
        self.subtests: list[str] = []
        result.failfast = False
        for method in ("startTest", "stopTest", "addSuccess", "addUnexpectedSuccess", "stopTestRun"):
            self.follow(method, getattr(self, method))
        for method in ("addError", "addFailure", "addSubTest"):
            self.follow(method, self.add_failure)

    def follow(self, method: str, ours: Any) -> None:
        theirs = getattr(self.result, method)

        def both(*arguments: Any, **named: Any) -> None:
            theirs(*arguments, **named)
            ours(*arguments)

        setattr(self.result, method, both)

    def startTest(self, test: Any) -> None:
        self.test = test
        self.status = "skipped"
        self.output = ""
        self.subtests = []

    def addSuccess(self, test: Any) -> None:
        self.status = "passed"

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.status = "failed"
        self.output = "It was expected to fail."

    def add_failure(self, test: Any, *details: Any) -> None:
        error = details[-1] if details else None
        if error is None:
            return
        output = self.result._exc_info_to_string(error, test)
        if self.test is None:
            # A class or a module could not be set up.
            self.session.test(*place(test), "unloaded", output)
            return
        self.status = "unloaded" if type(test).__name__ == "_FailedTest" else "failed"
        self.subtests += [str(subtest) for subtest in details[:-1]]
        self.output += "".join(f"{subtest}\n" for subtest in details[:-1]) + output

    def stopTest(self, test: Any) -> None:
        self.session.test(*place(test), self.status, self.output, self.subtests)
        self.test = None

    def stopTestRun(self) -> None:
        if self.session.forgives():
            self.result.wasSuccessful = lambda: True
        # An interrupt or an exit ends the run by way of an exception.
        self.session.end(not self.result.shouldStop and sys.exc_info()[0] is None)


def run_only_what_is_wanted(session: Session) -> None:
    case: Any = sys.modules["unittest.case"].TestCase
    call = case.__call__

    def call_if_wanted(test: Any, *arguments: Any, **named: Any) -> Any:
        if session.wants(*place(test)):
            return call(test, *arguments, **named)
        return None

    case.__call__ = call_if_wanted


def watch(module: Any) -> None:
    start = module.TextTestResult.startTestRun

    def start_watched(result: Any) -> None:
        start(result)
        session = Session.begin("unittest")
        if session is not None:
            Watcher(session, result)
            if session.only:
                run_only_what_is_wanted(session)

    module.TextTestResult.startTestRun = start_watched
