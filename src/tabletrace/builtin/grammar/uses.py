"""What speaks for using a column in a role: the words that it explains, its cost, and its features for the ranker."""

from tabletrace.builtin.grammar.entities import CLASSES, FEW_KINDS
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope, once
from tabletrace.builtin.grammar.support import Support, Use
from tabletrace.language.linking.mentions import Mention
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import units
from tabletrace.views.attributes import Attribute, Variable
from tabletrace.views.profile import Profile


def _own_table_words(scope: Scope, attribute: Attribute) -> Positions:
    return Positions.union(m.positions for m in scope.linking.table_mentions[attribute.graph.table.name])


def _is_of_another_table(scope: Scope, attribute: Attribute, mention: Mention) -> bool:
    """Whether another table's name stands with it: "the album title", "the title of each album"."""
    if len(scope.linking.tables) == 1:
        return False
    after = (scope.sentence.everything - scope.sentence.common - scope.at("all")).since(mention.end).start
    beside = mention.positions | mention.positions.shifted(-1)
    beside |= Positions.at(after) if after > 0 and scope.sentence.word(mention.end) == "of" else NOWHERE
    return scope.table_names.overlaps(beside - mention.positions) and not _own_table_words(scope, attribute).overlaps(
        beside
    )


@once
def _cell_words(scope: Scope) -> Positions:
    return Positions.of(at for at, link in scope.linking.best_cells.items() if link.spelling == "exact")


def _choose(scope: Scope, attribute: Attribute, near: Positions) -> Mention | None:
    def merit(mention: Mention) -> float:
        gap = min(abs(mention.start - near.end), abs(near.start - mention.end)) if near else 0
        return (
            mention.score
            - 0.06 * gap
            - 0.3 * (scope.is_outshone(mention) or _is_of_another_table(scope, attribute, mention))
        )

    # In "Spain or Italy", neither is the other's word for Country.
    cells = _cell_words(scope).when(near)
    usable = (m for m in scope.mentions[attribute] if m.positions - near - cells.when(m.how == "near"))
    return max(usable, key=merit, default=None)


def support_for(
    scope: Scope, role: str, field: Variable, near: Positions = NOWHERE, unnamed_cost: float = 0.6
) -> Support:
    """The support for a column in a role. `near` holds the value that it is compared with, if any."""
    key = (support_for, role, field, near)
    if key not in scope.memo:
        scope.memo[key] = support_by_mention(scope, role, field, _choose(scope, field.attributes[0], near), near)
    support: Support = scope.memo[key]
    return (
        support if support.named or field.kind == "period value" else support._replace(cost=support.cost + unnamed_cost)
    )


def support_by_mention(
    scope: Scope, role: str, field: Variable, mention: Mention | None, near: Positions = NOWHERE
) -> Support:
    """The support for a column in a role, by one of its mentions."""
    attribute = field.attributes[0]
    profile = attribute.profile
    said = mention.quality if mention else "unnamed"
    clear = bool(mention and mention.score >= 0.7)
    features = [
        f"{role}|{said}",
        f"{role}|{field.kind}|named={clear}|{profile.order}",
        f"*{role}|{field.kind}",
        f"{role}|{field.kind}|{scope.sentence.asks if role == 'read' else ''}",
        f"*{role}|named={bucket(mention.score, 0.45, 0.85) if mention else None}",
        f"{role}|label={attribute.is_label}|unique={profile.unique}|named={clear}",
        f"{role}|place={min(attribute.index, 3)}|joins={len(attribute.path)}|named={clear}",
        *(f"{role}|is {name}|named={clear}" for name in sorted(profile.roles - {"generic"})),
        *(f"{'' if clear else '*'}{role}|header={stem}" for stem in profile.stems[:3]),
    ]
    if attribute.measure and (attribute.additivity != "additive" or attribute.measure.is_money):
        features.append(f"*{role}|{'money' if attribute.additivity == 'additive' else attribute.additivity}")
        features.append(f"{role}|{attribute.additivity}|named={clear}|lines={scope.view.meaning.grain.kind == 'line'}")
    elif attribute.name == scope.view.meaning.quantity:
        features.append(f"*{role}|the quantity")
    if attribute.is_label and not clear:
        features.append(f"*{role}|label")
    covered, likeness = scope.table_words(attribute) | _unit_words(scope, attribute), scope.likeness(attribute)
    features += _echo_features(scope, role, attribute, mention)
    if role != "cell":
        nearest = likeness > 0.15 and likeness >= max(map(scope.likeness, scope.attributes), default=0)
        level = bucket(likeness, 0.15, 0.25, 0.35, 0.5)
        features += [
            f"like|{level}|nearest={nearest}|named={bool(mention)} {clear}",
            f"{role}|like={level}|named={clear}",
        ]
    if not mention:
        features += _stray_features(scope, role, profile) if role != "cell" else ()
        cost = 0.05 * len(attribute.path) - 0.4 * likeness * (role != "cell")
        return Support(covered, NOWHERE, NOWHERE, cost, tuple(features), (Use(role, field, None),))
    outshone = scope.is_outshone(mention)
    earlier = len({m.start for m in scope.linking.all_mentions if m.score >= 0.7 and m.end <= mention.start})
    features += [
        f"any|{said}|outshone={outshone}",
        f"any|{said}|common={mention.positions.within(scope.sentence.cued)}",
        f"{role}|score={bucket(mention.score, 0.2, 0.35, 0.5, 0.7, 0.9)}|outshone={outshone}",
        f"{role}|earlier names={min(earlier, 2)}",
        f"{role}|wh {scope.distance(mention, scope.at('wh'))}",
        f"{role}|superlative {scope.distance(mention, scope.at(*SUPERLATIVES, *COMPARATIVES))}",
        f"{role}|value {scope.distance(mention, near)}",
        *scope.context(role, mention.positions),
    ]
    misplaced = _is_of_another_table(scope, attribute, mention)
    if len(scope.linking.tables) > 1:
        own = scope.distance(mention, _own_table_words(scope, attribute))
        features += [f"owner|{own}|{mention.extent}", f"owner|another={misplaced}|outshone={outshone}"]
    for other in scope.mentions[attribute]:
        covered |= other.positions if other is mention or not scope.is_outshone(other) else NOWHERE
    covered |= _class_word(scope, attribute, mention)
    cost = 0.3 * (1 - mention.score) + 0.3 * outshone + 0.2 * misplaced + 0.05 * len(attribute.path)
    return Support(covered, NOWHERE, mention.positions, cost, tuple(features), (Use(role, field, mention),))


def _class_word(scope: Scope, attribute: Attribute, mention: Mention) -> Positions:
    """The "type" of "housing type" and the "levels" of "difficulty levels", where the header lacks that word."""
    at = mention.end
    is_of_classes = mention.quality == "full exact" and attribute.profile.nodes.column.distinct_count <= FEW_KINDS
    is_its_head = at < len(scope.tokens) and scope.sentence.gap(at).isspace() and scope.linking.stems[at] in CLASSES
    is_free = at not in scope.linking.named and not attribute.profile.unique
    return Positions.at(at).when(is_of_classes and is_its_head and is_free)


def _echo_features(scope: Scope, role: str, attribute: Attribute, mention: Mention | None) -> tuple[str, ...]:
    """How much of its header the whole question has, beside the headers that the same words might mean."""
    rivals = (
        (a for a in scope.mentioned if any(m.positions.overlaps(mention.positions) for m in scope.mentions[a]))
        if mention
        else (a for a in scope.own if not scope.mentions[a])
    )
    alike = (a for a in rivals if a.is_numeric == attribute.is_numeric and a.profile is not attribute.profile)
    echoes = scope.linking.echoes
    echo, best = echoes.get(attribute.name, 0.0), max((echoes.get(a.name, 0.0) for a in alike), default=None)
    lead = None if best is None else bucket(echo - best, -0.2, -0.08, -0.01, 0.01, 0.08, 0.2)
    about = f"{mention.extent if mention else 'unnamed'}|cell={role == 'cell'}"
    return (
        f"echo|{bucket(echo, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9)}|{about}",
        f"echo|lead={lead}|{about}",
        f"{role}|echo lead={lead and lead // 3}|named={bool(mention)}",
    )


def _stray_features(scope: Scope, role: str, profile: Profile) -> tuple[str, ...]:
    """Where the word stands that is nearest in meaning to a column which nothing names."""
    strays = list(scope.strays)
    if not strays or not len(profile.meanings):
        return (f"{role}|no stray word",)
    nearness = (scope.sentence.meanings[strays] @ profile.meanings.T).max(axis=1)
    at, level = strays[int(nearness.argmax())], bucket(float(nearness.max()), 0.1, 0.2, 0.3, 0.4)
    lead = scope.shape(scope.sentence.before(at))
    return (
        f"stray|{level}",
        f"{role}|stray={level > 1}|before={lead}",
        f"{role}|stray={level > 1}|after={scope.shape(at + 1)}",
        *(f"stray|{scope.form(each)}|for {stem}" for each in strays[:4] for stem in profile.stems[:3]),
    )


@once
def _units(scope: Scope) -> dict[int, tuple[str, float]]:
    return {at: units()[text] for at, text in enumerate(scope.sentence.texts) if text in units()}


def _unit_words(scope: Scope, attribute: Attribute) -> Positions:
    """The words for the unit that a measure is in. Cents are answered in their major unit, whichever it is."""
    if not (measure := attribute.measure) or not (said := _units(scope)):
        return NOWHERE
    if measure.scale != 1 and measure.is_money and not measure.unit:
        return Positions.of(at for at, (family, _) in said.items() if family == "money")
    return Positions.of(at for at, unit in said.items() if unit == attribute.profile.unit)


def support_for_date(scope: Scope, role: str, field: Variable, near: Positions = NOWHERE) -> Support:
    attribute = field.attributes[0]
    place = min(scope.dates.index(attribute), 2) if attribute in scope.dates else 2
    support = support_for(scope, role, field, near, unnamed_cost=0.1 + 0.1 * place)
    return support.adding(f"{role}|date place={place}|named={bool(support.named)}")


def polarity(field: Variable | None, word: str, high: bool) -> tuple[str, ...]:
    """Features for a word such as "worst" or "older" meaning the high or the low end of a field."""
    if field is None:
        return (f"polarity|{word}|{high}|count",)
    profile = field.attributes[0].profile
    about = (field.kind, *sorted(profile.roles & {"bad", "good", "lasting", "speed", "age"}), *profile.stems[:2])
    return (f"polarity|{word}|{high}", *(f"polarity|{word}|{high}|{each}" for each in about))
