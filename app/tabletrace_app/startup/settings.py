"""The settings, as every command starts with them."""

import os
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_settings import SettingsError

from tabletrace.settings import Settings, misspelt
from tabletrace_app.terminal.messages import fail, warn


def read_settings() -> Settings:
    try:
        settings = Settings()
    except SettingsError:
        fail("TABLETRACE_UPLOAD is not a setting; the limits have names such as TABLETRACE_UPLOAD_MAX_ROWS.", 2)
    except ValidationError as error:
        fail("; ".join(map(_described, error.errors())), 2)
    for variable, setting in misspelt(os.environ).items():
        warn(f"{variable} is not a setting, and is ignored. Did you mean {setting}?")
    return settings


def _described(fault: Mapping[str, Any]) -> str:
    variable = "_".join(["TABLETRACE", *(part.upper() for part in fault["loc"] if isinstance(part, str))])
    item = "".join(f", item {part + 1}" for part in fault["loc"] if isinstance(part, int))
    return f"{variable}{item}: {fault['msg'].removeprefix('Value error, ')}"
