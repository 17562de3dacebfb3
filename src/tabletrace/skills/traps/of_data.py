"""Traps that lie in the data. The same words on other tables would be harmless."""

import numpy as np

from tabletrace.skills.traps.subject import LinkedQuestion, Named
from tabletrace.views.profile import as_floats

_PLACES = 3


def fan_out(asked: LinkedQuestion) -> bool:
    """A figure of one table's rows, which are chosen by a table that has several rows for each."""
    counted = {t for t in asked.model.tables if asked.follows(asked.table_words(t), "count")}
    measured = {named.table for named in _measures_of_one_table(asked)}
    return not (two_facts(asked) or asked.cues("not")) and any(
        asked.words_about(child) - asked.words_about(table)
        for table in counted | measured
        for child in asked.descendants(table)
    )


def two_facts(asked: LinkedQuestion) -> bool:
    """Figures of two tables, which no join can bring together without repeating one of them."""
    added = {named for named, measure in asked.measures if measure.additivity == "additive"}
    return len({named.table for named in _measures_of_one_table(asked) if named in added}) > 1


def _measures_of_one_table(asked: LinkedQuestion) -> list[Named]:
    """Leaves out those whose words fit a measure of another table too, since either table may be meant."""
    return [
        one
        for one, _ in asked.measures
        if not any(other.table != one.table and other.positions.overlaps(one.positions) for other, _ in asked.measures)
    ]


def _is_added_up(asked: LinkedQuestion) -> bool:
    return bool(asked.cues("sum")) or not (asked.ranks or asked.cues("average", "median") or asked.picks_one_row)


def snapshot(asked: LinkedQuestion) -> bool:
    for named, measure in asked.measures:
        if measure.additivity == "snapshot" and measure.per is None and _is_added_up(asked):
            columns = asked.model.tables[named.table].columns
            grain = next((column.grain for column in columns if column.name == measure.date), None) or "day"
            if not any(period.grain == grain for period in asked.linking.periods):
                return True
    return False


def running_balance(asked: LinkedQuestion) -> bool:
    return any(m.additivity == "snapshot" and m.per is not None for _, m in asked.measures) and _is_added_up(asked)


def repeated_measure(asked: LinkedQuestion) -> bool:
    is_merged = _is_added_up(asked) or bool(asked.cues("average", "median"))
    repeated = (named for named, measure in asked.measures if measure.additivity == "repeated")
    return is_merged and any(not asked.follows(named.positions, "count") for named in repeated)


def units(asked: LinkedQuestion) -> bool:
    """A measure in minor units, or in several units of which the question names none."""
    said = {each.profile.name for each in (*asked.columns, *asked.cells)}
    measures = [measure for _, measure in asked.measures]
    if not measures and asked.cues("sum", "average", "max", "min"):
        measures = [profile.measure for profile in asked.profiles if profile.measure]
    return any(m.scale != 1 or (m.unit_column and m.unit_column.column not in said) for m in measures)


def signs(asked: LinkedQuestion) -> bool:
    return any(measure.sign_column for _, measure in asked.measures) and _is_added_up(asked)


def spellings(asked: LinkedQuestion) -> bool:
    return any(asked.model.models[each.table].dimension(each.profile.name) for each in (*asked.labels, *asked.cells))


def blanks_in_a_negation(asked: LinkedQuestion) -> bool:
    return any(each.has_blanks and asked.follows(each.positions, "not", reach=2) for each in asked.cells)


def blanks_in_a_figure(asked: LinkedQuestion) -> bool:
    is_averaged = bool(asked.cues("average", "median"))
    return any(
        each.has_blanks
        and ((is_averaged and each.profile.measure) or asked.cues("missing") or asked.follows(each.positions, "not"))
        for each in asked.columns
    )


def ties(asked: LinkedQuestion) -> bool:
    """A ranking of rows by a measure, or of a column's values by their counts, with equal figures at that end."""
    if not asked.ranks or asked.cues("sum", "average"):
        return False
    if not asked.measures:
        figures = [each.profile.nodes.counts for each in asked.labels if not each.profile.unique]
    elif all(each.profile.unique for each in asked.labels):
        figures = [_cells(each) for each, _ in asked.measures]
    else:
        return False
    places = _PLACES if asked.linking.quantities else 1
    ends = (np.sort(each if asked.cues("min") else -each)[: places + 1] for each in figures)
    return any((np.diff(end) == 0).any() for end in ends)


def _cells(named: Named) -> np.ndarray:
    edges, number = named.profile.nodes.edges, named.profile.number
    return as_floats(number.values)[edges[edges >= 0]] if number else np.zeros(0)


def distinct_count(asked: LinkedQuestion) -> bool:
    """A count of things that each have several rows."""
    rows = [asked.table_words(table) for table in asked.model.tables if not _has_lines(asked, table)]
    rows += [each.positions for each in asked.cells]
    return any(
        asked.follows(each.positions, "count", "distinct") and not each.profile.unique
        for each in asked.labels
        if each.profile.nodes.column.type != "boolean" and not any(each.positions.overlaps(words) for words in rows)
    )


def _has_lines(asked: LinkedQuestion, table: str) -> bool:
    return any(entity.is_document for entity in asked.model.models[table].entities)


def periods(asked: LinkedQuestion) -> bool:
    """A month or a quarter with no year, on dates of several years."""
    dates = (profile.nodes.column for profile in asked.profiles if profile.nodes.column.type in ("date", "datetime"))
    if not any((column.minimum or "")[:4] != (column.maximum or "")[:4] for column in dates):
        return False
    if found := asked.linking.periods:
        return not any(period.has_year for period in found)
    units = asked.cues("month", "quarter", "week") - asked.linking.named
    return any(asked.sentence.word(at - 1) != "a" for at in units)
