"""An invented bike-hire firm, with a dbt manifest that uses every kind of definition.

`python -m tests.query.metrics.warehouse FOLDER` writes it for `benchmarks/metric_queries.py`.
"""

import csv
import json
import random
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

FIRST = date(2023, 10, 1)
DAYS = 430


def tables():
    """Each table's header and rows."""
    pick = random.Random(7)

    def day():
        return FIRST + timedelta(pick.randrange(DAYS))

    def time():
        return datetime.combine(day(), datetime.min.time()) + timedelta(minutes=pick.randrange(1, 1440))

    def seldom_blank(value):
        return None if pick.random() < 0.08 else value

    riders = range(1, 25)
    trips = [
        [
            *(trip, seldom_blank(pick.randrange(1, 27)), pick.randrange(1, 7), seldom_blank(pick.randrange(1, 7))),
            *(pick.randrange(1, 4), pick.choice(["north", "south"]), time(), pick.randrange(3, 90)),
            *(seldom_blank(pick.randrange(150, 2500)), pick.choice(["DN", "DN", "DN", "AB"])),
            *(pick.random() < 0.1, pick.choice(["phone", "kiosk"])),
        ]
        for trip in range(1, 401)
    ]
    visits = sorted({(pick.choice(riders), day()) for _ in range(300)})
    changes = {rider: day() for rider in riders}
    spine = [date(2023, 1, 1) + timedelta(number) for number in range(900)]
    return {
        "trips": (
            "trip_id rider_id from_id to_id bike_id fleet started_ts minutes fare_cents status_cd is_test device",
            trips,
        ),
        "legs": (
            "leg_id trip_id metres",
            [[n, pick.randrange(1, 401), pick.randrange(90, 4000)] for n in range(1, 301)],
        ),
        "riders": (
            "rider_id city_id joined_dt age",
            [[rider, seldom_blank(pick.randrange(1, 4)), day(), pick.randrange(18, 70)] for rider in riders],
        ),
        "tiers": (
            "rider_id tier from_dt to_dt",
            [[rider, "basic", FIRST + timedelta(20), changes[rider]] for rider in riders]
            + [[rider, pick.choice(["plus", "gold"]), changes[rider], None] for rider in riders],
        ),
        "stations": (
            "station_id station_nm city_id",
            [[n + 1, name, n % 3 + 1] for n, name in enumerate(["Quay", "Park", "Mill", "Fort", "Zoo", "Dam"])],
        ),
        "cities": ("city_id city_nm", [[1, "Aston"], [2, "Brill"], [3, "Colne"]]),
        "bikes": (
            "bike_id fleet kind",
            [[n, fleet, pick.choice(["road", "cargo", "electric"])] for n in (1, 2, 3) for fleet in ("north", "south")],
        ),
        "docks": (
            "count_dt station_id docked",
            [
                [FIRST + timedelta(n), station, pick.randrange(20)]
                for n in range(0, DAYS, 9)
                for station in range(1, 7)
                if pick.random() < 0.8
            ],
        ),
        "visits": (
            "visit_id rider_id date_key device",
            [[n + 1, rider, f"{on:%Y%m%d}", pick.choice(["phone", "kiosk"])] for n, (rider, on) in enumerate(visits)],
        ),
        "budgets": (
            "month_dt city_id budget",
            [[d, city, pick.randrange(50, 150)] for d in spine[273:700] if d.day == 1 for city in (1, 2, 3)],
        ),
        "days": (
            "day_dt fiscal_yr fiscal_qtr",
            [[d, d.year + (d.month >= 4), (d.month - 4) % 12 // 3 + 1] for d in spine],
        ),
    }


def where(*conditions):
    return {"where_filters": [{"where_sql_template": each} for each in conditions]} if conditions else None


def window(text):
    return {"count": int(text.split()[0]), "granularity": text.split()[1]} if text else None


def relation(table):
    return {"alias": table, "schema_name": "main", "database": None, "relation_name": f"main.{table}"}


def model(name, table, entities, dimensions, measures=(), time=None, **more):
    keys = [{"name": key, "type": kind, "expr": expr} for key, kind, expr in map(str.split, entities)]
    parts = {"entities": keys, "dimensions": dimensions, "measures": list(measures)}
    return {"name": name, "node_relation": relation(table), "defaults": {"agg_time_dimension": time}, **parts, **more}


def label(name, expr=None, **more):
    return {"name": name, "type": "categorical", "expr": expr, **more}


def dated(name, expr, grain="day", **validity):
    params = {"time_granularity": grain, "validity_params": validity or None}
    return {"name": name, "type": "time", "expr": expr, "type_params": params}


def measure(name, agg, expr=None, **more):
    return {"name": name, "agg": agg, "expr": expr, **more}


def metric(name, kind, *conditions, meta=None, **params):
    config = {"meta": meta or {}}
    return {"name": name, "type": kind, "type_params": params, "filter": where(*conditions), "config": config}


def simple(name, of, *conditions, meta=None, **more):
    return metric(name, "simple", *conditions, meta=meta, measure={"name": of, **more})


def cumulative(name, of, *conditions, last=None, to_date=None, agg="last", **more):
    params = {"window": window(last), "grain_to_date": to_date, "period_agg": agg}
    return metric(name, "cumulative", *conditions, measure={"name": of, **more}, cumulative_type_params=params)


def given(name, alias=None, *conditions, offset=None, to_grain=None):
    offsets = {"offset_window": window(offset), "offset_to_grain": to_grain}
    return {"name": name, "alias": alias, "filter": where(*conditions), **offsets}


def derived(name, expr, *inputs, conditions=()):
    return metric(
        name, "derived", *conditions, expr=expr, metrics=[given(i) if isinstance(i, str) else i for i in inputs]
    )


def conversion(name, base, converted, *conditions, within=None, **more):
    params = {"base_measure": {"name": base}, "conversion_measure": {"name": converted}, "entity": "rider", **more}
    return metric(name, "conversion", *conditions, conversion_type_params={**params, "window": window(within)})


def station(role, *synonyms):
    entities = [f"{role} primary station_id", "city foreign city_id"]
    config = {"meta": {"synonyms": list(synonyms)}}
    return model(f"{role}s", "stations", entities, [label("station_name", "station_nm")], config=config)


def snapshot(name, choice, *per):
    params = {"name": "counted_on", "window_choice": choice, "window_groupings": list(per)}
    return measure(name, "sum", "docked", non_additive_dimension=params)


REAL = "not {{ Dimension('trip__is_test') }}"
DONE = "{{ Dimension('trip__status') }} = 'done'"
PHONE = "{{ Dimension('trip__device') }} = 'phone'"
TRIP_TIME = "(select t.started_ts from (select trip_id as id, started_ts from main.trips) t where t.id = trip_id)"


def manifest():
    trips = model(
        "trips",
        "trips",
        [
            *("trip primary trip_id", "rider foreign rider_id", "bike foreign bike_id"),
            *("origin foreign from_id", "destination foreign to_id"),
        ],
        [
            dated("started_at", "started_ts"),
            dated("ended_at", "started_ts + interval (minutes) minute"),
            label("status", "case status_cd when 'DN' then 'done' when 'AB' then 'abandoned' end"),
            label("is_test"),
            label("is_first", "row_number() over (partition by rider_id order by started_ts, trip_id) = 1"),
            label("device"),
            label("fleet", is_partition=True),
            label("is_late", "started_ts > '2024-06-30'"),
            label("length", "case when minutes < 20 then 'short' else 'long' end"),
        ],
        [
            measure("fares", "sum", "fare_cents / 100.0"),
            measure("trip_rows", "sum", "1"),
            measure("paid_rows", "count", "fare_cents"),
            measure("long_rows", "sum_boolean", "minutes >= 45"),
            measure("trip_riders", "count_distinct", "rider_id"),
            measure("minutes", "average"),
            measure("longest", "max", "minutes"),
            measure("cheapest", "min", "fare_cents"),
            measure("middle", "median", "minutes"),
            measure("slow", "percentile", "minutes", agg_params={"percentile": 0.9}),
            measure("quick", "percentile", "minutes", agg_params={"percentile": 0.25, "use_discrete_percentile": True}),
            measure("ended_rows", "sum", "1", agg_time_dimension="ended_at"),
        ],
        "started_at",
    )
    models = [
        trips,
        model(
            "legs",
            "legs",
            ["leg primary leg_id", "trip foreign trip_id"],
            [dated("ridden_at", TRIP_TIME)],
            [measure("metres", "sum")],
            "ridden_at",
        ),
        model(
            "riders",
            "riders",
            ["rider primary rider_id", "city foreign city_id"],
            [
                dated("joined_on", "joined_dt"),
                label("age_band", "case when age < 40 then 'younger' else 'older' end"),
                label(
                    "visit_count",
                    "(select count(*) from (select rider_id as id from main.visits) v where v.id = rider_id)",
                ),
            ],
            [measure("rider_rows", "count", "rider_id")],
            "joined_on",
        ),
        model(
            "tiers",
            "tiers",
            ["rider natural rider_id"],
            [label("tier"), dated("tier_from", "from_dt", is_start=True), dated("tier_to", "to_dt", is_end=True)],
            primary_entity="rider_tier",
        ),
        station("origin", "starting at"),
        station("destination", "ending at"),
        model("cities", "cities", ["city primary city_id"], [label("city_name", "city_nm")]),
        model("bikes", "bikes", ["bike primary bike_id"], [label("kind"), label("fleet", is_partition=True)]),
        model(
            "docks",
            "docks",
            ["origin foreign station_id"],
            [dated("counted_on", "count_dt")],
            [snapshot("closing", "max"), snapshot("opening", "min"), snapshot("latest", "max", "origin")],
            "counted_on",
            primary_entity="dock_count",
        ),
        model(
            "visits",
            "visits",
            ["visit primary visit_id", "rider foreign rider_id"],
            [dated("visited_on", "strptime(cast(date_key as varchar), '%Y%m%d')"), label("device")],
            [measure("visit_rows", "sum", "1"), measure("visitors", "count_distinct", "rider_id")],
            "visited_on",
        ),
        model(
            "budgets",
            "budgets",
            ["city foreign city_id"],
            [dated("budget_month", "month_dt", "month")],
            [measure("budgeted", "sum", "budget")],
            "budget_month",
            primary_entity="city_month",
        ),
    ]
    same_device = [{"base_property": "device", "conversion_property": "device"}]
    metrics = [
        simple("revenue", "fares", REAL, DONE, meta={"unit": "$", "synonyms": ["takings"]}),
        simple("rides", "trip_rows", REAL),
        simple("phone_rides", "trip_rows", REAL, filter=where(PHONE), fill_nulls_with=0),
        simple("daily_rides", "trip_rows", REAL, fill_nulls_with=0, join_to_timespine=True),
        simple("gold_rides", "trip_rows", REAL, "{{ Dimension('rider__tier') }} = 'gold'"),
        simple("regulars_rides", "trip_rows", REAL, "{{ Metric('revenue', group_by=['rider']) }} > 130"),
        simple("recent_revenue", "fares", REAL, "{{ TimeDimension('metric_time', 'month') }} >= '2024-07-01'"),
        *(simple(f"{name}_of_trips", name, REAL) for name in ("paid_rows", "long_rows", "trip_riders", "minutes")),
        *(simple(f"{name}_trip", name, REAL) for name in ("longest", "cheapest", "middle", "slow", "quick")),
        simple("returns", "ended_rows", REAL),
        simple("distance", "metres", REAL),
        simple("members", "rider_rows"),
        simple("bikes_docked", "closing"),
        simple("bikes_at_opening", "opening"),
        simple("bikes_last_seen", "latest"),
        simple("app_visits", "visit_rows"),
        simple("planned", "budgeted"),
        metric("fare_per_ride", "ratio", numerator=given("revenue"), denominator=given("rides")),
        metric("phone_share", "ratio", DONE, numerator=given("rides", "by_phone", PHONE), denominator=given("rides")),
        metric("rides_per_visit", "ratio", numerator=given("rides"), denominator=given("app_visits")),
        derived("attainment", "100.0 * revenue / nullif(planned, 0)", "revenue", "planned"),
        derived("phone_percent", "100.0 * phone_rides / rides", "phone_rides", "rides"),
        derived("percent_of_revenue", "phone_percent * revenue", "phone_percent", "revenue"),
        derived("rides_and_one", "coalesce(gold_rides, 0) + 1", "gold_rides"),
        derived("monthly_change", "revenue - earlier", "revenue", given("revenue", "earlier", offset="1 month")),
        derived("yearly_change", "rides - earlier", "rides", given("rides", "earlier", offset="1 year")),
        derived("riders_a_week_ago", "earlier", given("trip_riders_of_trips", "earlier", offset="7 day")),
        derived(
            "filled_change", "daily_rides - earlier", "daily_rides", given("daily_rides", "earlier", offset="1 month")
        ),
        derived("rides_at_month_start", "earlier", given("rides", "earlier", to_grain="month")),
        derived(
            "docked_change",
            "bikes_docked - earlier",
            "bikes_docked",
            given("bikes_docked", "earlier", offset="1 month"),
        ),
        derived(
            "fare_change",
            "fare_per_ride - earlier",
            "fare_per_ride",
            given("fare_per_ride", "earlier", offset="1 month"),
        ),
        derived("to_date_last_year", "earlier", given("revenue_to_date", "earlier", offset="1 year")),
        derived("planned_before", "earlier", given("planned", "earlier", offset="1 month")),
        derived("fiscal_change", "rides - earlier", "rides", given("rides", "earlier", offset="1 fiscal_year")),
        cumulative("revenue_to_date", "fares", REAL, to_date="year"),
        cumulative("rides_in_two_weeks", "trip_rows", REAL, last="14 day", agg="average"),
        cumulative("active_riders", "trip_riders", REAL, last="1 month", agg="first"),
        cumulative("filled_week", "fares", REAL, last="1 week", fill_nulls_with=0, join_to_timespine=True),
        cumulative("all_members", "rider_rows"),
        cumulative("planned_to_date", "budgeted", to_date="quarter"),
        conversion("visit_to_ride", "visit_rows", "trip_rows", within="7 day"),
        conversion("visitors_who_rode", "visitors", "trip_riders", calculation="conversions"),
        conversion("same_device_rate", "visit_rows", "trip_rows", within="1 month", constant_properties=same_device),
    ]
    grains = [
        {"name": "fiscal_year", "column_name": "fiscal_yr"},
        {"name": "fiscal_quarter", "column_name": "fiscal_qtr"},
    ]
    column = {"name": "day_dt", "time_granularity": "day"}
    spine = {"node_relation": relation("days"), "primary_column": column, "custom_granularities": grains}
    project = {"time_spine_table_configurations": [], "time_spines": [spine]}
    return {"semantic_models": models, "metrics": metrics, "project_configuration": project, "saved_queries": []}


def write(folder):
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    (folder / "semantic_manifest.json").write_text(json.dumps(manifest()))
    for name, (header, rows) in tables().items():
        with (folder / "tables" / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header.split(), *rows])


if __name__ == "__main__":
    write(Path(sys.argv[1]))
