"""What devdeck asks of a check, and the report that goes back. Both are files in this folder."""

from __future__ import annotations

import os
from os import write as write_bytes

HERE = os.path.dirname(os.path.abspath(__file__))
# Set while tests run, so that a runner which they start themselves reports nothing.
INSIDE = "DEVDECK_IN_TESTS"


def asked(name: str) -> list[str]:
    try:
        with open(os.path.join(HERE, name), encoding="utf-8", errors="surrogateescape") as file:
            return file.read().splitlines()
    except OSError:
        return []


class Report:
    """It holds on to what it needs, since tests replace `open`, `json` and the like."""

    def __init__(self) -> None:
        from json import JSONEncoder

        self.encode = JSONEncoder(ensure_ascii=False).encode
        self.file = os.open(os.path.join(HERE, "report"), os.O_WRONLY | os.O_APPEND)

    def write(self, **fields: object) -> None:
        try:
            write_bytes(self.file, (self.encode(fields) + "\n").encode("utf-8", "replace"))
        except OSError:
            # The report then lacks its end, which devdeck notices.
            pass


class Session:
    """One run of a test runner."""

    current: Session | None = None

    def __init__(self, runner: str) -> None:
        self.report = Report()
        # A parameter may be another in each run.
        self.only = {line.partition("[")[0] for line in asked("only")}
        self.failures = 0
        self.report.write(kind="begin", runner=runner)

    @classmethod
    def begin(cls, runner: str) -> Session | None:
        if cls.current is not None or INSIDE in os.environ:
            return None
        try:
            cls.current = cls(runner)
        except OSError:
            return None
        os.environ[INSIDE] = "1"
        return cls.current

    def wants(self, file: str, name: str) -> bool:
        return not self.only or f"{file}\t{name}".partition("[")[0] in self.only

    def test(self, file: str, name: str, status: str, output: str = "", subtests: list[str] | None = None) -> None:
        """`subtests` are those that failed."""
        self.failures += status in ("failed", "unloaded")
        if len(output) > 16_000:
            output = f"{output[:8_000]}\n...\n{output[-8_000:]}"
        self.report.write(kind="test", file=file, name=name, status=status, output=output, subtests=subtests or [])

    def forgives(self) -> bool:
        """Whether the runner should exit 0, so that the rest of the command runs. devdeck is told."""
        if self.failures:
            self.report.write(kind="forgiven")
            return True
        return False

    def end(self, is_whole: bool) -> None:
        self.report.write(kind="end", is_whole=is_whole)
        os.environ.pop(INSIDE, None)
        Session.current = None
