"""Reads questions with known answers: a cases file, WikiTableQuestions and TabFact."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from tabletrace.evaluation.errors import EvaluationError
from tabletrace.question import Question, Task
from tabletrace.tables.options import Hints


class Case(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    tables: tuple[Path, ...]
    question: str
    answer: list[str] | None
    """None where the tables cannot answer."""
    table_ids: tuple[str, ...] = ()
    """Tables that a service already has, in place of files."""
    dataset_id: str | None = None
    """A dataset that a service already has, in place of files."""
    task: Task = "answer"
    kind: str | None = None
    """The operation type that it is reported under."""
    tags: list[str] = []
    width: int = 1
    rules: Literal["wikitq"] | None = None
    canon: list[str] | None = None
    """A second spelling of each value of the answer."""
    caption: str | None = None
    delimiter: str | None = None
    today: date | None = None
    sql: str | None = None
    """The query that computed the answer, where one did."""
    weight: float = 1.0
    """How much it counts in training."""
    domain: str | None = None
    """Cases of one domain share their wording, so they are held out together."""

    @property
    def hints(self) -> Hints:
        return Hints(caption=self.caption, delimiter=self.delimiter)

    def asked(self, today: date) -> Question:
        return Question(self.question, self.task, self.today or today)


def case_of(fields: Mapping[str, object]) -> Case:
    """From the fields as users write them, where an answer may be one value, or a number. Raises ValueError."""
    if (answer := fields.get("answer")) is not None:
        fields = {**fields, "answer": list(map(_as_text, answer if isinstance(answer, list | tuple) else [answer]))}
    try:
        case = Case.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    if case.answer == []:
        raise ValueError("the answer is empty; write null where the tables cannot answer")
    if case.width < 1 or len(case.answer or ()) % case.width:
        raise ValueError(f"the answer is not made of rows of {case.width} cells, as `width` says")
    if case.canon and len(case.canon) != len(case.answer or ()):
        raise ValueError("`canon` needs one entry for each value of the answer")
    return case


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, int | float) else value


def read_cases(path: Path) -> list[Case]:
    """One JSON object a line, with table paths relative to the file. Raises EvaluationError for a faulty line."""
    cases = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        try:
            cases += [_case_in(line, number, path.parent)] if line.strip() else []
        except ValueError as error:
            raise EvaluationError(f"{path}, line {number}: {error}.") from None
    return cases


def _case_in(line: str, number: int, folder: Path) -> Case:
    try:
        # Numbers keep the digits that they were written with.
        fields = json.loads(line, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("this is not one JSON object")
    case = case_of({"id": f"line-{number}", "tables": (), **fields})
    if sum(map(bool, (case.tables, case.table_ids, case.dataset_id))) != 1:
        raise ValueError("give either `tables` (files), or the `table_ids` or `dataset_id` of a running service")
    if not case.question.strip():
        raise ValueError("the question is empty")
    return case.model_copy(update={"tables": tuple(folder / table for table in case.tables)})


def _tsv(path: Path) -> Iterator[dict[str, str]]:
    header, *lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    return (dict(zip(header.split("\t"), line.split("\t"), strict=False)) for line in lines)


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\p", "|").replace("\\\\", "\\")


def _canonical(value: str) -> str:
    """The number in a value such as "17 years", "5th" or "$1,200"."""
    number = re.fullmatch(r"[$€£]?(-?[\d,]*\.?\d+)\s?(?:%|st|nd|rd|th| [a-z/²]+\.?)?", value.strip())
    return number[1].replace(",", "") if number else value


def read_wikitq(folder: Path, split: str) -> list[Case]:
    """A split of WikiTableQuestions (Pasupat and Liang, 2015), such as "random-split-1-train"."""
    titles = {row["contextId"]: row["title"] for row in _tsv(folder / "misc" / "table-metadata.tsv")}
    cases = []
    for row in _tsv(folder / "data" / f"{split}.tsv"):
        answer = [_unescaped(value) for value in row["targetValue"].split("|")]
        cases.append(
            Case(
                id=row["id"],
                tables=(folder / row["context"],),
                question=_unescaped(row["utterance"]),
                answer=answer,
                canon=[_canonical(value) for value in answer],
                rules="wikitq",
                caption=titles.get(row["context"]),
            )
        )
    return cases


def wikitq_canon(folder: Path, split: str) -> dict[str, list[str]]:
    """The numbers and dates that the official evaluator reads in each answer, where the folder has them."""
    tagged = folder / "tagged" / "data" / f"{split}.tagged"
    rows = _tsv(tagged) if tagged.is_file() else ()
    return {row["id"]: [_unescaped(value) for value in row["targetCanon"].split("|")] for row in rows}


def read_tabfact(folder: Path, split: str) -> list[Case]:
    """A split of TabFact (Chen et al., 2020), such as "val"."""
    examples = json.loads((folder / "tokenized_data" / f"{split}_examples.json").read_text(encoding="utf-8"))
    return [
        Case(
            id=f"{table}:{index}",
            tables=(folder / "data" / "all_csv" / table,),
            question=claim,
            answer=["yes" if label else "no"],
            task="verify",
            caption=caption,
            delimiter="#",
        )
        for table, (claims, labels, caption) in examples.items()
        for index, (claim, label) in enumerate(zip(claims, labels, strict=True))
    ]
