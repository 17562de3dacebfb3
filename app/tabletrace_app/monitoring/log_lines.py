"""A log record as one line of JSON or text, with no key and no cell in it.

Any exception's message may quote a cell, and so may anything that a library logs. Those are left out rather than
filtered: an exception is its type and its frames, and a library's record is where it came from.
"""

import json
import logging
import re
import traceback
from datetime import UTC, datetime

from pydantic import JsonValue

from tabletrace.log_context import current_ids

_OURS = {"tabletrace", "tabletrace_app", "tabletrace_workers", "tabletrace_migrations"}
_FIXED_WORDING = {"uvicorn", "asyncio", "docket", "alembic"}
"""Libraries whose messages open with fixed words, and get their values as arguments or after a colon or a bracket."""
_OPENING = re.compile(r"[^\n:(\[{<'\"]{0,120}")
_FIELD = re.compile(r"(\w+)=(%[.\d]*[srdgf])")
_IDS = {"job": "job_id", "request": "request_id"}
_SECRET = re.compile(r"tt_[\w-]{20,}|whsec_[\w+/=]+|(?<=://)[^/\s]+(?=@)")
_CHAINED = 8

Line = dict[str, JsonValue]


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(line_of(record))


class TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = line_of(record)
        head = [str(line.pop(name)) for name in ("time", "level", "logger", "event")]
        frames = line.pop("traceback", None)
        text = " ".join(head + [f"{name}={_word(value)}" for name, value in line.items()])
        return "\n  ".join([text, *map(str, frames)]) if isinstance(frames, list) else text


def line_of(record: logging.LogRecord) -> Line:
    line: Line = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
    }
    package = record.name.partition(".")[0]
    if package in _OURS:
        line |= {name: value for name, value in _fields(record).items() if name not in line}
    else:
        opening = _OPENING.match(str(record.msg)) if package in _FIXED_WORDING else None
        line["event"] = opening[0].strip() if opening else "library.message"
        line["source"] = f"{record.pathname}:{record.lineno}"
    line |= current_ids()
    if record.exc_info and (error := record.exc_info[1]) is not None:
        line["error"] = _kind(error)
        line["traceback"] = [*_frames(error)]
    return line


def _fields(record: logging.LogRecord) -> Line:
    """`logger.info("job.failed job=%s", job_id)` is the event `job.failed` with the field `job_id`."""
    template, values = str(record.msg), record.args if isinstance(record.args, tuple) else ()
    event, _, rest = template.partition(" ")
    names = [name for name, _ in _FIELD.findall(rest)]
    if len(names) + event.count("%s") != len(values):
        return {"event": template}
    split = len(values) - len(names)
    fields: Line = {"event": event % values[:split] if split else event}
    return fields | {_IDS.get(name, name): _plain(value) for name, value in zip(names, values[split:], strict=True)}


def _plain(value: object) -> JsonValue:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return round(value, 4)
    return _kind(value) if isinstance(value, BaseException) else _SECRET.sub("***", str(value))


def _word(value: JsonValue) -> str:
    return value if isinstance(value, str) and re.fullmatch(r"[!-~]+", value) else json.dumps(value)


def _kind(error: BaseException) -> str:
    """Its type, and the fixed code that the database or the system gave it."""
    cause = getattr(error, "orig", None) or error
    code = next(filter(None, (getattr(cause, name, None) for name in ("sqlstate", "sqlite_errorname", "errno"))), None)
    name = f"{type(cause).__module__}.{type(cause).__qualname__}".removeprefix("builtins.")
    return f"{name}[{code}]" if code else name


def _frames(error: BaseException) -> list[str]:
    """The exception with its frames, then those that led to it."""
    lines, waiting = [], [error]
    for _ in range(_CHAINED):
        if not waiting:
            break
        error = waiting.pop(0)
        lines.append(_kind(error))
        for frame, number in traceback.walk_tb(error.__traceback__):
            lines.append(f"  {frame.f_code.co_filename}:{number} in {frame.f_code.co_name}")
        if isinstance(error, BaseExceptionGroup):
            waiting += error.exceptions
        if earlier := error.__cause__ or error.__context__:
            waiting.append(earlier)
    return lines
