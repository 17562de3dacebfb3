"""The violations of one plan."""

from collections.abc import Sequence

from tabletrace.plans.connection import Connection
from tabletrace.plans.relation import Relation, ancestry
from tabletrace.plans.results import Violation
from tabletrace.plans.violations.guesses import check_guesses
from tabletrace.plans.violations.joins import check_join
from tabletrace.plans.violations.layouts import check_layouts
from tabletrace.plans.violations.measures import check_measures
from tabletrace.plans.violations.spellings import check_spellings
from tabletrace.semantics.resolving import model_of, semantic_model
from tabletrace.tables.table import Table


def find_violations(connection: Connection, final: Relation, width: int, tables: Sequence[Table]) -> list[Violation]:
    """The answer is the first `width` columns of `final`."""
    relations = ancestry([final])
    models = {relation.source: model_of(relation.source.table) for relation in relations if relation.source}
    found = [*check_layouts(final), *check_guesses(connection, final, width)]
    for relation in relations:
        found += check_measures(connection, relation, models)
        found += check_spellings(connection, relation, models)
        if relation.joined_on:
            found += check_join(connection, relation, semantic_model(tables))
    return list(dict.fromkeys(found))
