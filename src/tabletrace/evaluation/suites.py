"""Finds the cases that a path names, checks them, and samples them."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tabletrace.evaluation.cases import Case, read_cases, read_tabfact, read_wikitq, wikitq_canon
from tabletrace.evaluation.errors import EvaluationError


def load_cases(path: Path, split: str | None = None) -> list[Case]:
    """A cases file, or a split of the WikiTableQuestions or TabFact folder."""
    try:
        if path.is_dir():
            cases = _benchmark(path, split)
        elif split:
            raise EvaluationError(f"{path} is a file, and only a benchmark's folder has splits.")
        else:
            cases = read_cases(path)
    except OSError as error:
        raise EvaluationError(f"cannot read {error.filename or path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise EvaluationError(f"{path} is not UTF-8 text. A cases file has one JSON object a line.") from None
    if not cases:
        raise EvaluationError(f"{path} has no cases.")
    if repeated := [id for id, count in Counter(case.id for case in cases).items() if count > 1]:
        raise EvaluationError(f"{path} has more than one case with the id {repeated[0]!r}.")
    return cases


def sample(cases: Sequence[Case], size: int | None, seed: int) -> list[Case]:
    """A seeded sample in the cases' own order. A larger one with the same seed holds the smaller."""
    places = list(range(len(cases)))
    random.Random(seed).shuffle(places)
    chosen = [cases[place] for place in sorted(places[:size])]
    for case in chosen:
        if missing := [table for table in case.tables if not table.is_file()]:
            raise EvaluationError(f"case {case.id!r} needs the table {missing[0]}, and there is no such file.")
    return chosen


def _benchmark(folder: Path, split: str | None) -> list[Case]:
    tabfact = [path.name.removesuffix("_examples.json") for path in folder.glob("tokenized_data/*_examples.json")]
    splits = sorted(tabfact or (path.stem for path in folder.glob("data/*.tsv")))
    if not splits:
        raise EvaluationError(
            f"{folder} is neither WikiTableQuestions (data/*.tsv) nor TabFact (tokenized_data/*_examples.json). "
            "For your own questions, name the cases file."
        )
    if split not in splits:
        problem = f"has no split {split!r}" if split else "needs --split"
        raise EvaluationError(f"{folder} {problem}. Its splits are: {', '.join(splits)}.")
    assert split is not None
    try:
        if tabfact:
            return read_tabfact(folder, split)
        canon = wikitq_canon(folder, split)
        return [
            case.model_copy(update={"canon": canon.get(case.id, case.canon)}) for case in read_wikitq(folder, split)
        ]
    except (KeyError, ValueError) as error:
        raise EvaluationError(f"the split {split!r} of {folder} is not in the published layout ({error}).") from None
