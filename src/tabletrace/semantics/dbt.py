"""dbt's `semantic_manifest.json` in the form of a declared model."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tabletrace.semantics import declared
from tabletrace.semantics.declared import DeclaredModel, ModelError, Unsupported, described_error

Json = Mapping[str, Any]
_METRIC: TypeAdapter[declared.Metric] = TypeAdapter(declared.Metric)
_NAME: TypeAdapter[str] = TypeAdapter(declared.Name)
_FINER_THAN_SECONDS = ("nanosecond", "microsecond", "millisecond")


def is_manifest(document: Json) -> bool:
    return "semantic_models" in document


def from_manifest(manifest: Json) -> tuple[DeclaredModel, list[Unsupported]]:
    """What has no place in a declared model is left out and listed. Nothing is yet checked against tables."""
    for part, most in (("semantic_models", declared.MAX_MODELS), ("metrics", declared.MAX_METRICS)):
        entries = manifest.get(part) or []
        if not isinstance(entries, list) or not all(
            isinstance(e, dict) and isinstance(e.get("name"), str) for e in entries
        ):
            raise ModelError(f"{part}: this must be a list of objects that each have a name")
        if len(entries) > most:
            raise ModelError(f"{part}: there are {len(entries):,}, and the limit is {most:,}")
        names = [entry["name"].lower() for entry in entries]
        if len(set(names)) < len(names):
            raise ModelError(f"{part}.{next(name for name in names if names.count(name) > 1)}: it is defined twice")
        if part == "semantic_models" and any("node_relation" not in entry for entry in entries):
            raise ModelError("semantic_models: send target/semantic_manifest.json, which `dbt parse` writes")
    reader = _Reader(manifest)
    return reader.model(), reader.unsupported


class _Reader:
    def __init__(self, manifest: Json) -> None:
        self._manifest = manifest
        self._metrics = {metric["name"].lower(): metric for metric in manifest.get("metrics") or []}
        self.unsupported: list[Unsupported] = []
        self._inline: dict[str, list[Json]] = {}
        for name, metric in self._metrics.items():
            if isinstance(params := _inline_measure(metric), dict):
                measure = {**params, "name": _measure_of(name), "expr": metric["type_params"].get("expr") or name}
                self._inline.setdefault(str(params.get("semantic_model")).lower(), []).append(measure)

    def model(self) -> DeclaredModel:
        models, metrics, spines = {}, {}, list[declared.TimeSpine]()
        for given in self._manifest["semantic_models"] or []:
            with self._noting(f"models.{given['name'].lower()}"):
                models[_NAME.validate_python(given["name"].lower())] = self._model(given)
        for name, given in self._metrics.items():
            with self._noting(f"metrics.{name}"):
                metrics[_NAME.validate_python(name)] = self._metric_or_refusal(name, given)
        with self._noting("time_spines"):
            project = self._manifest.get("project_configuration") or {}
            for given in [*(project.get("time_spines") or []), *(project.get("time_spine_table_configurations") or [])]:
                with self._noting("time_spines"):
                    spine = declared.TimeSpine.model_validate(_spine(given))
                    spines += [spine] * all(spine.grain != other.grain for other in spines)
            for saved in self._manifest.get("saved_queries") or []:
                reason = "saved queries are not imported; send its fields as a metric_query"
                self.unsupported.append(Unsupported(place=f"saved_queries.{saved['name']}", reason=reason))
        if len(metrics) > declared.MAX_METRICS:
            raise ModelError(f"metrics: there are {len(metrics):,}, and the limit is {declared.MAX_METRICS:,}")
        return DeclaredModel(models=models, metrics=metrics, time_spines=tuple(spines))

    @contextmanager
    def _noting(self, place: str) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            found = described_error(error.errors()[0], place)
            field = found.place.removeprefix(place).strip(".")
            self.unsupported.append(Unsupported(place=place, reason=f"{field}: " * bool(field) + found.reason))
        except ModelError as error:
            self.unsupported.append(Unsupported(place=place, reason=str(error)))
        except KeyError as error:
            self.unsupported.append(Unsupported(place=place, reason=f"it lacks {error}"))
        except (TypeError, AttributeError):
            self.unsupported.append(Unsupported(place=place, reason="it is not in the form that `dbt parse` writes"))

    def _model(self, given: Json) -> declared.Model:
        name, own = given["name"].lower(), _meta(given).get("synonyms")
        measures = [*(given.get("measures") or []), *self._inline.get(name, ())]

        for entry in given.get("measures") or []:
            if entry.get("create_metric"):
                proxy = {**entry, "type": "simple", "type_params": {"measure": {"name": entry["name"]}}}
                self._metrics.setdefault(entry["name"].lower(), proxy)

        def each(part: str, entries: list[Json], kind: Any, read: Callable[[Json], Json]) -> dict[str, Any]:
            found = {}
            for entry in entries:
                with self._noting(f"models.{name}.{part}.{entry['name']}"):
                    fields = {**_described(entry, own), "expr": entry.get("expr"), **read(entry)}
                    found[_NAME.validate_python(entry["name"].lower())] = kind.model_validate(fields)
            return found

        dimensions = each("dimensions", given.get("dimensions") or [], declared.Dimension, _dimension)
        for entry in given.get("dimensions") or []:
            joins_on_it = entry.get("is_partition") or (entry.get("type_params") or {}).get("validity_params")
            if joins_on_it and entry["name"].lower() not in dimensions:
                raise ModelError(f"its joins depend on the dimension {entry['name']}, which is not supported")
        return declared.Model(
            **_described(given),
            table=given["node_relation"]["alias"],
            time=_lower((given.get("defaults") or {}).get("agg_time_dimension")),
            primary_entity=_lower(given.get("primary_entity")),
            entities=each("entities", given.get("entities") or [], declared.Entity, _entity),
            dimensions=dimensions,
            measures=each("measures", measures, declared.Measure, _measure),
        )

    def _metric_or_refusal(self, name: str, given: Json) -> declared.Metric:
        with self._noting(f"metrics.{name}"):
            unit = _meta(given).get("unit")
            fields = {"unit": unit if isinstance(unit, str) else None, "grain": _lower(given.get("time_granularity"))}
            return _METRIC.validate_python({**_described(given), **fields, **self._metric(name, given)})
        return declared.RefusedMetric(**_described(given), refused=self.unsupported[-1].reason)

    def _metric(self, name: str, given: Json) -> Json:
        kind, params, filters = given["type"].lower(), given["type_params"], _filters(given)
        if kind == "simple":
            return self._simple(name)
        if kind == "cumulative":
            more = params.get("cumulative_type_params") or {}
            measure = self._measure_input(params.get("measure"), more.get("metric"))
            accumulation = {
                "window": _window(more.get("window") or params.get("window")),
                "grain_to_date": _lower(more.get("grain_to_date") or params.get("grain_to_date")),
                "period_agg": more.get("period_agg") or "first",
            }
            return {**measure, "filter": [*measure["filter"], *filters], "cumulative": accumulation}
        if kind == "ratio":
            return {"filter": filters, **{side: _input(params[side]) for side in ("numerator", "denominator")}}
        if kind == "derived":
            inputs = {each.get("alias") or each["name"]: _input(each) for each in params["metrics"]}
            return {"filter": filters, "expr": params["expr"], "inputs": inputs}
        if kind != "conversion":
            raise ModelError(f"there is no kind of metric called {kind}")
        more = params["conversion_type_params"]
        same = more.get("constant_properties") or []
        return {
            **{
                s: self._measure_input(more.get(f"{s}_measure"), more.get(f"{s}_metric"))
                for s in ("base", "conversion")
            },
            "filter": filters,
            "entity": more["entity"].lower(),
            "window": _window(more.get("window")),
            "calculation": more.get("calculation") or "conversion_rate",
            "constant_properties": {
                each["base_property"].lower(): each["conversion_property"].lower() for each in same
            },
        }

    def _simple(self, name: str) -> Json:
        metric = self._metrics.get(name)
        if not metric or metric["type"].lower() != "simple":
            raise ModelError(f"its input {name} is not a simple metric")
        params = metric["type_params"]
        measure = self._measure_input(
            {**params, "name": _measure_of(name)} if _inline_measure(metric) else params["measure"]
        )
        return {**measure, "filter": [*measure["filter"], *_filters(metric)]}

    def _measure_input(self, measure: Json | None, metric: Json | None = None) -> Json:
        if measure:
            fields = {
                field: measure[field]
                for field in ("fill_nulls_with", "join_to_timespine")
                if measure.get(field) is not None
            }
            return {"measure": measure["name"].lower(), "filter": _filters(measure), **fields}
        if not metric or metric.get("offset_window") or metric.get("offset_to_grain"):
            raise ModelError("its input must be a measure or a simple metric, with no offset")
        simple = self._simple(metric["name"].lower())
        return {**simple, "filter": [*simple["filter"], *_filters(metric)]}


def _inline_measure(metric: Json) -> Json | None:
    """Newer releases of dbt write a simple metric's measure into the metric."""
    params = metric.get("type_params")
    return params.get("metric_aggregation_params") if isinstance(params, dict) else None


def _measure_of(metric: str) -> str:
    return f"measure_of_{metric}"


def _lower(name: str | None) -> str | None:
    return name.lower() if name else None


def _meta(given: Json) -> Json:
    return (given.get("config") or {}).get("meta") or {}


def _described(given: Json, inherited: object = None) -> dict[str, Any]:
    """dbt copies a model's synonyms onto each of its parts that has none."""
    synonyms = _meta(given).get("synonyms")
    synonyms = [] if synonyms == inherited else [synonyms] if isinstance(synonyms, str) else synonyms
    return {
        "label": given.get("label") or None,
        "description": given.get("description") or None,
        "synonyms": tuple(map(str, synonyms)) if isinstance(synonyms, list) else (),
    }


def _filters(given: Json) -> list[str]:
    return [each["where_sql_template"].strip() for each in (given.get("filter") or {}).get("where_filters") or []]


def _window(given: Json | None) -> Json | None:
    return {"count": given["count"], "grain": given["granularity"].lower()} if given else None


def _grain(name: str) -> str:
    return "second" if name.lower() in _FINER_THAN_SECONDS else name.lower()


def _input(given: Json) -> Json:
    return {
        "metric": given["name"].lower(),
        "filter": _filters(given),
        "offset": _window(given.get("offset_window")),
        "offset_to_grain": _lower(given.get("offset_to_grain")),
    }


def _entity(given: Json) -> Json:
    return {"type": given["type"].lower(), "default": _meta(given).get("default_role") is True}


def _dimension(given: Json) -> Json:
    fields = {"is_partition": bool(given.get("is_partition"))}
    if given["type"].lower() != "time":
        return fields
    params = given["type_params"]
    validity = params.get("validity_params") or {}
    if params["time_granularity"].lower() in _FINER_THAN_SECONDS:
        raise ModelError("a grain finer than a second is not supported")
    bound = "start" if validity.get("is_start") else "end" if validity.get("is_end") else None
    return {**fields, "grain": params["time_granularity"].lower(), "validity": bound}


def _measure(given: Json) -> Json:
    fields = {"agg": given["agg"].lower(), "time": _lower(given.get("agg_time_dimension"))}
    params = given.get("agg_params") or {}
    if params.get("use_approximate_percentile"):
        raise ModelError("an approximate percentile depends on the warehouse, so it cannot be reproduced")
    if fields["agg"] == "percentile":
        fields |= {"percentile": params.get("percentile"), "discrete": bool(params.get("use_discrete_percentile"))}
    if snapshot := given.get("non_additive_dimension"):
        per = [name.lower() for name in snapshot.get("window_groupings") or []]
        fields["snapshot"] = {
            "dimension": snapshot["name"].lower(),
            "choice": snapshot.get("window_choice") or "min",
            "per": per,
        }
    return fields


def _spine(given: Json) -> Json:
    if "location" in given:
        table = given["location"].rpartition(".")[2].strip('"`')
        return {"table": table, "column": given["column_name"], "grain": _grain(given["grain"])}
    column = given["primary_column"]
    grains = {g["name"].lower(): g.get("column_name") or g["name"] for g in given.get("custom_granularities") or []}
    table = given["node_relation"]["alias"]
    return {"table": table, "column": column["name"], "grain": _grain(column["time_granularity"]), "grains": grains}
