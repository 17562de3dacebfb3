"""A plan in plain English: a sentence for each step, and the answer on one line."""

from collections.abc import Sequence

from tabletrace.plans.aliases import Aliased, aliased
from tabletrace.plans.cells import Cell, with_unit
from tabletrace.plans.compiler import Compiler, StepPlace
from tabletrace.plans.evidence import used_columns
from tabletrace.plans.idioms import plain
from tabletrace.plans.parsing import function_name, parse
from tabletrace.plans.relation import Relation, ancestry, main_line
from tabletrace.plans.spellings import is_respelling
from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Join, Rank, Select, Shift, Step, Unpivot
from tabletrace.plans.terms import MOMENTS
from tabletrace.plans.wording import Made, StepWording, is_compound, listed
from tabletrace.tables.notes import counted

_SHOWN_ROWS = 10
_LONGEST_SUBJECT = 300
_LONGEST_VALUE = 300
_LONGEST_MEASURE = 200
_BOUNDS = {"<": "above", "<=": "no less than", ">": "below", ">=": "no more than"}
"""What the right side of a join's key is to its left."""
_VERBS = {
    "total ": "Add up ",
    "sum of ": "Add up ",
    "number of different ": "Count the different ",
    "number of rows": "Count the rows",
}


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _with_article(measure: str) -> str:
    return measure if measure.startswith(("the ", "(", "-")) or measure[0].isdigit() else f"the {measure}"


def _ordinal(number: int) -> str:
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{suffix}"


def _computed(items: Sequence[str], relation: Relation) -> list[Aliased]:
    return [found for item in items if not relation.inputs[0].find(item) and (found := aliased(item))]


class Narrator:
    """Puts the compiled steps of one plan into words."""

    def __init__(self, compiler: Compiler, steps: Sequence[Step], relations: Sequence[Relation]) -> None:
        self._compiler, self._steps, self._relations = compiler, steps, relations
        # Steps that each read two earlier values would otherwise take exponential time.
        self._measures: dict[tuple[Relation, str], str] = {}
        self._phrases: dict[Relation, str] = {}

    def step(self, relation: Relation) -> Step | None:
        return None if relation.step_index is None else self._steps[relation.step_index]

    def explanation(self) -> list[str]:
        return [self._sentence(index) for index in range(len(self._steps))]

    def summary(self, final: Relation, rows: Sequence[Sequence[Cell]], row_count: int) -> str:
        keys = self._keys(final)
        subjects = [self._measure(final, field.name) for field in final.fields if field.name not in keys]
        is_breakdown = bool(keys and subjects)
        if len(final.fields) > 4 and not is_breakdown:
            subject = counted(row_count) if row_count > 1 else "The row"
        else:
            subject = listed(subjects or keys) + (f" by {listed(keys)}" if is_breakdown else "")
        if len(subject) > _LONGEST_SUBJECT:
            subject = listed([field.name for field in final.fields])
        if all(field.term.type == "boolean" and not field.term.is_cell for field in final.fields):
            begins_with_column = any(subject.startswith(column.profile.name) for column in used_columns(final))
            subject = f"whether {subject if begins_with_column else _with_article(subject)}"
        circumstances = self._circumstances(final)
        if circumstances and (" where " in subject or subject.startswith("whether ")):
            circumstances = f", among the rows{circumstances}"
        if is_breakdown and any(circumstances.endswith(f" {each}") for each in subjects):
            subject = listed(keys)
        subject += circumstances
        lines = [self._line(final, row, keys if is_breakdown else []) for row in rows[:_SHOWN_ROWS]]
        several = len(final.fields) > 1 or any("," in line for line in lines)
        more = f", and {row_count - len(lines):,} more" if row_count > len(lines) else ""
        starts_with_name = any(subject.startswith(f.name) and f.term.is_cell for f in final.fields)
        heading = subject if starts_with_name else _capital(subject.removeprefix("the "))
        return " ".join(f"{heading}: {('; ' if several else ', ').join(lines)}{more}".split())

    def why_empty(self, final: Relation) -> str | None:
        """What left no rows, if anything did."""
        for relation in ancestry([final]):
            if relation.row_count != 0:
                continue
            step = self.step(relation)
            if relation.source:
                return f"The table {relation.source.name} has no rows."
            if isinstance(step, Filter):
                return f"There are no rows{self._circumstances(relation)}."
            if isinstance(step, Shift):
                return f"There is no row{self._circumstances(relation)}."
            if isinstance(step, Join):
                return f"{'Every' if step.kind == 'anti' else 'No'} row has a match in {self._called(step.right)}."
            if isinstance(step, Rank):
                by = self._wording(relation).expression(step.by[0].expression)
                return f"Too few rows have a value for {by} to fill the {_ordinal(step.offset + 1)} place."
        return None

    def _line(self, final: Relation, row: Sequence[Cell], keys: Sequence[str]) -> str:
        texts = [with_unit(field.term, cell) for field, cell in zip(final.fields, row, strict=True)]
        texts = [text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…" for text in texts]
        if len(texts) > 4:
            return listed([f"{field.name} {text}" for field, text in zip(final.fields, texts, strict=True)])
        labels = [text for field, text in zip(final.fields, texts, strict=True) if field.name in keys]
        if labels and labels == texts[: len(labels)]:
            return f"{', '.join(labels)} ({', '.join(texts[len(labels) :])})"
        return ", ".join(texts)

    def _place(self, relation: Relation) -> StepPlace:
        index = relation.step_index or 0
        return StepPlace(self._compiler, self._steps[:index], self._relations[:index])

    def _wording(self, relation: Relation, *, spelt_out: bool = True) -> StepWording:
        """For the expressions of the step that made a relation."""

        def value(step: str, column: str | None) -> str:
            earlier, field = self._place(relation).value_field(step, column)
            measure = self._measure(earlier, field.name)
            if spelt_out:
                circumstances = self._circumstances(earlier)
                if len(measure + circumstances) <= _LONGEST_SUBJECT:
                    return f"({measure}{circumstances})" if circumstances else f"the {measure.removeprefix('the ')}"
            measure = measure if len(measure) <= 60 else field.name
            return f"{_with_article(measure)} from {self._called(step)}"

        def made(name: str) -> Made | None:
            found = self._maker(before, name)
            # The sentence of a derive says what its name stands for.
            is_measure = found is not None and found[0].grouping is not None and name not in self._keys(found[0])
            if found is None or not (spelt_out or is_measure):
                return None
            (maker, expression), words = found, self._measure(before, name)
            keys = [key for key in self._keys(maker) if key not in own_keys] if is_measure else []
            compound = not self._wording(maker).is_name(expression) and is_compound(parse(expression))
            return Made(words, compound, keys) if len(words) <= _LONGEST_MEASURE else None

        before = relation.inputs[0]
        own_keys = self._keys(relation) if relation.grouping else []
        return StepWording(before, value, made)

    def _called(self, source: str) -> str:
        relation = StepPlace(self._compiler, self._steps, self._relations).relation(source)
        return self._title(relation)

    def _title(self, relation: Relation) -> str:
        if relation.source:
            return relation.source.name
        if relation.step_index is None:
            return f"the days of {self._title(relation.inputs[0])}"
        return f"step {relation.step_index + 1}"

    def _keys(self, final: Relation) -> list[str]:
        """The result's columns that were the keys of its last group."""
        for relation in main_line(final):
            if isinstance(step := self.step(relation), Group):
                keys = [field.name for field in relation.fields[: -len(step.aggregates)]]
                return [field.name for field in final.fields if field.name in keys]
        return []

    def _measure(self, state: Relation, name: str) -> str:
        """What a column is. One that the plan named is described by its expression, which cannot mislead."""
        if (found := self._maker(state, name)) is None:
            return name
        if found not in self._measures:
            # Oldest first, so that a long chain of figures does not become one deep recursion.
            for relation in (*self._relations[: found[0].step_index or 0], found[0]):
                for each in self._made_by(relation):
                    if (relation, each.expression) not in self._measures:
                        self._measures[relation, each.expression] = self._wording(relation).expression(each.expression)
        return self._measures[found]

    def _made_by(self, relation: Relation) -> Sequence[Derive | Aggregate | Aliased]:
        step = self.step(relation)
        if isinstance(step, Derive) and is_respelling(step, relation):
            return []
        if isinstance(step, Group):
            return [*_computed(step.keys, relation), *step.aggregates]
        if isinstance(step, Select):
            return _computed([*step.columns, *step.beside], relation)
        return [step] if isinstance(step, Derive) else []

    def _introduced(self, relation: Relation, names: Sequence[str], wording: StepWording) -> str:
        """Columns of a `select` or keys of a `group`, each computed one with what it stands for."""
        words = {each.name: wording.expression(each.expression) for each in self._made_by(relation)}
        return listed([name if words.get(name, name) == name else f"{name} ({words[name]})" for name in names])

    def _maker(self, state: Relation, name: str) -> tuple[Relation, str] | None:
        """The state in which a column was computed, and its expression."""
        for relation in main_line(state):
            if found := next((each for each in self._made_by(relation) if each.name == name), None):
                return relation, found.expression
        return None

    def _circumstances(self, state: Relation) -> str:
        """Which rows a state is about, as a phrase to follow its subject."""
        if state in self._phrases:
            return self._phrases[state]
        phrases: list[str] = []
        for relation in main_line(state):
            step = self.step(relation)
            if isinstance(step, Filter):
                test = self._test(relation, step)
                joined = bool(phrases) and phrases[0].startswith("where ")
                test = f"({test})" if " or " in test and (joined or self._is_filter(relation.inputs[0])) else test
                phrases[:joined] = [f"where {test}" + (f" and {phrases[0].removeprefix('where ')}" if joined else "")]
            elif isinstance(step, Rank) and not relation.keeps_rows:
                phrases.insert(0, self._extreme(relation, step))
            elif isinstance(step, Join) and step.kind in ("semi", "anti"):
                right = relation.inputs[1].inputs[0]
                table = right.tables[0].name
                phrases.insert(
                    0, f"with {'a' if step.kind == 'semi' else 'no'} match in {table}{self._circumstances(right)}"
                )
            elif isinstance(step, Shift):
                away = "" if step.distance is None else "just " if step.distance == 1 else f"{step.distance:,} rows "
                phrases.insert(0, f"{away}{step.direction} the row{self._circumstances(relation.inputs[1])}")
                break
            elif relation.grouping and not relation.grouping.reads_rows:
                break
        text = "".join(f" {phrase}" for phrase in phrases)
        self._phrases[state] = text if len(text) <= 2 * _LONGEST_SUBJECT else text[: 2 * _LONGEST_SUBJECT] + "…"
        return self._phrases[state]

    def _is_filter(self, relation: Relation) -> bool:
        return isinstance(self.step(relation), Filter)

    def _test(self, relation: Relation, step: Filter, *, spelt_out: bool = True) -> str:
        wording = self._wording(relation, spelt_out=spelt_out)
        if wording.is_name(step.condition):
            return wording.flag(step.condition.strip())
        return wording.test(parse(step.condition))

    def _extreme(self, relation: Relation, step: Rank, *, counted_already: bool = False) -> str:
        """Such as "with the 3 highest Sales"."""
        first, before = step.by[0], relation.inputs[0]
        wording = self._wording(relation)
        by = wording.expression(first.expression)
        field = before.find(wording.name(first.expression.strip()))
        dated = field is not None and field.term.type in MOMENTS
        in_source_order = first.expression.strip('" ').lower() == "_row"
        ends = ("first", "last") if in_source_order else ("earliest", "latest") if dated else ("lowest", "highest")
        end = ends[first.descending]
        by = "" if in_source_order else f" {self._measure(before, field.name) if field else by}"
        if by.startswith((" highest ", " lowest ")):
            by = f" of the{by}"
        by = by.replace(" the ", " ", 1) if by.startswith(" the ") else by
        if step.limit is None:
            places = f"all but the {step.offset:,} {end}"
        elif step.offset:
            last = f" to {_ordinal(step.offset + step.limit)}" if step.limit > 1 else ""
            places = f"the {_ordinal(step.offset + 1)}{last} {end}".removesuffix(" first")
        else:
            places = (
                f"the {end}"
                if step.limit == 1 or (counted_already and step.limit == relation.row_count and not step.partition)
                else f"the {step.limit:,} {end}"
            )
        kept = f"in {places} {'place' if step.limit == 1 else 'places'}" if in_source_order else f"with {places}{by}"
        return kept + self._within(relation, step)

    def _within(self, relation: Relation, step: Rank) -> str:
        groups = [self._wording(relation).expression(each).removeprefix("the ") for each in step.partition]
        return f" within each {listed(groups)}" if groups else ""

    def _sentence(self, index: int) -> str:
        step, relation = self._steps[index], self._relations[index]
        sentence = self._action(step, relation)
        previous = self._relations[index - 1] if index else self._compiler.given_table()
        before = relation.inputs[1 if isinstance(step, Shift) else 0]
        if before is not previous or (not index and self._compiler.has_several_tables):
            sentence = f"From {self._title(before)}, {sentence[0].lower()}{sentence[1:]}"
        return " ".join(f"{sentence}.".split())

    def _action(self, step: Step, relation: Relation) -> str:
        wording = self._wording(relation, spelt_out=False)
        if isinstance(step, Derive) and is_respelling(step, relation):
            return f"Treat values of {step.name} that differ only in case or spacing as one, in their usual spelling"
        if isinstance(step, Derive):
            words = wording.expression(step.expression)
            return (
                f"Work out {words}, and call it {step.name}" if " as " in words else f"Work out {step.name} as {words}"
            )
        if isinstance(step, Select):
            names = self._introduced(relation, [field.name for field in relation.fields], wording)
            return (
                f"List each different {names}"
                if step.distinct and relation.inputs[0].row_count != 1
                else f"Show {names}"
            )
        if isinstance(step, Group):
            return self._group(step, relation, wording)
        if isinstance(step, Unpivot):
            names = listed([wording.name(name) for name in step.columns])
            return f"Turn the columns {names} into rows of {step.name_column} and {step.value_column}"
        if isinstance(step, Rank) and relation.keeps_rows:
            keys = [
                f"{wording.expression(o.expression)}, {'descending' if o.descending else 'ascending'}" for o in step.by
            ]
            return f"Sort by {', then by '.join(keys)}{self._within(relation, step)}"
        count = self._compiler.connection.known_rows(relation)
        rows = "the rows" if count is None else "the row" if count == 1 else f"the {counted(count)}"
        if isinstance(step, Filter):
            test = self._test(relation, step, spelt_out=False)
            return f"Keep {rows} where {test}" if count != 0 else f"Look for rows where {test}; there are none"
        if isinstance(step, Rank):
            others = [wording.expression(order.expression) for order in step.by[1:]]
            ties = f", breaking ties by {listed(others)}" if others else ""
            return f"Keep {rows} {self._extreme(relation, step, counted_already=True)}{ties}"
        if isinstance(step, Shift):
            away = "" if step.distance is None else "just " if step.distance == 1 else f"{step.distance:,} places "
            return f"Move to {rows} {away}{step.direction} {'it' if relation.inputs[1].row_count == 1 else 'them'}"
        right = self._called(step.right)
        keys = [
            f"the same {wording.name(key.left)}"
            if key.left.casefold() == key.right.casefold() and key.comparison not in _BOUNDS
            else f"{key.right} {_BOUNDS.get(key.comparison, 'equal to')} {wording.name(key.left)}"
            for key in step.on
        ]
        if step.kind in ("semi", "anti"):
            return f"Keep {rows} for which {right} has {'a' if step.kind == 'semi' else 'no'} row with {listed(keys)}"
        unmatched = ", keeping rows that have none" if step.kind == "left" else ""
        unmatched = ", keeping the rows of either side that have no match" if step.kind == "full" else unmatched
        giving = "" if count is None else f", giving {counted(count)}"
        return f"Add the columns of the {right} rows with {listed(keys)}{unmatched}{giving}"

    def _group(self, step: Group, relation: Relation, wording: StepWording) -> str:
        measures = [wording.expression(aggregate.expression) for aggregate in step.aggregates]
        action = None
        first = step.aggregates[0].expression
        if len(measures) == 1 and not wording.is_name(first):
            tree = plain(parse(first))
            if function_name(tree.this if tree.key == "filter" else tree) in ("sum", "count"):
                action = next(
                    (v + measures[0].removeprefix(p) for p, v in _VERBS.items() if measures[0].startswith(p)), None
                )
        if action is None:
            is_test = relation.fields[-1].term.type == "boolean" and len(measures) == 1
            articles = [measure if " if " in measure else _with_article(measure) for measure in measures]
            action = f"{'Check whether' if is_test else 'Work out'} {listed(articles)}"
        keys = [field.name for field in relation.fields[: -len(measures)]]
        return (
            f"For each {self._introduced(relation, keys, wording)}, {action[0].lower()}{action[1:]}" if keys else action
        )
