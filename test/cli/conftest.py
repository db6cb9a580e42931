from typing import NamedTuple

import pytest

from skelarm_ros.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def row(self, start):
        """The cells of the last table row that starts with these words."""
        lines = [line for line in self.out.splitlines() if line.startswith(f"{start}  ")]
        return lines[-1].removeprefix(start).split()


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        outcome = Outcome(status, *capsys.readouterr())
        assert len(outcome.err.splitlines()) == (status != 0), outcome.err
        return outcome

    return run
