"""Answers a question as an analysis of a model, unless the general planner does better. Blocking."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic import JsonValue

from tabletrace.analytics.catalogs import catalog_for
from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.analytics.reader import CONFIDENCE_OF_A_READING, Reading, Readings, read
from tabletrace.analytics.undeclared import unasked_targets
from tabletrace.datasets.analysed import analysed, retold
from tabletrace.datasets.setting import InDataset
from tabletrace.datasets.undefined import CANCELLED_ROWS, doubts_of, without_cancelled_rows
from tabletrace.lexicon.words import name_words
from tabletrace.options import CONFIDENCE_IN_DOUBT, SURE_ENOUGH
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.query.analyses.outline import check_names
from tabletrace.query.analyses.tree import Analysis, Elapsed, is_comparative, leaves_of
from tabletrace.query.errors import QueryError
from tabletrace.query.periods import Period
from tabletrace.query.walking import find
from tabletrace.question import Question
from tabletrace.reasoning.attempt import Executed
from tabletrace.reasoning.outcomes import as_alternative
from tabletrace.reasoning.readings import trajectory_of
from tabletrace.result import Result
from tabletrace.tables.table import Table
from tabletrace.trace import Trace, Trajectory

logger = logging.getLogger(__name__)

_WORTH_RUNNING = 0.25
_MANY_TIES = 10


@dataclass(frozen=True)
class _Found:
    result: Result
    executed: Executed | None = None
    is_whole: bool = False
    """Whether it accounts for every word, or knows why there is no answer."""
    turns_on_voided: bool = False
    """Whether it is another figure without the cancelled rows, and nothing says if they count."""


class Analyst:
    def __init__(
        self, question: Question, tables: Sequence[Table], dataset: InDataset | None, run: Run, trace: Trace
    ) -> None:
        self._question, self._dataset, self._run, self._trace = question, dataset, run, trace
        self._tables = [*tables, *(dataset.beside if dataset else ())]

    @cached_property
    def _catalog(self) -> Catalog:
        return catalog_for(self._tables, self._dataset.model if self._dataset else None)

    def preferred(self, planned: Callable[[], Result]) -> Result:
        """Its own result, or the general planner's, which is computed only where it is needed.

        With a declared model its own comes first. A draft's is taken where the general planner has none, or ignores
        the draft's filters. On plain tables it must also be a comparison or the like, which that planner is weak at.
        """
        readings = self._read(self._question.text)
        best = readings.best[0] if readings.best else None
        if self._dataset is None and not (best and best.is_whole and is_comparative(best.analysis)):
            return planned()
        is_declared = not self._catalog.is_drafted
        if not (is_declared or (best and best.analysis.why_since)):
            general = self._held_to_the_draft(planned())
            is_checked = self._dataset and best and best.is_whole and len(general.values) == 1
            found = self._found(readings) if is_checked or not _is_sure(general) else None
            if found and found.is_whole and found.turns_on_voided:
                return self._chosen(found)
            if found and _is_sure(general) and _gives_another_figure(found.result, general):
                return _doubted(general, f"It could also mean “{found.result.understood_as}”.")
        elif (found := self._found(readings)) and found.is_whole:
            return self._chosen(found)
        else:
            general = _unless_contradicted(planned(), found, best)
        if found is None or _is_sure(general):
            return general
        is_better = _is_sure(found.result) or (is_declared and (found.result.metrics or general.outcome != "answered"))
        return self._chosen(found) if is_better or (self._dataset and found.is_whole and found.executed) else general

    def _held_to_the_draft(self, general: Result) -> Result:
        if not (self._dataset and general.outcome == "answered" and general.confidence > CONFIDENCE_IN_DOUBT):
            return general
        if doubts := [*doubts_of(self._question.text, general, self._catalog, self._tables)]:
            return _doubted(general, *doubts)
        if (others := without_cancelled_rows(general, self._catalog, self._tables, self._run)) is None:
            return general
        return _doubted(general, CANCELLED_ROWS).model_copy(update={"alternatives": others})

    def why(self) -> Result | None:
        readings = self._read(self._question.text)
        is_why = bool(readings.best and readings.best[0].is_whole and readings.best[0].analysis.why_since)
        found = self._found(readings) if is_why else None
        return self._chosen(found) if found else None

    def follow_up(self) -> Result | None:
        """None for a question of its own, and for an edit that is left to the general planner."""
        earlier = self._question.earlier
        assert earlier
        analysis = earlier.analysis
        if analysis is None:
            before = self._read(earlier.question).best[:1]
            if not before or before[0].doubts:
                return None
            analysis = before[0].analysis
        readings = self._read(self._question.text, analysis)
        best = readings.best[0] if readings.best else None
        is_wanted = earlier.analysis or (best and best.is_whole and best.analysis.why_since)
        if not (is_wanted and readings.is_edit):
            return None
        found = self._found(readings) or _Found(
            _refusal("The follow-up could not be read as a change to that question.")
        )
        result = self._chosen(found)
        return result.model_copy(update={"confidence": min(result.confidence, earlier.confidence)})

    def result_of(self, analysis: Analysis) -> Result | None:
        """None where the model no longer has an answer to it."""
        try:
            check_names(analysis, self._catalog.outline)
            result, executed = self._answer(Reading(analysis, 0))
        except (QueryError, StepError):
            return None
        return self._chosen(_Found(result, executed))

    def retold(self, result: Result, analysis: Analysis) -> Result:
        """The result of a plan that was picked among an analysis's readings. The model may have changed since."""
        try:
            return retold(result, analysis, self._catalog, self._tables, self._run, self._question.today)
        except QueryError:
            return result

    def _read(self, text: str, earlier: Analysis | None = None) -> Readings:
        if self._question.task != "answer":
            return Readings()
        try:
            if earlier:
                check_names(earlier, self._catalog.outline)
            return read(text, self._question.today, self._catalog, self._tables, self._run, earlier)
        except Interrupted:
            raise
        except QueryError as error:
            return Readings(refusal=str(error), is_edit=earlier is not None)
        except Exception:
            # The general planner may still answer, so a fault here must not end the job.
            logger.exception("analysis.crashed")
            return Readings(is_edit=earlier is not None)

    def _chosen(self, found: _Found) -> Result:
        if found.executed:
            trajectory = trajectory_of(self._run, self._question, found.executed, "builtin")
        else:
            trajectory = Trajectory(planner="builtin", ending="declined", detail=found.result.answer)
        self._trace.trajectories.append(trajectory)
        for each in self._trace.trajectories:
            each.selected = each is trajectory
        return found.result

    def _found(self, readings: Readings) -> _Found | None:
        """The best reading's result, with the close ones that differ as alternatives."""
        if not readings.best:
            return _Found(_refusal(readings.refusal), is_whole=readings.is_settled) if readings.refusal else None
        best, *others = readings.best
        try:
            result, executed = self._answer(best)
        except (QueryError, StepError) as error:
            if others and others[0].is_whole and others[0].rivals(best):
                return self._found(replace(readings, best=tuple(others)))
            return _Found(_refusal(readings.refusal or str(error)), is_whole=best.is_whole)
        if not best.is_whole and result.outcome == "unanswerable":
            return _Found(_refusal(readings.refusal or best.doubts[0]))
        alternatives, doubts = [], list(best.doubts)
        if _is_backwards(best, result):
            doubts.append("The time between the two dates is negative, so they may be the wrong way round.")
        top = best.analysis.top
        if top and top.limit and not top.within and result.table and result.table.row_count > top.limit + _MANY_TIES:
            doubts.append("So many groups are tied that this may not be the figure to rank them by.")
        if self._catalog.is_drafted:
            doubts += [each.message for each in executed.execution.violations]
            doubts += unasked_targets(self._catalog, self._question.text, self._totalled(best.analysis))
        narrowed = Reading(replace(best.analysis, where=(*best.analysis.where, *best.voided)), best.cost)
        without = list(self._differing([narrowed] if self._dataset and best.voided else [], executed))
        for _, answer in without:
            doubts.append(CANCELLED_ROWS)
            alternatives.append(as_alternative(answer).model_copy(update={"confidence": 0.4}))
        for other, answer in self._differing([e for e in others if e.cost < best.cost + _WORTH_RUNNING], executed):
            is_close = other.rivals(best)
            if is_close and other.is_whole:
                doubts.append("The question can be read in more than one way.")
            alternatives.append(as_alternative(answer).model_copy(update={"confidence": 0.4 if is_close else 0.1}))
        in_doubt = CONFIDENCE_IN_DOUBT if best.is_whole else CONFIDENCE_IN_DOUBT / 2
        confidence = in_doubt if doubts else CONFIDENCE_OF_A_READING
        warnings = list(dict.fromkeys([*doubts, *result.warnings]))
        result = result.model_copy(
            update={"confidence": confidence, "warnings": warnings, "alternatives": alternatives}
        )
        return _Found(result, executed, best.is_whole, bool(without))

    def _totalled(self, analysis: Analysis) -> Iterator[tuple[str, str]]:
        """The tables and the measures of its figures, but for counts."""
        outline = self._catalog.outline
        for leaf in leaves_of(analysis):
            if (measure := outline.measure_of(leaf)) and outline.kind(leaf) != "count":
                yield outline.declared.models[outline.home(measure)].table or "", measure

    def _differing(self, readings: Sequence[Reading], chosen: Executed) -> Iterator[tuple[Reading, Result]]:
        known = {chosen.answer_key}
        for reading in readings:
            try:
                result, executed = self._answer(reading, evidence=False)
            except (QueryError, StepError):
                continue
            if result.outcome == "answered" and executed.answer_key not in known and not _is_backwards(reading, result):
                known.add(executed.answer_key)
                yield reading, result

    def _answer(self, reading: Reading, *, evidence: bool = True) -> tuple[Result, Executed]:
        today = self._question.today
        result, executed = analysed(reading.analysis, self._catalog, self._tables, self._run, today, evidence=evidence)
        said = {
            "assumptions": [*reading.assumptions, *result.assumptions],
            "warnings": [*reading.warnings, *result.warnings],
        }
        return result.model_copy(update=said), executed


def _unless_contradicted(general: Result, found: _Found | None, reading: Reading | None) -> Result:
    """The general planner's metric, or its rival to a partial reading, does not stand if the model lacks some words.

    A rival stands where one word is left out and its plan has that word, as for a column that the model lacks.
    """
    planned = {word.stem for word in name_words(general.plan.model_dump_json())} if general.plan else set()
    is_a_rival = reading is not None and not (len(reading.left_out) == 1 and planned.issuperset(reading.left_out))
    if not ((general.metrics or is_a_rival) and _is_sure(general)):
        return general
    has_no_year = any(not each.has_year for each in find(general.query, Period, nested=True))
    if not has_no_year and found is None:
        return general
    return _doubted(general, "The question could not be read in full against the model.")


def _is_backwards(reading: Reading, result: Result) -> bool:
    is_negative = any(isinstance(each, int | float) and each < 0 for each in result.values)
    return is_negative and any(find(reading.analysis.figures, Elapsed))


def _gives_another_figure(ours: Result, general: Result) -> bool:
    values = [*ours.values, *general.values]
    are_figures = len(values) == 2 and all(isinstance(each, int | float) for each in values)
    return _is_sure(ours) and are_figures and not _are_close(ours.values, general.values)


def _doubted(result: Result, *doubts: str) -> Result:
    changes = {"confidence": CONFIDENCE_IN_DOUBT, "warnings": [*doubts, *result.warnings]}
    return result.model_copy(update=changes) if doubts else result


def _are_close(ours: Sequence[JsonValue], theirs: Sequence[JsonValue]) -> bool:
    """The same values in any order, but for the last digits."""
    one, other = (sorted(f"{e:.8g}" if isinstance(e, int | float) else str(e) for e in each) for each in (ours, theirs))
    return one == other


def _is_sure(result: Result) -> bool:
    return result.outcome == "answered" and result.confidence >= SURE_ENOUGH


def _refusal(reason: str) -> Result:
    return Result(
        outcome="unanswerable", answer=reason, confidence=CONFIDENCE_IN_DOUBT, calibrated=False, planner="builtin"
    )
