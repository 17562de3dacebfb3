"""Whether a question about plain tables is worth drafting a model for. It loads nothing but word lists."""

from tabletrace.analytics.linking.phrases import cues
from tabletrace.lexicon.lists import runs
from tabletrace.lexicon.words import word_texts

_ANALYTIC = frozenset(
    {"why", "versus", "growth", "change", "rise", "fall", "improved", "worsened", "alike", "moving", "running"}
    | {"weighted", "percentile", "again", "still", "not", "fiscal_quarter", "fiscal_year", "over", "under"}
)


def may_be_analytic(question: str) -> bool:
    said = word_texts(question)
    kinds = {kind for _, _, run in runs(said) for kind in cues().get(run, ())}
    is_ranked_within = bool(kinds & {"most", "least", "best", "worst"} and {"each", "per", "every"} & set(said))
    return is_ranked_within or any(kind in _ANALYTIC or kind.endswith("_before") for kind in kinds)
