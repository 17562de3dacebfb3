"""The declared model of a dataset: its entities, dimensions, measures and metrics, under dbt's names for them."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    field_validator,
    model_serializer,
    model_validator,
)

MAX_METRICS = 2_000
MAX_MODELS = 2_000

TimeGrain = Literal["second", "minute", "hour", "day", "week", "month", "quarter", "year"]
TIME_GRAINS: tuple[TimeGrain, ...] = get_args(TimeGrain)
"""The finest first."""
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Aggregation = Literal["sum", "count", "count_distinct", "sum_boolean", "average", "min", "max", "median", "percentile"]


class ModelError(ValueError):
    """A model that cannot be read, or does not fit its tables. The message names the place and the cause."""


def _name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 100 or name == "metric_time":
        raise ValueError(
            "a name has at most 100 lower-case letters, digits and single underscores, starts with a letter, "
            "and is not metric_time"
        )
    return name


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"there is no time zone '{name[:80]}'; write one such as Europe/Berlin") from None
    return name


def _short_for(field: str) -> Callable[[Any], Any]:
    """Lets one value stand for an object with that field, and no value for an object with its defaults."""
    return lambda given: {} if given is None else {field: given} if isinstance(given, str | int) else given


Name = Annotated[str, AfterValidator(_name)]
Zone = Annotated[str, AfterValidator(_zone)]
Sql = Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, int | float) else given)]
Filters = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
"""Conditions that must all hold."""


class _Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Described(_Declared):
    label: str | None = None
    description: str | None = None
    synonyms: tuple[str, ...] = ()


class Window(_Declared):
    """A length of time, written as `28 days`."""

    count: int = Field(ge=1, le=10_000)
    grain: Name

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        count, _, grain = given.strip().lower().partition(" ")
        return {"count": count, "grain": grain.strip()}

    @field_validator("grain")
    @classmethod
    def _singular(cls, grain: str) -> str:
        return grain[:-1] if grain.endswith("s") and grain[:-1] in TIME_GRAINS else grain

    @property
    def is_of_calendar(self) -> bool:
        """Whether it is not counted in a further grain of the time spine."""
        return self.grain in TIME_GRAINS

    @model_serializer
    def _write(self) -> str:
        return f"{self.count} {self.grain}{'s' * (self.count != 1 and self.is_of_calendar)}"


class Entity(Described):
    """A key. Two models that have an entity of one name are joined on it."""

    type: Literal["primary", "unique", "foreign", "natural"] = "foreign"
    expr: Sql | None = Field(None, description="By default, the column of its name.")
    default: bool = Field(False, description="Whether it is the role to take where several lead to one dimension.")


class Dimension(Described):
    expr: Sql | None = Field(None, description="By default, the column of its name.")
    grain: TimeGrain | None = Field(None, description="Makes it a time dimension, and is its finest grain.")
    is_partition: bool = Field(False, description="Whether joins also match it, where both models have it.")
    validity: Literal["start", "end"] | None = Field(
        None, description="In a slowly changing dimension, the time from which, or before which, a row holds."
    )

    @model_validator(mode="after")
    def _is_timed(self) -> Self:
        if self.validity and not self.grain:
            raise ValueError("`validity` is for a time dimension, so it needs a `grain`")
        return self


class Snapshot(_Declared):
    """dbt's non-additive dimension: a measure is read at one time in each period, and not added up over time."""

    dimension: Name
    choice: Literal["min", "max"] = "max"
    per: tuple[Name, ...] = Field((), description="Entities that are each read at their own first or last time.")


class Measure(Described):
    agg: Aggregation = "sum"
    expr: Sql | None = Field(None, description="By default, the column of its name.")
    time: Name | None = Field(None, description="Its time dimension, where that is not its model's.")
    percentile: float | None = Field(None, ge=0, le=1)
    discrete: bool = Field(False, description="Whether the percentile is one of the values.")
    snapshot: Annotated[Snapshot, BeforeValidator(_short_for("dimension"))] | None = None

    @model_validator(mode="after")
    def _has_percentile(self) -> Self:
        if (self.agg == "percentile") != (self.percentile is not None) or (self.discrete and self.agg != "percentile"):
            raise ValueError("`agg: percentile` needs a `percentile`, and no other takes `percentile` or `discrete`")
        return self


class Model(Described):
    """One table in one role. A table that has several roles has a model for each."""

    table: str | None = Field(None, description="By default, the table of its name.")
    filter: Filters = Field((), description="What a row must meet to count in any of its measures.")
    time: Name | None = Field(None, description="The time dimension of its measures.")
    primary_entity: Name | None = Field(None, description="What a row is called, where no entity is its key.")
    entities: dict[Name, Annotated[Entity, BeforeValidator(_short_for("expr"))]] = {}
    dimensions: dict[Name, Annotated[Dimension, BeforeValidator(_short_for("expr"))]] = {}
    measures: dict[Name, Annotated[Measure, BeforeValidator(_short_for("expr"))]] = {}

    @property
    def validity(self) -> dict[str, str]:
        """The names of its `start` and `end`, if it is a slowly changing dimension."""
        return {each.validity: name for name, each in self.dimensions.items() if each.validity}


class _Metric(Described):
    filter: Filters = ()
    unit: str | None = None
    grain: TimeGrain | None = Field(None, description="What `metric_time` means where a query names no grain.")


class MeasureInput(_Declared):
    measure: Name
    filter: Filters = ()
    fill_nulls_with: int | None = None
    join_to_timespine: bool = Field(False, description="Whether periods with no rows have a row too.")


class MetricInput(_Declared):
    metric: Name
    filter: Filters = ()
    offset: Window | None = Field(None, description="How long before each period it is read.")
    offset_to_grain: TimeGrain | None = Field(None, description="Reads it at the start of this grain.")

    @model_validator(mode="after")
    def _has_one_offset(self) -> Self:
        if self.offset and self.offset_to_grain:
            raise ValueError("give `offset` or `offset_to_grain`, not both")
        return self


_AMeasure = Annotated[MeasureInput, BeforeValidator(_short_for("measure"))]
_AMetric = Annotated[MetricInput, BeforeValidator(_short_for("metric"))]


class SimpleMetric(_Metric, MeasureInput):
    pass


class Accumulation(_Declared):
    """With neither a window nor a grain, it runs over all time."""

    window: Window | None = None
    grain_to_date: TimeGrain | None = None
    period_agg: Literal["first", "last", "average"] = Field("last", description="Which days stand for a period.")

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.window and self.grain_to_date:
            raise ValueError("give `window` or `grain_to_date`, not both")
        return self


class CumulativeMetric(_Metric, MeasureInput):
    cumulative: Accumulation


class RatioMetric(_Metric):
    numerator: _AMetric
    denominator: _AMetric


class DerivedMetric(_Metric):
    expr: Sql
    inputs: dict[str, _AMetric] = Field({}, description="By its name in `expr`. Any other name there is a metric's.")


class ConversionMetric(_Metric):
    base: _AMeasure
    conversion: _AMeasure
    entity: Name
    window: Window | None = None
    calculation: Literal["conversion_rate", "conversions"] = "conversion_rate"
    constant_properties: dict[Name, Name] = Field(
        {}, description="Dimensions or entities of the base event, each with the conversion's that must equal it."
    )


class RefusedMetric(_Metric):
    """A metric that was imported and cannot be honoured. It is kept so that whoever asks for it is told why."""

    refused: str


_KINDS: dict[str, tuple[str, type]] = {
    "refused": ("refused", RefusedMetric),
    "conversion": ("conversion", ConversionMetric),
    "cumulative": ("cumulative", CumulativeMetric),
    "numerator": ("ratio", RatioMetric),
    "expr": ("derived", DerivedMetric),
    "measure": ("simple", SimpleMetric),
}
METRIC_KINDS = tuple(kind for kind, _ in _KINDS.values())


def kind_of(metric: Any) -> str | None:
    """A metric's kind follows from its fields."""
    given = metric if isinstance(metric, dict) else getattr(type(metric), "model_fields", ())
    return next((kind for field, (kind, _) in _KINDS.items() if field in given), None)


Metric = Annotated[
    Annotated[SimpleMetric, Tag("simple")]
    | Annotated[CumulativeMetric, Tag("cumulative")]
    | Annotated[RatioMetric, Tag("ratio")]
    | Annotated[DerivedMetric, Tag("derived")]
    | Annotated[ConversionMetric, Tag("conversion")]
    | Annotated[RefusedMetric, Tag("refused")],
    Discriminator(
        kind_of,
        custom_error_type="metric_kind",
        custom_error_message="a metric needs a `measure`, an `expr`, a `numerator` or a `conversion`",
    ),
    BeforeValidator(_short_for("measure")),
]


class TimeSpine(_Declared):
    """A table with a row for each day, or for each shorter period."""

    table: str
    column: str
    grain: TimeGrain = "day"
    grains: dict[Name, str] = Field({}, description="Further grains, such as `fiscal_year`, each with its column.")


class DeclaredModel(_Declared):
    notes: str | None = Field(None, description="What a language model should know of the business.")
    time_zone: Zone | None = Field(None, description="Where days begin and end. By default, times stay as stored.")
    stored_time_zone: Zone = Field("UTC", description="The zone that the tables' times of day are in.")
    week_start: Weekday = "monday"
    fiscal_year_start: int | None = Field(None, ge=1, le=12, description="The month that opens the fiscal year.")
    time_spines: tuple[TimeSpine, ...] = ()
    models: dict[Name, Model] = Field({}, max_length=MAX_MODELS)
    metrics: dict[Name, Metric] = Field({}, max_length=MAX_METRICS)

    def document(self) -> dict[str, JsonValue]:
        """The model in its brief form, which reads back as an equal model."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def shifts_times(self) -> bool:
        return self.time_zone not in (None, self.stored_time_zone)


class Unsupported(_Declared):
    """Something in a dbt manifest that is not honoured."""

    place: str = Field(description="Such as `metrics.revenue` or `models.orders.dimensions.status`.")
    reason: str


def described_error(error: dict[str, Any] | Any, within: str = "") -> Unsupported:
    """One of pydantic's errors as a place and a cause."""
    parts = [str(part) for part in error["loc"] if part != "[key]"]
    path = [*filter(None, within.split(".")), *parts]
    if path[:1] == ["metrics"] and path[2:3] and path[2] in METRIC_KINDS:
        del path[2]
    reason = "there is no such field" if error["type"] == "extra_forbidden" else error["msg"]
    return Unsupported(place=".".join(path)[:300] or "the model", reason=reason.removeprefix("Value error, "))
