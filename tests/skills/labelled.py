"""Reads the questions in traps/, each with its tables and the traps that it has."""

from dataclasses import dataclass

from tabletrace.question import Question
from tabletrace.tables.reading import read_tables


@dataclass(frozen=True)
class Labelled:
    question: Question
    tables: list
    traps: list


def read_labelled(file, folder):
    for line in file.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            tables = [read_tables(file.with_name(f"{name}.csv"), folder)[0] for name in line.strip("[]").split()]
        elif not line.startswith("#"):
            question, _, traps = line.partition(" |")
            yield Labelled(Question(question), tables, [trap.strip() for trap in traps.split(",") if trap])
