"""Whether a token's question is about a column that its tables lack, and for which a planner may take a like one."""

from collections.abc import Collection, Iterator, Sequence

from tabletrace.datasets.setting import InDataset
from tabletrace.language.linking.mentions import Mention, MentionFinder
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.calendar import MONTHS_IN
from tabletrace.lexicon.words import stems
from tabletrace.options import CONFIDENCE_IN_DOUBT
from tabletrace.plans.steps import Plan
from tabletrace.reasoning.step_parts import expressions, pieces
from tabletrace.result import Result
from tabletrace.semantics.declared import DeclaredModel, Described
from tabletrace.tables.table import Table

_GUESSES = ("inside", "hint", "near", "initial")
_PERIODS = ("date", "day", "week", *MONTHS_IN)
_OPERATIONS = ("sum", "count", "average", "max", "min", "rows", "names")


def unless_about_hidden(dataset: InDataset, question: str, tables: Sequence[Table], result: Result) -> Result:
    """Doubts a planner's answer as the planners do for any word that names no column, and says no more than they."""
    if result.plan is None or result.planner not in ("builtin", "llm") or result.confidence <= CONFIDENCE_IN_DOUBT:
        return result
    visible = set(_names_in(dataset.model, [*tables, *dataset.beside]))
    if (words := _words_for_hidden(question, result.plan, dataset.hidden_names, visible)) is None:
        return result
    warnings = [f'No column is "{words}".', *result.warnings]
    return result.model_copy(update={"confidence": CONFIDENCE_IN_DOUBT, "warnings": warnings})


def _words_for_hidden(question: str, plan: Plan, hidden: Collection[str], visible: Collection[str]) -> str | None:
    """The question's own words that fit a hidden name better than any visible one, and are no value in the plan."""
    sentence = Sentence(question)
    finder = MentionFinder(sentence, [*hidden, *visible])
    literals = pieces(*(each for step in plan.steps for each in expressions(step))).texts
    explained = {stem for text in (*literals, *_PERIODS) for stem in stems(text)}
    plain = sentence.common | sentence.at(*_OPERATIONS)
    plain |= Positions.of(at for at, stem in enumerate(finder.stems) if stem in explained)
    cued = Positions.union(cue.positions for cue in sentence.cues if cue.name != "verb")

    def telling(mention: Mention) -> Positions:
        """A cue such as "margin" or "first" names a column only where it is the whole name."""
        is_close = mention.how == "exact" or (mention.how not in _GUESSES and mention.extent != "part")
        return (mention.positions - plain - cued.when(mention.score < 1)).when(is_close)

    found = [each for name in sorted(hidden) for each in finder.find(name) if telling(each)]
    rivals = [each for name in visible for each in finder.find(name)] if found else []
    for mention in sorted(found, key=_closeness, reverse=True):
        taken = Positions.union(each.positions for each in rivals if _outweighs(each, mention))
        if telling(mention) - taken:
            return sentence.quote(mention.positions)
    return None


def _outweighs(visible: Mention, hidden: Mention) -> bool:
    """A longer name takes its words too, as "shipping cost" does for Freight."""
    is_longer = hidden.positions.within(visible.positions) and len(hidden.positions) < len(visible.positions)
    is_whole = visible.extent == "full" and visible.how not in _GUESSES
    return _closeness(visible) >= _closeness(hidden) or (is_longer and is_whole)


def _closeness(mention: Mention) -> tuple[bool, float]:
    """ "Cost" is closer to unit_cost, of which it is a part, than to Price, of which it is a synonym."""
    return mention.how == "exact", mention.score


def _names_in(model: DeclaredModel, tables: Sequence[Table]) -> Iterator[str]:
    """All that a question may call their parts."""
    for table in tables:
        said = table.definitions
        yield from (table.name, *said.synonyms, *(column.name for column in table.columns))
        yield from (name for each in said.columns.values() for name in each.synonyms)
        yield from (name for each in said.measures for name in (each.name, *each.synonyms))
    parts: list[tuple[str, Described]] = [*model.metrics.items(), *model.models.items()]
    for each in model.models.values():
        parts += [*each.entities.items(), *each.dimensions.items(), *each.measures.items()]
    yield from (name for key, part in parts for name in (key, part.label, *part.synonyms) if name)
