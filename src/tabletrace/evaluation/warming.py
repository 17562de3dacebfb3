"""Warms a bank of skills from questions with known answers."""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tabletrace.builtin.learning.decision import beam
from tabletrace.builtin.learning.features import encode
from tabletrace.builtin.learning.model import shipped_model
from tabletrace.builtin.learning.ranker import score, softmax
from tabletrace.builtin.search import Search, search
from tabletrace.builtin.unmatched import unmatched_words
from tabletrace.evaluation.candidates import TRAINING_DAY, closest_to_sql, right_candidates, typed_values
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.matching import Expected
from tabletrace.language.sentence import MOST_WORDS
from tabletrace.lexicon.words import words
from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Plan
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.skills.distil import distil, method_of
from tabletrace.skills.operations import classify
from tabletrace.skills.outlines import Outliner, outline
from tabletrace.skills.skill import Draft
from tabletrace.tables.errors import TableError
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table
from tabletrace.views.joined import views_of

_PLAUSIBLE = 0.2
"""A plan that the ranker finds less likely than this has probably hit the answer by luck."""
_TEMPTING = 0.05
_LEAST_SHARE = 0.25
_LEAST_RECURRENCE = 0.05
_LEAST_CONTRAST = 3
_MOST_WORDINGS = 3
_FILLERS = frozenset(
    outline(
        "X a an the of in on at to for from by with as that there is was are were did do does has had have what which "
        "who where when name list listed amount all also year years day days date month months time"
    ).split()
)

_Cue = tuple[str, ...]


@dataclass(frozen=True)
class _Finding:
    draft: Draft
    cue: _Cue
    """The question's operation type, and the words of its outline that bear on the method."""
    right: str
    wrong: str | None


def write_skills(cases: Sequence[Case], out: Path, report: Callable[[str], None]) -> None:
    """Writes the cases' skills in the form that an import takes, for someone to read first."""
    skills = [draft.model_dump(mode="json", exclude_none=True) for draft in drafts_from(cases, report=report)]
    out.write_text(json.dumps({"skills": skills}, indent=1), encoding="utf-8")


def drafts_from(cases: Sequence[Case], *, report: Callable[[str], None] | None = None) -> list[Draft]:
    """Skills from the plans that give each case's answer, and from the likely plans that do not. Blocking."""
    say = report or (lambda _: None)
    by_tables: dict[tuple[Path, ...], list[Case]] = defaultdict(list)
    for case in cases:
        by_tables[case.tables].append(case)
    findings: list[_Finding] = []
    engine = Engine(warm_tables=8)
    try:
        with tempfile.TemporaryDirectory(prefix="tabletrace-warm-") as scratch:
            for paths, batch in by_tables.items():
                try:
                    findings += _findings(batch, Path(scratch), engine)
                except (TableError, OSError) as error:
                    say(f"Skipped {len(batch)} case(s) on {', '.join(path.name for path in paths)}: {error}")
    finally:
        engine.close()
    drafts = [draft.model_copy(update={"origin": "warm"}) for draft in _supported(findings)]
    solved = sum(finding.draft.polarity == "successful" for finding in findings)
    say(f"Found a plan for {solved:,} of {len(cases):,} cases, and distilled {len(drafts):,} skills.")
    return drafts


def _findings(cases: Sequence[Case], scratch: Path, engine: Engine) -> Iterator[_Finding]:
    tables = [table for path in cases[0].tables for table in read_tables(path, scratch, hints=cases[0].hints)]
    if not tables:
        return
    views = views_of(tables)
    typed = typed_values(views)
    with engine.open(tables) as run:
        for case in cases:
            if case.answer is None or len(words(case.question)) > MOST_WORDS:
                continue
            right, wrong = _plans(case, search(case.asked(TRAINING_DAY), views), typed)
            expected = Expected.of(case, typed)
            if right and _gives(run, right, expected):
                yield _finding(case, tables, right, None)
                if wrong and not _gives(run, wrong, expected):
                    yield _finding(case, tables, right, wrong)


def _plans(case: Case, found: Search, typed: dict[str, str]) -> tuple[Plan | None, Plan | None]:
    """The likeliest plan that gives the answer and uses all of the question, and the likeliest that does not."""
    candidates = beam(found, shipped_model().ranker)
    if not candidates or not (is_right := right_candidates(case, candidates, typed)).any():
        return None, None
    chances = softmax(score(shipped_model().ranker, encode(found, candidates)))
    best = int(np.argmax(np.where(closest_to_sql(case, candidates, is_right), chances, -1)))
    rival = int(np.argmax(np.where(is_right, -1, chances)))
    ends = unmatched_words(candidates[best])
    if ends.values or ends.negations or (chances[best] < _PLAUSIBLE and not case.sql):
        return None, None
    is_tempting = not is_right[rival] and chances[rival] >= _TEMPTING
    try:
        right, wrong = (compile_query(candidates[at].query, found.linking.model).plan for at in (best, rival))
    except QueryError:
        return None, None
    return right, wrong if is_tempting else None


def _gives(run: Run, plan: Plan, expected: Expected) -> bool:
    try:
        execution = run.execute(plan)
    except StepError:
        return False
    return expected.matches(execution.values) or expected.matches(execution.display)


def _finding(case: Case, tables: Sequence[Table], right: Plan, wrong: Plan | None) -> _Finding:
    question, outliner = case.asked(TRAINING_DAY), Outliner(tables)
    draft = distil(question, tables, wrong or right, wrong is None, instead=right if wrong else None)
    cue = (draft.operation, *sorted(set(draft.trigger.split()) - _FILLERS))
    return _Finding(draft, cue, method_of(right, outliner), method_of(wrong, outliner) if wrong else None)


def _supported(findings: Sequence[_Finding]) -> Iterator[Draft]:
    """The lessons that their cue predicts. Any other depends on words or cells that an outline hides."""
    lessons: dict[tuple[_Cue, str, str], list[_Finding]] = defaultdict(list)
    for finding in findings:
        lessons[finding.cue, finding.right, finding.wrong or ""].append(finding)
    solved = Counter((finding.cue, finding.right) for finding in findings if finding.wrong is None)
    asked = Counter(finding.cue for finding in findings if finding.wrong is None)
    for (cue, right, wrong), found in sorted(lessons.items()):
        is_predicted = solved[cue, right] >= _LEAST_SHARE * asked[cue] and len(found) >= _LEAST_RECURRENCE * asked[cue]
        # A method that is often right for this cue is no mistake to warn of.
        is_contrast = solved[cue, right] >= _LEAST_CONTRAST * solved[cue, wrong]
        if is_predicted and is_contrast:
            wordings = Counter(finding.draft.trigger for finding in found)
            commonest = sorted(wordings, key=lambda trigger: (-wordings[trigger], len(trigger), trigger))
            # An outline that has lost its operation's word would be retrieved for questions of another kind.
            for trigger in [trigger for trigger in commonest if classify(trigger) == cue[0]][:_MOST_WORDINGS]:
                yield min((f.draft for f in found if f.draft.trigger == trigger), key=lambda draft: len(draft.pattern))
