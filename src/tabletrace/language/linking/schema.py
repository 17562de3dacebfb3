"""Everything that a question's words may refer to in a set of tables."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tabletrace.language.linking.cells import CellLink
from tabletrace.language.linking.denials import find_denials
from tabletrace.language.linking.marks import side_links, unit_mentions
from tabletrace.language.linking.mentions import Mention, MentionFinder, header_words
from tabletrace.language.linking.names import column_mentions, mentions_of, sift
from tabletrace.language.linking.notation import notation_of
from tabletrace.language.linking.period_columns import period_mentions
from tabletrace.language.linking.values import find_cells, is_one_token, strength_of
from tabletrace.language.linking.waivers import LinkedValue, find_waivers
from tabletrace.language.periods.finding import find_periods
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import Bound, find_bounds, find_quantities
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import MINOR_UNITS, role_phrases, runs, thesaurus, units
from tabletrace.lexicon.words import stem, stems
from tabletrace.question import Question
from tabletrace.semantics.model import MeasureColumn
from tabletrace.tables.table import Table
from tabletrace.views.joined import JoinedView
from tabletrace.views.profile import Profile

_NAME_KINDS = ("name", "category", "code", "long")
_LONG_ROWS = 100
_IDENTIFIER = re.compile(r"(?<![\w@.-])[A-Za-z]\w*(?:_|[a-z][A-Z])\w+(?![\w@])")


def _with_headers_apart(text: str, views: Sequence[JoinedView]) -> str:
    """A header that is typed as it is written, such as MaxSpeed or max_speed, is as good as one in quotes."""
    if not _IDENTIFIER.search(text):
        return text
    names = {a.name.lower(): a.name for view in views for a in view.attributes}

    def quoted(found: re.Match[str]) -> str:
        name = names.get(found[0].lower())
        if not name or len(header_words(name)) < 2 or not ("_" in name or name != name.lower()):
            return found[0]
        is_quoted = text[found.start() - 1 : found.start()] in ("`", '"', "'", "‘", "“")
        return ("{}" if is_quoted else "`{}`").format(" ".join(header_words(name)))

    return _IDENTIFIER.sub(quoted, text)


class SchemaLinking:
    def __init__(self, question: Question, views: Sequence[JoinedView]) -> None:
        self.question, self.views = question, views
        sentence = Sentence(_with_headers_apart(question.text.replace("\0", " "), views))
        if denials := find_denials(sentence, views):
            sentence = Sentence(sentence.text, denials)
        self.sentence = sentence
        notation = notation_of(sentence.text, views)
        self.tables = list({id(view.graph.table): view.graph.table for view in views}.values())
        self._take_quoted_headers()
        self.quantities = [q for q in find_quantities(sentence, notation) if not q.positions.within(self._headers)]
        self.bounds = find_bounds(sentence, self.quantities)
        self.model = views[0].model
        fiscal_start = next(filter(None, (model.time.fiscal_year_start for model in self.model.models.values())), 1)
        self.periods = find_periods(sentence, self.quantities, question.today, fiscal_start, notation)
        self.stems = [word.stem for word in sentence.words]

        owners = {a.profile: a.graph.table for view in views for a in view.attributes}
        finder = MentionFinder(sentence, [*(p.name for p in owners), *(table.name for table in self.tables)])
        self.table_mentions = {t.name: mentions_of(finder, [t.name, *t.definitions.synonyms]) for t in self.tables}
        named = {name for name, found in self.table_mentions.items() if any(m.extent != "part" for m in found)}
        meant = named or set(self.table_mentions)
        self.columns = sift(
            {
                profile: period_mentions(
                    profile, column_mentions(finder, profile, table, table.name in meant), self.periods
                )
                for profile, table in owners.items()
            },
            [mention for found in self.table_mentions.values() for mention in found],
            sentence,
            Positions.union(quantity.positions for quantity in self.quantities if quantity.form != "percent"),
        )
        self._drop_tables_for_measures(owners)
        self.echoes = finder.echoes
        self.named = Positions.union(m.positions for found in self.columns.values() for m in found if m.score >= 0.7)
        """The positions that clearly name a column."""
        headers = {
            profile.nodes: Positions.union(m.positions for m in found if m.score >= 0.45)
            for profile, found in self.columns.items()
        }
        self.cells = find_cells(finder, dict.fromkeys(view.graph for view in views), self.named, headers)
        self._settle_lists_and_prefixes()
        self._drop_bare_totals()
        self._drop_pieces_of_cells()
        self._drop_pieces_of_headers()
        for profile, table in owners.items():
            if profile.measure and (profile.measure.unit_column or profile.measure.sign_column):
                self._link_marks(profile, profile.measure, {p.name: p for p, owner in owners.items() if owner is table})
        self._drop_names_of_cells()
        self._drop_units_asked_for()
        self.all_mentions = [mention for found in self.columns.values() for mention in found]
        self._settle_phrases()
        self._settle_minus()
        self._settle_fillers()
        self.waived = Positions.union(find_waivers(sentence, self._values))
        """The positions of phrases which say that there is no such filter."""
        for phrase in sentence.phrases(self.waived):
            sentence.set_aside(phrase)

    def _drop_tables_for_measures(self, owners: Mapping[Profile, Table]) -> None:
        """ "Revenue" may stand for a table of sales, but not where that table has a column of the name."""
        for profile, table in ((profile, table) for profile, table in owners.items() if profile.measure):
            said = Positions.union(m.positions for m in self.columns[profile] if m.quality == "full exact")
            found = self.table_mentions[table.name]
            found[:] = [mention for mention in found if mention.how == "exact" or mention.positions - said]

    def _take_quoted_headers(self) -> None:
        """A header in quotes is a name, whatever its words: `max_speed` asks for no maximum."""
        self._headers = NOWHERE
        if not (quotations := self.sentence.quotations):
            return
        names = {header_words(a.name) for view in self.views for a in view.attributes}
        names |= {header_words(table.name) for table in self.tables}
        self._headers = Positions.union(words for words, text in quotations.items() if header_words(text) in names)
        self.sentence.take_as_a_value(self._headers)
        self.sentence.quotations = {
            words: text for words, text in quotations.items() if not words.within(self._headers)
        }

    def _settle_lists_and_prefixes(self) -> None:
        """In a column of lists, an item names every cell that has it. A word in every cell names the column."""
        for profile in (profile for profile in self.columns if profile.nodes in self.cells):
            links, cells = self.cells[profile.nodes], len(profile.nodes.texts)
            if profile.holds_lists:
                items = {k.positions: replace(k, extent="whole", share=1.0) for k in links if k.extent == "segment"}
                links[:] = [*items.values(), *(k for k in links if k.positions not in items)]
            for link in (k for k in links if k.extent == "within" and len(k.cells) == cells > 2):
                if not self.columns[profile]:
                    self.columns[profile] = [Mention(link.positions, 0.45, "full", "hint")]

    def _drop_bare_totals(self) -> None:
        """Of a report with subtotals, "the total amount" asks for a sum, and not for a row that is labelled so."""
        asks_for_a_sum = self.sentence.at("sum") | self.named
        reports = (
            v
            for v in self.views
            if v.form == "totals" and (v.graph.row_count > 1 or v.graph.table.schema.row_count > _LONG_ROWS)
        )
        for nodes in (attribute.profile.nodes for view in reports for attribute in view.attributes):
            links = [link for link in self.cells.pop(nodes, ()) if not link.positions.within(asks_for_a_sum)]
            if links:
                self.cells[nodes] = links

    def _drop_pieces_of_cells(self) -> None:
        """The 2020 of "Vision 2020 Ltd" is no year, and the "sales" of sales@example.com is no column."""
        names = (self.cells.get(p.nodes, ()) for p in self.columns if p.kind.removeprefix("numbered ") in _NAME_KINDS)
        for link in (link for links in names for link in links if link.end - link.start > 1):
            cell = link.positions
            spans = [each.positions for each in self.quantities] + [each.positions for each in self.periods]
            spans += [bound.positions | bound.cue for bound in self.bounds]
            # "Over 50" and "Q1 2024" may be cells, and are a bound and a period all the same.
            if (link.extent, link.spelling) != ("whole", "exact") or any(cell.within(span) for span in spans):
                continue
            is_a_token = is_one_token(link, self.sentence)
            self.bounds = [b for b in self.bounds if not (b.positions if is_a_token else b.cue or b.positions) & cell]
            bounded = [bound.quantity for bound in self.bounds]
            self.quantities = [q for q in self.quantities if q in bounded or not q.positions.overlaps(cell)]
            self.periods = [period for period in self.periods if not period.positions.overlaps(cell)]
            if is_a_token:
                self.sentence.take_as_a_value(cell)
                self.named -= cell
                for found in (*self.columns.values(), *self.table_mentions.values()):
                    found[:] = [mention for mention in found if not mention.positions.within(cell)]

    def _link_marks(self, profile: Profile, measure: MeasureColumn, beside: Mapping[str, Profile]) -> None:
        counted = (
            self.sentence.word(cue.end)
            for cue in self.sentence.named("count")
            if self.sentence.word(cue.end - 1) == "many"
        )
        if (
            (stated := measure.unit_column)
            and stated.factors
            and profile.unit
            and all(word in units() for word in counted)
        ):
            column = beside[stated.column]
            if not any(mention.quality == "full exact" for mention in self.columns[column]):
                self.cells.pop(column.nodes, None)
                self.columns[column] = []
                if not any(mention.score >= 0.7 for mention in self.columns[profile]):
                    self.columns[profile][:0] = unit_mentions(self.sentence, profile.unit[0])
        if (signs := measure.sign_column) and not self.sentence.at("net"):
            nodes = beside[signs.column].nodes
            others = (link for each, links in self.cells.items() if each is not nodes for link in links)
            taken = Positions.union(link.positions for link in others if self.strength(link) == 1)
            inflow, outflow = (self.role_words(role) - taken for role in ("inflow", "outflow"))
            written = [link for link in self.cells.get(nodes, ()) if not link.positions.overlaps(inflow | outflow)]
            self.cells[nodes] = [*written, *side_links(self.sentence, nodes, signs, inflow, outflow)]

    def _drop_pieces_of_headers(self) -> None:
        """The "Cr" of the header Dr/Cr is no cell of that column."""
        for profile, found in self.columns.items():
            headers = [m.positions for m in found if m.quality == "full exact"]
            links = self.cells.get(profile.nodes, [])
            links[:] = [k for k in links if not any(k.positions != h and k.positions.within(h) for h in headers)]

    def _drop_names_of_cells(self) -> None:
        """The airport DEN is a cell, and not short for Destination. Nor is "part time" a piece of Department."""
        cells = Positions.union(
            c.positions for c in self.best_cells.values() if c.extent == "whole" and c.spelling == "exact"
        )
        cells |= Positions.union(
            Positions.span(a, b) for a, b, run in runs(self.stems) if b - a > 1 and thesaurus().is_a_value(run)
        )
        for found in self.columns.values():
            found[:] = [m for m in found if m.how not in ("short", "inside", "typo") or m.positions - cells]

    def _drop_units_asked_for(self) -> None:
        """The "miles" of "distance in miles" is no part of a name for Distance km."""
        sentence = self.sentence
        asked = Positions.of(
            at for at, text in enumerate(sentence.texts) if text in units() and sentence.word(at - 1) == "in"
        )
        for profile, found in self.columns.items() if asked else ():
            other = Positions.of(at for at in asked if profile.unit not in (None, units()[sentence.texts[at]]))
            trimmed = (replace(m, positions=m.positions - other) for m in found if m.positions - other)
            found[:] = list(trimmed) or found

    def _settle_phrases(self) -> None:
        """The 52 of "52 week high" is no number, and the "first" of "first half" is no cue."""
        sentence = self.sentence
        clear = [m for m in self.all_mentions if m.extent != "part" and m.score >= 0.7]
        phrases = [m for m in clear if 1 < len(m.positions) == m.end - m.start]
        spelt_out = [m.positions for m in phrases if m.quality == "full exact" and m.score > 0.9]
        inside = [
            q
            for q in self.quantities
            if q.form != "year" and any(q.positions.within(name) and q.positions != name for name in spelt_out)
        ]
        self.quantities = [quantity for quantity in self.quantities if quantity not in inside]
        self.bounds = [bound for bound in self.bounds if bound.quantity not in inside]
        dated = [p.positions for p in self.periods if len(p.positions) > 1 and not p.assumption]
        sentence.drop_cues([m.positions for m in phrases], ("share", "ratio", "product", "between", "week", "by"))
        sentence.drop_cues([*spelt_out, *dated], ("first", "last", "before", "after", "change", "difference", "spread"))
        rates = (found for p, found in self.columns.items() if p.measure and p.measure.additivity == "ratio")
        sentence.drop_cues([m.positions for found in rates for m in found if m in phrases], ("rate", "percent"))
        per = (m.positions for m in clear if sentence.word(m.start - 1) in ("per", "each"))
        sentence.drop_cues([positions | positions.shifted(1) for positions in per], ("order",))
        amounts = (m.positions for m in clear if sentence.word(m.end - 1) == "amount")
        sentence.drop_cues([positions | positions.shifted(1) for positions in amounts], ("count",))
        sentence.drop_cues(dated, ("half", "quarter", "week"))
        sentence.drop_cues([Positions.at(q.end) for q in self.quantities if sentence.word(q.end) == "min"], ("min",))

    def _settle_fillers(self) -> None:
        """ "Amount" and "value" say nothing, except where one is the whole header of a column of numbers."""
        measures = (
            found
            for profile, found in self.columns.items()
            if profile.number and set(profile.stems[1:]) <= set(map(stem, MINOR_UNITS))
        )
        named = (m for found in measures for m in found if m.quality in ("full exact", "core exact"))
        nouns = (m for m in named if len(self.sentence.word(m.start)) > 4 and self.sentence.word(m.end) != "of")
        self.sentence.take_as_names(Positions.union(m.positions for m in nouns))

    @cached_property
    def _values(self) -> list[LinkedValue]:
        found = []
        for profile, mentions in self.columns.items():
            found += [LinkedValue(m.positions, profile) for m in mentions if profile.truth and m.score >= 0.5]
            links = self.cells.get(profile.nodes, ())
            found += [LinkedValue(link.positions, profile) for link in links if self.strength(link) >= 0.7]
        return found

    def _settle_minus(self) -> None:
        """ "minus the returned ones" leaves rows out. After a like value, or before a figure, "minus" subtracts."""
        sentence = self.sentence
        things = [(value.positions, value.profile.name) for value in self._values]
        things += [(period.positions, "") for period in self.periods]
        measures = Positions.union(
            m.positions for p, found in self.columns.items() if p.number for m in found if m.score >= 0.7
        )
        for at in (at for at, text in enumerate(sentence.texts) if text == "minus"):
            following = Positions.at(
                next((n for n in range(at + 1, len(self.stems)) if sentence.before(n + 1) == n), at)
            )
            after = {kind for positions, kind in things if (positions & following) - measures}
            before = {kind for positions, kind in things if positions.end <= at}
            sentence.drop_cues([Positions.at(at)], ("difference",) if after and not after & before else ("not",))

    def is_a_time(self, bound: Bound) -> bool:
        """Whether its number says when, as in "as of 2021", "since 5 March" and "after 6pm", and not how much."""
        is_timed = bound.cue.overlaps(self.sentence.at("until", "since", "before", "after"))
        dated = [period.positions for period in self.periods if period.positions.overlaps(bound.positions)]
        is_in_a_date = any(positions - bound.positions for positions in dated)
        return is_in_a_date or (is_timed and bool(dated or bound.quantity.form == "clock"))

    def strength(self, link: CellLink) -> float:
        return strength_of(link, self.sentence, self.named)

    @cached_property
    def best_mentions(self) -> dict[int, Mention]:
        """By position."""
        ordered = sorted(self.all_mentions, key=lambda mention: mention.score)
        return {at: mention for mention in ordered for at in mention.positions}

    @cached_property
    def best_cells(self) -> dict[int, CellLink]:
        """By position."""
        ordered = sorted((link for links in self.cells.values() for link in links), key=self.strength)
        return {at: link for link in ordered for at in range(link.start, link.end)}

    @cached_property
    def captioned(self) -> Positions:
        """The positions of words that a table's caption, name or description has too."""
        about = " ".join(
            f"{re.sub('[_-]', ' ', table.name)} {table.schema.caption or ''} {table.definitions.description or ''}"
            for table in self.tables
        )
        known = set(stems(about))
        return Positions.of(at for at, root in enumerate(self.stems) if root in known)

    @cached_property
    def total_words(self) -> Positions:
        """The positions of each "total" that is no part of a header."""
        headers = (found for profile, found in self.columns.items() if "total" in profile.stems)
        in_headers = Positions.union(m.positions for found in headers for m in found if m.score >= 0.7)
        return Positions.of(at for at, text in enumerate(self.sentence.texts) if text == "total") - in_headers

    @cached_property
    def side_remarks(self) -> Positions:
        """The clauses that name nothing in the tables, beside one that does: "Give a value between 0 and 1"."""
        cells = Positions.of(at for at, link in self.best_cells.items() if self.strength(link) >= 0.7)
        loosely = Positions.of(at for at, mention in self.best_mentions.items() if mention.score >= 0.4)
        linked = (cells | loosely) - self.sentence.common | Positions.union(p.positions for p in self.periods)
        is_asked = self.sentence.text.count("?") == 1
        clauses = [
            (clause, clause.overlaps(linked) or (is_asked and "?" in self.sentence.gap(clause.end)))
            for clause in self.sentence.clauses
        ]
        idle = Positions.union(clause for clause, tells in clauses if not tells)
        return idle.when(any(tells for _, tells in clauses))

    @cached_property
    def open_words(self) -> list[int]:
        """The positions of words that mean something, but clearly name no column and no cell."""
        cells = Positions.of(at for at, link in self.best_cells.items() if self.strength(link) >= 0.7)
        spoken_for = self.named | cells | self.sentence.common | self.sentence.at("count", "sum", "average", "rows")
        return [at for at in self.sentence.everything - spoken_for if self.sentence.texts[at].isalpha()]

    @cached_property
    def likeness(self) -> dict[Profile, float]:
        """For each column, how near in meaning its header is to one of the open words."""
        if not self.open_words:
            return {}
        said = self.sentence.meanings[self.open_words]
        return {profile: float((said @ profile.meanings.T).max(initial=0)) for profile in self.columns}

    def role_words(self, role: str) -> Positions:
        """The positions of words that speak of a role, such as revenue."""
        return self._role_words.get(role, NOWHERE)

    @cached_property
    def _role_words(self) -> dict[str, Positions]:
        found: dict[str, Positions] = defaultdict(Positions)
        for start, end, run in runs(self.stems):
            for role in role_phrases().get(run, ()):
                found[role] |= Positions.span(start, end)
        return found
