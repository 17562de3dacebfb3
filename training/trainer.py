"""Rebuilds the planner's weights from public data and generated business questions."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, groupby
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from tabletrace.builtin.learning.model import SHIPPED, Model
from tabletrace.evaluation.cases import Case, read_cases, read_tabfact, read_wikitq
from training.arrays import save_model
from training.held_out import confidences, held_out_table
from training.judge import fit_judge
from training.lessons import Trial, beam_lessons_of, lessons_of, trials_of
from training.ranker import fit
from training.synthetic.cases import write_cases

SEED = 1
GENERATED_CASES = 4_000
CLAIMS = 3_000
FOLDS = 3
_BEAM_STRIDE = 8
"""The beam only has to keep the right candidate among many, which few cases suffice to learn."""
_WRITTEN_WEIGHT = 2.0
_WRITTEN = Path(__file__).with_name("written")


class TrainingDataError(OSError):
    """The data folder lacks something that training needs."""


def public_cases(data: Path) -> tuple[list[Case], list[Case]]:
    """Questions of WikiTableQuestions and claims of TabFact, without any table of their development cases."""
    wikitq, tabfact = data / "wikitq", data / "tabfact"
    try:
        held_out = {case.tables for case in read_wikitq(wikitq, "random-split-1-dev")}
        held_out |= {case.tables for case in read_cases(tabfact / "cases.jsonl")}
        questions = [*read_wikitq(wikitq, "random-split-1-train"), *read_wikitq(wikitq, "pristine-seen-tables")]
        claims = read_tabfact(tabfact, "val")
    except FileNotFoundError as error:
        raise TrainingDataError(f"The data folder has no {error.filename}.") from error
    return [c for c in questions if c.tables not in held_out], [c for c in claims if c.tables not in held_out][:CLAIMS]


def spider_cases(data: Path) -> list[Case]:
    """Spider's training questions (Yu et al., 2018), if they are there. Each database's tables have one folder."""
    file = data / "spider" / "train.jsonl"
    cases = read_cases(file) if file.is_file() else []
    return [case.model_copy(update={"domain": f"spider/{case.tables[0].parent.name}"}) for case in cases]


def fold_of(case: Case) -> int:
    group = case.domain or "/".join(case.tables[0].parts[-2:])
    return hashlib.sha256(group.encode()).digest()[0] % FOLDS


def written_cases() -> list[Case]:
    """Model-written questions over invented tables, in freer wording than the generator's."""
    cases = (case for path in sorted(_WRITTEN.glob("*/cases.jsonl")) for case in read_cases(path))
    return [case.model_copy(update={"weight": _WRITTEN_WEIGHT}) for case in cases]


def _by_tables(cases: Sequence[Case]) -> list[list[Case]]:
    return [list(group) for _, group in groupby(sorted(cases, key=lambda case: case.tables), lambda case: case.tables)]


def train_on(
    cases: Sequence[Case],
    scratch: Path,
    tried: Mapping[str, Sequence[Case]],
    report: Callable[[str], None] = print,
    processes: int | None = None,
) -> Model:
    """The ranker learns from all the cases, and the confidence model from those that are `tried`, given by source."""
    batches = _by_tables(cases)
    with ProcessPoolExecutor(processes or min(os.cpu_count() or 1, 8), get_context("spawn")) as pool:
        report("Fitting the beam")
        few = [batch[::_BEAM_STRIDE] for batch in batches if len(batch) > _BEAM_STRIDE]
        beam = fit(list(chain.from_iterable(pool.map(partial(beam_lessons_of, scratch=scratch), few, chunksize=4))))
        np.save(file := scratch / "beam.npy", beam)
        report(f"Listing the candidates of {len(cases):,} cases")
        lessons = list(pool.map(partial(lessons_of, scratch=scratch, beam_file=file), batches, chunksize=4))
        pending: list[Iterator[list[Trial]]] = []
        for fold in range(FOLDS):
            report(f"Fitting a ranker without some tables, to try it on them ({fold + 1} of {FOLDS})")
            taught = (found for batch, found in zip(batches, lessons, strict=True) if fold_of(batch[0]) != fold)
            np.save(file := scratch / f"fold{fold}.npy", beam + fit(list(chain.from_iterable(taught))))
            unseen = _by_tables([case for source in tried.values() for case in source if fold_of(case) == fold])
            pending.append(pool.map(partial(trials_of, scratch=scratch, weights_file=file), unseen, chunksize=4))
        report("Fitting the ranker and the confidence model")
        ranker = beam + fit(list(chain.from_iterable(lessons)))
        folds = [list(chain.from_iterable(found)) for found in pending]
        rated = pool.map(partial(confidences, folds), range(FOLDS))
        trials = list(chain.from_iterable(folds))
        judge = fit_judge([(trial.signs, trial.verdict) for trial in trials])
        report(held_out_table(tried, list(zip(trials, chain.from_iterable(rated), strict=True))))
        return Model(ranker, judge)


def train(data: Path, out: Path | None = None) -> None:
    """Writes the weights to `out`, or over the package's own."""
    (questions, claims), spider, written = public_cases(data), spider_cases(data), written_cases()
    with tempfile.TemporaryDirectory(prefix="tabletrace-train-") as folder:
        generated = read_cases(write_cases(Path(folder) / "generated", SEED, GENERATED_CASES))
        tried = {
            "written": written,
            "spider": spider[::2],
            "wikitq": questions[::4],
            "tabfact": claims[::4],
            "generated": generated[::5],
        }
        model = train_on([*questions, *claims, *generated, *written, *spider], Path(folder), tried)
    save_model(model, out or SHIPPED)
