"""What a reading's words cost, and which of those that no mention has are left unexplained."""

from collections.abc import Iterator
from itertools import count

from tabletrace.analytics.counting import counted_by, is_a_cost, is_money, is_referred_to
from tabletrace.analytics.guesses import cost_of_broken_names, cost_of_mention
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.framing import AUXILIARIES
from tabletrace.analytics.linking.links import EACH_MENTION, NEUTRAL
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import alike, other_forms, phrases, stems_of
from tabletrace.analytics.parse import CHANGES, HEADS, POINTING, RANKING, Parse
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.words import JOINERS, stems
from tabletrace.query.analyses.tree import (
    Aggregate,
    Among,
    Amount,
    Analysis,
    Calculation,
    Defined,
    Field,
    Figure,
    leaves,
    leaves_of,
)
from tabletrace.query.metrics.formulas import inputs_of
from tabletrace.query.walking import find

UNMATCHED = 1.2
_REPEATED, _NAMED, _DESCRIBED = 0.12, 0.22, 0.4
_SMALL_CUES = {"count": 0.9, "share": 0.25, "over": 0.25, "at_most": 0.25, "fall": 0.25, "rise": 0.25, "why": 0.9}
_SMALL_CUES |= {"period": 0.9, "sum": 0.25, "again": 0.1, "with_figures": 0.6, "elapsed": 0.35, "not": 0.9}
"""Those whose words may all be small ones, and what it costs to pass them over."""
_OPERATIONS = ("average", "median", "percentile", "share", "rate", "versus", "running", "why", *RANKING, *CHANGES)
"""No description explains such a word away."""


def account(parse: Parse, analysis: Analysis) -> Positions:
    """Adds the costs and the doubts, and returns the words that nothing explains."""
    words = _Words(parse, analysis)
    for mention in parse.cover:
        parse.cost += cost_of_mention(parse, mention, words.around) + EACH_MENTION
    parse.cost += 0.14 * any(isinstance(leaf, Aggregate) for leaf in leaves_of(analysis))
    links, covered = parse.links, Positions.union(each.positions for each in parse.cover)
    parse.cost += cost_of_broken_names(parse)
    small = (each for each in links.mentions if each.kind in _SMALL_CUES)
    passed = (
        e
        for e in small
        if not (e.positions.within(covered) if e.kind == "with_figures" else e.positions.overlaps(covered))
    )
    kinds = {
        e.kind
        for e in passed
        if (e.kind == "with_figures" or e.positions.within(links.filler)) and not words.repeats(e)
    }
    parse.cost += sum(_SMALL_CUES[kind] for kind in kinds)
    counts = (
        e
        for e in links.mentions
        if e.kind == "count" and parse.text(e) in ("how many", "number of") and not words.repeats(e)
    )
    unmatched = Positions.union(each.positions for each in counts if not each.positions.overlaps(covered))
    parse.cost += 0.5 * bool(unmatched)
    for at in links.sentence.everything - covered - (links.filler - words.dividers):
        parse.cost += (cost := words.cost_of(at))
        unmatched |= Positions.at(at).when(cost == UNMATCHED)
    for lost in (_idle_clause(parse, covered), _passed_direction(parse, covered)):
        parse.cost += UNMATCHED * bool(lost - unmatched)
        unmatched |= lost
    if words.passes_how_much(covered):
        parse.cost += 0.2
        parse.doubts.append("The question asks how much, and this is a count.")
    for value in words.passed_values():
        parse.cost += 0.2
        parse.doubts.append(f"{parse.quote(value.positions)} is a value of these rows, and this does not go by it.")
    return unmatched


def _idle_clause(parse: Parse, covered: Positions) -> Positions:
    """ "borrowers who own their home" are some of them, however common its words are."""
    links = parse.links
    for at in (at for at, text in enumerate(links.sentence.texts) if text in ("who", "whose")):
        rest = next(each for each in links.sentence.clauses if at in each).since(at) - links.filler
        if at - 1 in covered and at != links.frame.opening and not covered.since(at) and not parse.summary:
            subject = next(each for each in parse.cover if at - 1 in each.positions)
            return rest.when(parse.word(at + 1) in ("is", "are") or not parse.deeds(subject))
    return NOWHERE


def _passed_direction(parse: Parse, covered: Positions) -> Positions:
    """ "Up" and "down" are idle as a part of a verb, such as "break down". With none, they say that a figure moved."""
    links = parse.links
    ends = {each.positions.end for each in parse.figures}
    found = Positions.of(
        at
        for at, text in enumerate(links.sentence.texts)
        if text in ("up", "down") and (at in ends or parse.word(at - 1) in (*AUXILIARIES, "we", "much", "it"))
    )
    is_phrasal = any((text,) in phrases("phrasal") for text in links.sentence.texts[: found.start])
    return (found - covered - links.frame.background).when(not is_phrasal)


class _Words:
    """What explains a word that no mention of a reading has."""

    def __init__(self, parse: Parse, analysis: Analysis) -> None:
        self._parse, self._links, self._analysis = parse, parse.links, analysis
        catalog = parse.links.catalog
        figures, fields = set(_figure_entries(parse, analysis)), set(_field_entries(parse, analysis))
        self.around = {word for entry in fields for word in catalog.words_of.get(entry, ())}
        dimensions = (entry for entry in fields if entry.kind == "dimension")
        self._of_fields = {word for entry in dimensions for word in catalog.words_of.get(entry, ())}
        self._named = self.around | {word for entry in figures for word in catalog.words_of.get(entry, ())}
        self._named |= {word for each in _values(parse, analysis) for word in stems(each)}
        self._told = [catalog.told(entry) for entry in figures | fields if not catalog.is_drafted]

    @property
    def dividers(self) -> Positions:
        """A "per" that neither divides nor groups."""
        analysis, parse = self._analysis, self._parse
        is_a_total = not (analysis.by or any(parse.outline.kind(each) == "other" for each in analysis.figures))
        places = Positions.of(at for at, text in enumerate(self._links.sentence.texts) if text == "per")
        last = max((each.positions.start for each in parse.figures), default=0)
        is_a_ratio = any(isinstance(each, Calculation) for each in analysis.figures)
        leading = Positions.of(at for at in places if at + 1 == last and not is_a_ratio)
        return (places if is_a_total else leading) - self._links.frame.background

    def passes_how_much(self, covered: Positions) -> bool:
        parse, analysis = self._parse, self._analysis
        is_a_count = all(parse.outline.kind(e) == "count" and not isinstance(e, Calculation) for e in analysis.figures)
        asked = (each for each in self._links.mentions if each.kind == "sum" and parse.text(each) == "how much")
        return is_a_count and len(analysis.figures) == 1 and any(not each.positions.overlaps(covered) for each in asked)

    def passed_values(self) -> Iterator[Mention]:
        """Values of its own rows, said as they are stored, that it takes for idle words or for "now"."""
        parse, used = self._parse, set(_values(self._parse, self._analysis))
        taken = Positions.union(each.positions for each in parse.cover if each.kind not in ("now", "again"))
        for value in (each for each in self._links.mentions if each.kind == "value" and each.cost < 0.03):
            own = [each for each in value.options if not each.cost and each.model in parse.roots]
            is_free = not value.positions.overlaps(taken | self._links.filler) and parse.lead(value.start) != "we"
            if own and is_free and all(isinstance(v, str) and v not in used for each in own for v in each.values):
                yield from [value] * (not self._named.issuperset(self._links.stems[value.start : value.end]))

    def repeats(self, mention: Mention) -> bool:
        """Whether the reading has another mention of the same."""
        same = (mention.kind, mention.name, mention.period, mention.options[:1])
        is_repeatable = mention.kind in ("period", "value", "metric", "entity", "count", "why", "before", "grain")
        return is_repeatable and any((e.kind, e.name, e.period, e.options[:1]) == same for e in self._parse.cover)

    def cost_of(self, at: int) -> float:
        links, own = self._links, self._links.stems[at]
        exact = [each for each in links.mentions if at in each.positions and each.cost < 0.1]
        synonyms = (each[0] for each in alike().get((own,), ()) if len(each) == 1 and not links.catalog.is_drafted)
        forms = {own, *other_forms().get(own, ()), *synonyms}
        is_weighty = any(each.kind != "time" for each in exact)
        if self._parse.earlier and (self._parse.word(at),) in phrases("editing"):
            return _REPEATED
        if any(map(self.repeats, exact)):
            return _REPEATED + 0.2
        if own == "per" or any(m.kind in ("not", "period", "number") and at in m.positions for m in links.mentions):
            return _NAMED if own in self._named and own != "per" else UNMATCHED
        # "This semester" picks one of them, and no word of the reading says which.
        if self._parse.word(at - 1) in POINTING and any(each.kind in ("dimension", "entity") for each in exact):
            return UNMATCHED
        is_grouped = self._parse.lead(at) in ("by", "each") and not any(at + 1 in e.positions for e in self._parse.by)
        if is_grouped and forms.isdisjoint(self.around):
            return UNMATCHED
        is_asked_for = self._parse.lead(at, ("number",)) in ("by", "each", "which", "many", "per", "top")
        is_asked_for |= self._parse.word(at - 1) == "and" and any(e.positions.end == at - 1 for e in self._parse.by)
        if (
            is_asked_for
            and any(e.kind in ("metric", "entity", "dimension") for e in exact)
            and not self._opens_a_name(at)
        ):
            return UNMATCHED
        # In "new logo ARR" the last word says that it is no count.
        is_a_count = self._parse.outline.kind(self._analysis.figures[0]) == "count"
        is_last = any(each.positions.end == at for each in self._parse.figures)
        is_apart = is_last or (own not in self._named and not self._parse.word(at).endswith("ed"))
        if (
            is_a_count
            and is_apart
            and any(e.kind == "metric" and is_money(self._parse, Defined(e.name)) for e in exact)
        ):
            return UNMATCHED
        if is_last and own in stems_of("monetary") and not self._is_of_money(own):
            return UNMATCHED
        own_mentions = [each for each in links.mentions if each.positions == Positions.at(at)]
        if self._is_a_head(at, forms) or self._is_a_state(at, own_mentions):
            return UNMATCHED
        if any(each.kind == "metric" and self._counts_its_rows(each.name) for each in exact):
            return _NAMED
        if not self._named.isdisjoint(forms):
            return _NAMED + 0.15 * is_weighty
        is_a_field = any(each.kind in ("dimension", "entity") and each.cost < 0.1 for each in own_mentions)
        if (
            (at in links.neutral or self._is_new(at))
            and self._is_idle(at)
            and not (is_a_field and self._parse.lead(at) != "we" and not self._parse.word(at).endswith("ed"))
        ):
            return NEUTRAL + 0.3 * any(
                each.kind in (*HEADS, "value", "time") and each.cost < (0.4 if each.kind == "value" else 0.2)
                for each in own_mentions
            )
        if any(each.kind in _OPERATIONS for each in exact) and not self._is_an_average(exact):
            return UNMATCHED
        is_told = any(_pairs(self._parse, at) & p or not (is_weighty or w.isdisjoint(forms)) for w, p in self._told)
        return _DESCRIBED + 0.2 * is_weighty if is_told else UNMATCHED

    def _is_a_head(self, at: int, forms: set[str]) -> bool:
        """Whether it is the noun of "how many people" or of "by order type", which the reading must then be about."""
        parse = self._parse
        is_counted = parse.lead(at, ("distinct",)) == "many" or any(
            each.kind == "count"
            and each.end == at - (parse.word(at - 1) in ("distinct", "different", "unique"))
            and parse.text(each) == "number of"
            for each in parse.cover
        )
        if parse.word(at) in ("date", "when") and at <= parse.links.frame.opening + 3 and parse.word(at + 1) == "of":
            return True
        if is_counted and not self._opens_a_name(at) and forms.isdisjoint(self._named):
            is_a_person = (parse.word(at),) in phrases("persons")
            return not (is_a_person and self._named & (stems_of("clients") | stems_of("workers") | stems_of("persons")))
        # In "travel creators" it is no verb.
        is_before_a_figure = any(each.positions.start == at + 1 for each in parse.figures if each.positions)
        is_an_epithet = parse.word(at).endswith(("ed", "ing")) or (parse.word(at),) in phrases("epithets")
        if is_before_a_figure and parse.word(at - 1) in ("many", "of", "the", "our", "") and not is_an_epithet:
            return forms.isdisjoint(self._named) and at in self._links.neutral and not self._is_told(forms)
        return forms.isdisjoint(self._of_fields) and (self._ends_a_group(at) or self._is_a_class(at, forms))

    def _ends_a_group(self, at: int) -> bool:
        """As "make" does in "by truck make", where its place leaves no room for a verb."""
        parse, word = self._parse, self._parse.word(at)
        group = next((each.positions for each in parse.by if each.positions and each.positions.end == at), None)
        if group is None or self._links.sentence.gap(at).strip():
            return False
        if (word,) in phrases("classing"):
            return True
        if word.endswith(("ed", "ing", "ly")) or (word,) in phrases("epithets") or self._links.stems[at] in self._named:
            return False
        lead, after = parse.lead(group.start), parse.word(at + 1)
        is_an_object = lead in ("each", "every") and parse.word(group.start - 2) in ("for", "in", "by", "within")
        return lead in ("by", "per") or is_an_object or after in AUXILIARIES or after == "by"

    def _is_a_class(self, at: int, forms: set[str]) -> bool:
        """ "Category" is idle beside a value, as in "the toys category". Elsewhere it names what the reading lacks."""
        parse = self._parse
        if (parse.word(at).removesuffix("s"),) not in phrases("classing") or not forms.isdisjoint(self._named):
            return False
        values = (each for each in parse.cover if each.kind in ("value", "why"))
        is_beside = any(each.kind == "why" or each.start - 3 <= at <= each.end + 1 for each in values)
        return not (is_beside or parse.lead(at) == "all" or self._is_told(forms))

    def _is_of_money(self, word: str) -> bool:
        """Whether a figure is money, or has this word for money in its own name."""
        parse, figures = self._parse, list(leaves_of(self._analysis))
        names = (Entry("metric", "", each.metric) for each in figures if isinstance(each, Defined))
        is_named = any(word in self._links.catalog.words_of[each] for each in names)
        return is_named or any(is_money(parse, each) or parse.outline.kind(each) == "other" for each in figures)

    def _is_a_state(self, at: int, mentions: list[Mention]) -> bool:
        """In "open urgent tickets" it says which rows are meant, and in "did we open" only which date."""
        parse = self._parse
        values = Positions.union(each.positions for each in parse.cover if each.kind == "value")
        noun = next(after for after in count(at + 1) if after not in values)
        is_before = any(each.positions.start == noun for each in parse.figures if each.positions)
        is_a_verb = parse.word(at).endswith(("ed", "ing")) or parse.word(at - 1) in ("we", "to", "they")
        is_a_value = any(each.kind == "value" and each.cost < 0.4 for each in mentions)
        is_also_a_date = any(each.kind == "time" for each in mentions)
        return is_before and is_a_value and is_also_a_date and not is_a_verb

    def _is_told(self, forms: set[str]) -> bool:
        return any(not words.isdisjoint(forms) for words, _ in self._told)

    def _opens_a_name(self, at: int) -> bool:
        """As "customer" does in "by customer segment"."""
        is_singular = not self._parse.word(at).endswith("s")
        return is_singular and any(e.start == at + 1 and (e.options or e.kind in HEADS) for e in self._parse.cover)

    def _counts_its_rows(self, metric: str) -> bool:
        """As "deliveries" does in "average transit time of October deliveries"."""
        outline, first = self._parse.outline, next(leaves(self._analysis.figures[0]))
        own = first.metric if isinstance(first, Defined) else first.like
        if metric not in outline.simple.get(self._parse.roots[0], ()) or counted_by(outline, metric) != "":
            return False
        tests = outline.tests_of(own) if own else outline.usual_tests(self._parse.roots[0])
        is_listed = self._parse.says("and") and len(self._analysis.figures) == 1
        return not is_listed and {each.sql for each in outline.tests_of(metric)} <= {each.sql for each in tests}

    def _is_new(self, at: int) -> bool:
        """Entities that are counted by their first day are the new ones of a period."""
        parse, analysis = self._parse, self._analysis
        is_dated = analysis.period is not None or any(each.grain for each in analysis.by)
        counted = (each for each in parse.figures if parse.outline.kind(next(leaves(each.it))) == "count")
        is_before = any(0 < each.positions.start - at <= 2 for each in counted)
        first = next(leaves(analysis.figures[0]))
        is_distinct = not parse.outline.adds_up(first) or (
            isinstance(first, Defined) and parse.outline.timing(first.metric)
        )
        return parse.word(at) in ("new", "fresh") and is_dated and is_before and not (is_distinct or analysis.having)

    def _has_another_end(self, figure: Figure) -> bool:
        parse, catalog = self._parse, self._links.catalog
        root, own = parse.roots[0], parse.outline.time_of(next(leaves(figure)))
        times = (name for name, each in catalog.declared.models[root].dimensions.items() if each.grain)
        ends = [name for name in times if catalog.words_of[Entry("time", root, name)] & stems_of("ending")]
        return (
            (bool(ends) or root in catalog.parties)
            and own not in ends
            and not parse.outline.is_of_snapshots(next(leaves(figure)))
        )

    def _is_an_average(self, exact: list[Mention]) -> bool:
        return exact[0].kind == "average" and self._parse.outline.kind(self._analysis.figures[0]) == "other"

    def _is_idle(self, at: int) -> bool:
        """ "Spend" says nothing more of money alone, and "bought" is not idle in "how many customers bought"."""
        parse, figure = self._parse, self._analysis.figures[0]
        word = parse.word(at)
        if word in ("add", "added", "adding") and parse.outline.kind(figure) == "snapshot":
            return False
        # Those that "left" in May are not those that are dated in May.
        if self._analysis.period and self._links.stems[at] in stems_of("ending") and self._has_another_end(figure):
            return False
        if word in ("start", "beginning") and parse.word(at + 1) == "of":
            return False
        if word in ("value", "values", "amount", "amounts") and any(
            parse.outline.kind(each) == "count" for each in leaves_of(self._analysis)
        ):
            return False
        if (word,) in phrases("spending"):
            return any(
                is_a_cost(parse, e) if word.startswith("cost") else is_money(parse, e)
                for e in leaves_of(self._analysis)
            )
        if self._analysis.having or parse.outline.kind(figure) != "count" or not is_referred_to(parse, parse.roots[0]):
            return True
        # The customers that we served in May are not those who joined in May.
        if self._analysis.period and parse.roots[0] in self._links.catalog.parties and (word,) in phrases("deeds"):
            return False
        placed = (*parse.figures, *(parse.by if self._analysis.shows == "labels" and not self._analysis.top else ()))
        subjects = (each for each in parse.cover if any(each.positions.overlaps(one.positions) for one in placed))
        return not any(at in parse.deeds(each) for each in subjects if each.kind in ("entity", "metric"))


def _values(parse: Parse, analysis: Analysis) -> Iterator[str]:
    """Those that its predicates and its metrics' filters keep."""
    kept = [each.values for each in find(analysis, Among) if not each.is_denied]
    tests = (
        test
        for leaf in leaves_of(analysis)
        if isinstance(leaf, Defined)
        for test in parse.outline.tests_of(leaf.metric)
    )
    kept += [tuple(test.values) for test in tests if test.values and not test.is_denied]
    return (value for values in kept for value in values if isinstance(value, str))


def _pairs(parse: Parse, at: int) -> set[tuple[str, ...]]:
    """The word with each of its neighbours."""
    said = parse.links.stems
    before, after = ([each for each in side if each not in JOINERS] for side in (said[:at], said[at + 1 :]))
    return {(*before[-1:], said[at]), (said[at], *after[:1])}


def _figure_entries(parse: Parse, analysis: Analysis) -> Iterator[Entry]:
    outline = parse.outline
    measures = [each.measure for each in find(analysis, Amount)]
    for leaf in leaves_of(analysis):
        twins = outline.simple.get(leaf.model, ()) if isinstance(leaf, Aggregate) and leaf.operand else ()
        metrics = [name for name in twins if outline.measure_of(Defined(name)) == outline.measure_of(leaf)][:1]
        metrics += [leaf.metric] if isinstance(leaf, Defined) else []
        for name in metrics:
            metrics += [each.metric for each in inputs_of(outline.declared.metrics[name]).values()]
            measures += filter(None, [outline.measure_of(Defined(name))])
            yield Entry("metric", "", name)
        roots = outline.roots(leaf)
        yield from (Entry("entity", root, "") for root in roots)
        yield Entry("time", roots[0], outline.time_of(leaf) or "")
    yield from (Entry("measure", outline.home(name), name) for name in measures)


def _field_entries(parse: Parse, analysis: Analysis) -> Iterator[Entry]:
    for field in (each for each in find(analysis, Field) if each.model):
        yield from (Entry(kind, field.model, field.name) for kind in ("dimension", "time", "entity"))
        path = next(filter(None, (parse.outline.path(root, field) for root in parse.roots)), ())
        yield from (Entry("entity", hop.model, "") for hop in path)
