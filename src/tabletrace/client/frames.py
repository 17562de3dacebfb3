"""To and from pandas and Polars. Neither is imported until it is asked for."""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import IO, Any

_DURATION = re.compile(r"(-?)PT(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9.]+)S)?")
_AS_LAID_OUT = {"transpose": False, "flatten": False}
_AS_WRITTEN = {"encoding": "utf-8", "delimiter": "comma", "header_row": 1, "locale": "en", **_AS_LAID_OUT}
_PANDAS_TYPES = {
    "text": "string",
    "integer": "Int64",
    "decimal": "float64",
    "boolean": "boolean",
    "date": "datetime64[us]",
    "datetime": "datetime64[us]",
    "duration": "timedelta64[us]",
}
_POLARS_TYPES = {
    "text": "String",
    "integer": "Int64",
    "decimal": "Float64",
    "boolean": "Boolean",
    "date": "Date",
    "datetime": "Datetime",
    "duration": "Duration",
}


@dataclass(frozen=True)
class Cells:
    name: str
    type: str | None
    """None where no column type would hold the values exactly."""
    values: list[Any]


def iso_duration(length: timedelta) -> str:
    """With its days apart, since the service reads no more than six digits of seconds."""
    sign, length = "-" if length < timedelta() else "", abs(length)
    return f"{sign}P{length.days}DT{length.seconds}.{length.microseconds:06}S"


def _duration(text: str) -> timedelta:
    if (parts := _DURATION.fullmatch(text)) is None:
        raise ValueError(text)
    hours, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
    return timedelta(hours=hours, minutes=minutes, seconds=seconds) * (-1 if parts[1] else 1)


_READERS: dict[str, Callable[[Any], Any]] = {
    "text": str,
    "integer": lambda value: int(str(value)),
    "decimal": float,
    "date": lambda text: date.fromisoformat(f"{text}-01" if len(text) == len("2024-01") else text),
    "datetime": datetime.fromisoformat,
    "duration": _duration,
}


def typed(name: str, type: str, values: list[Any]) -> Cells:
    """JSON values as Python's. Those of a type that this client does not know stay as they came."""
    # The service sends a number as a string when a double cannot hold it.
    is_long = type == "decimal" and any(isinstance(value, str) for value in values)
    read = (lambda value: Decimal(str(value))) if is_long else _READERS.get(type, lambda value: value)
    try:
        values = [None if value is None else read(value) for value in values]
    except (ValueError, TypeError, ArithmeticError):
        return Cells(name, None, values)
    is_long = is_long or (type == "integer" and any(not -(2**63) <= (value or 0) < 2**63 for value in values))
    return Cells(name, None if is_long or type not in _PANDAS_TYPES else type, values)


def to_pandas(columns: list[Cells]) -> Any:
    pandas = _library("pandas")
    return pandas.DataFrame(
        {each.name: pandas.Series(each.values, dtype=_PANDAS_TYPES.get(each.type or "", object)) for each in columns}
    )


def to_polars(columns: list[Cells]) -> Any:
    polars = _library("polars")
    types = {name: getattr(polars, type) for name, type in _POLARS_TYPES.items()}
    return polars.DataFrame(
        [polars.Series(each.name, each.values, dtype=types.get(each.type or ""), strict=False) for each in columns]
    )


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(f"This needs {name}: pip install {name}") from error


def library_of(data: object) -> str | None:
    """`pandas` or `polars`, for one of their frames."""
    found = {kind.__module__.partition(".")[0] for kind in type(data).__mro__ if kind.__name__ == "DataFrame"}
    return min(found & {"pandas", "polars"}, default=None)


def write(frame: Any, file: IO[bytes]) -> tuple[str, dict[str, Any]]:
    """Returns a name for the file, and the hints that leave the service nothing to guess about its form."""
    if library_of(frame) == "polars":
        # In Parquet a duration would be a bare count of microseconds.
        polars = _library("polars")
        spelled = polars.selectors.duration().map_elements(iso_duration, return_dtype=polars.String)
        frame.with_columns(spelled).write_parquet(file)
        return "table.parquet", _AS_LAID_OUT
    # An index with a name, or with labels, is data. One that only numbers the rows is not.
    is_data = any(name is not None for name in frame.index.names) or frame.index.dtype.kind not in "iu"
    frame = frame.reset_index(drop=not is_data, allow_duplicates=True)
    frame.columns = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else name for name in frame.columns]
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind == "m":
            frame.isetitem(place, frame.iloc[:, place].map(iso_duration, na_action="ignore"))
    # CSV, since pandas writes Parquet only with a further library.
    frame.to_csv(file, index=False, encoding="utf-8")
    return "table.csv", _AS_WRITTEN
