"""The settings, read from `TABLETRACE_*` environment variables."""

import math
import os
import re
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyNetwork, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tabletrace.calibration import Calibration
from tabletrace.tables.options import Limits

_PREFIX = "TABLETRACE_"
LEAST_KEY_CHARACTERS = 32
_SLOTS_WITHOUT_MODEL = 16
_NAME_OR_ADDRESS = r"(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])"
_ORIGIN = re.compile(rf"https?://{_NAME_OR_ADDRESS}(?::[0-9]{{1,5}})?")
_HOST_PATTERN = re.compile(rf"(?:\*|(?:\*\.)?{_NAME_OR_ADDRESS})(?::[0-9]{{1,5}})?")


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _absolute(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} names no home folder") from None


def _bearer(key: SecretStr) -> SecretStr:
    # A key that was read from a file often ends in a newline.
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("may hold only printable ASCII characters")
    return SecretStr(text)


_Path = Annotated[Path, AfterValidator(_absolute)]
_ApiKey = Annotated[SecretStr, AfterValidator(_bearer)]
_COMMAS = BeforeValidator(lambda value: _parts(value) if isinstance(value, str) else value)
_Days = Annotated[float | None, Field(gt=0, le=10_000)]


def _default_data_dir() -> Path:
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA")
    else:
        base = os.environ.get("XDG_DATA_HOME")
    return (Path(base) if base else Path.home() / ".local" / "share") / "tabletrace"


def _is_well_formed(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.port != 0 and " " not in (parts.hostname or "") and bool(parts.hostname or parts.scheme == "unix")
    except ValueError:
        return False


class Settings(BaseSettings):
    # Rejected values stay out of error messages, since a URL can hold a password.
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
    )

    data_dir: _Path = Field(default_factory=_default_data_dir)
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    key_file: _Path | None = None

    llm_url: str | None = None
    llm_model: str | None = None
    llm_api_key: _ApiKey | None = None
    llm_timeout_seconds: float = Field(300, gt=0, le=86_400)
    llm_context_length: int | None = Field(None, ge=512)
    llm_slots: int = Field(32, ge=1, le=512)
    calibration_file: _Path | None = None

    embeddings_model: str | None = None
    embeddings_url: str | None = None
    embeddings_api_key: _ApiKey | None = None
    embeddings_download: bool = True

    skill_approval: bool = False
    skill_starter: bool = True
    skill_branch_cap: int = Field(1000, ge=1)
    skill_top_k: int = Field(3, ge=0, le=20)
    skill_dense_weight: float = Field(0.8, ge=0, le=1)
    skill_threshold: float = Field(0.7, ge=0, le=1)
    skill_lexical_threshold: float = Field(0.5, ge=0, le=1)

    max_request_bytes: int = Field(32 * 2**20, ge=1)
    upload: Limits = Limits()
    reader_slots: int = Field(2, ge=1)
    cache_bytes: int = Field(10 * 2**30, ge=0)

    cors_origins: Annotated[tuple[str, ...], NoDecode, _COMMAS] = ()
    rate_limit_per_minute: int | None = Field(None, ge=1)
    max_queued_jobs: int = Field(10_000, ge=1)

    webhook_hosts: Annotated[tuple[str, ...], NoDecode, _COMMAS] = ()
    webhook_networks: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, _COMMAS] = ()
    webhook_timeout_seconds: float = Field(15, gt=0, le=300)
    webhook_retry_seconds: Annotated[tuple[Annotated[float, Field(ge=0, le=10**7)], ...], NoDecode, _COMMAS] = (
        5,
        30,
        300,
        1800,
        7200,
        18_000,
        36_000,
        86_400,
    )

    source_hosts: Annotated[tuple[str, ...], NoDecode, _COMMAS] = ()
    source_folders: Annotated[tuple[_Path, ...], NoDecode, _COMMAS] = ()
    source_keys: Annotated[tuple[SecretStr, ...], NoDecode, _COMMAS] = ()
    source_ca_file: _Path | None = None
    source_timeout_seconds: float = Field(300, gt=0, le=86_400)
    source_min_refresh_seconds: int = Field(60, ge=1, le=10**7)
    source_max_queries: int = Field(8, ge=1, le=1024)
    source_max_rows: int = Field(1_000_000, ge=100)
    source_sample_rows: int = Field(50_000, ge=10, le=1_000_000)
    source_profile_seconds: float = Field(90, gt=0, le=86_400)

    retention_job_days: _Days = None
    retention_trace_days: _Days = None
    retention_table_days: _Days = None
    retention_audit_days: _Days = None

    engine_memory_bytes: int = Field(3 * 2**30, ge=2**26, le=2**50)
    worker_slots: int | None = Field(None, ge=1, le=1024)
    batch_slots: int = Field(4, ge=1, le=1024)
    max_attempts: int = Field(3, ge=1, le=1000)
    lease_seconds: float = Field(20, ge=1, le=3600)
    drain_seconds: float = Field(10, ge=0, le=86_400)

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: SecretStr | None) -> SecretStr | None:
        schemes = ("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///")
        if url is not None and not url.get_secret_value().startswith(schemes):
            raise ValueError("must begin with postgresql:// or sqlite:///")
        return url

    @field_validator("redis_url")
    @classmethod
    def _known_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must begin with redis://, rediss:// or unix://")
        if url is not None and not _is_well_formed(url.get_secret_value()):
            raise ValueError("is not a valid URL; escape any sign in a password, as in %40 for @")
        return url

    @field_validator("llm_url", "embeddings_url")
    @classmethod
    def _http(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url is None:
            return None
        urls = _parts(url) if info.field_name == "llm_url" else [url]
        if not (urls and all(each.startswith(("http://", "https://")) and _is_well_formed(each) for each in urls)):
            raise ValueError("must be an HTTP address, such as http://localhost:8001/v1")
        return url

    @field_validator("embeddings_url")
    @classmethod
    def _names_its_model(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url is not None and info.data.get("embeddings_model") is None:
            raise ValueError("needs TABLETRACE_EMBEDDINGS_MODEL, the name that the endpoint knows its model by")
        return url

    @field_validator("source_ca_file")
    @classmethod
    def _existing(cls, path: Path | None) -> Path | None:
        if path is not None and not path.is_file():
            raise ValueError(f"there is no file {path}")
        return path

    @field_validator("source_keys")
    @classmethod
    def _long_keys(cls, keys: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
        if any(len(key.get_secret_value()) < LEAST_KEY_CHARACTERS for key in keys):
            raise ValueError(f"each key needs at least {LEAST_KEY_CHARACTERS} characters")
        return keys

    @field_validator("calibration_file")
    @classmethod
    def _readable(cls, path: Path | None) -> Path | None:
        if path is not None:
            Calibration.read(path)
        return path

    @field_validator("cors_origins")
    @classmethod
    def _origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        origins = tuple(origin.lower().removesuffix("/") for origin in origins)
        if not all(map(_ORIGIN.fullmatch, origins)):
            raise ValueError("must list whole origins, such as https://app.example.com, with no path and no *")
        return origins

    @field_validator("webhook_hosts")
    @classmethod
    def _host_patterns(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        hosts = tuple(host.lower() for host in hosts)
        if not all(map(_HOST_PATTERN.fullmatch, hosts)):
            raise ValueError("must list hosts, such as hooks.example.com, *.example.com or 127.0.0.1:9000")
        return hosts

    @field_validator("source_hosts")
    @classmethod
    def _whole_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        hosts = tuple(host.lower() for host in hosts)
        if not all(_HOST_PATTERN.fullmatch(host) and "*" not in host for host in hosts):
            raise ValueError("must list hosts, such as db.example.com or 10.0.0.5:6432, with no *")
        return hosts

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _lower_case(cls, word: object) -> object:
        return word.lower() if isinstance(word, str) else word

    @property
    def embedded(self) -> bool:
        """Whether the gateway answers its own jobs."""
        return self.redis_url is None

    @property
    def llm_urls(self) -> list[str]:
        return _parts(self.llm_url or "")

    @property
    def interactive_slots(self) -> int:
        """By default half as many again as the model's, since a job also spends time between its calls."""
        return self.worker_slots or (math.ceil(1.5 * self.llm_slots) if self.llm_url else _SLOTS_WITHOUT_MODEL)


def misspelt(variables: Iterable[str]) -> dict[str, str]:
    """The variables that are ignored but look like a setting, each with that setting.

    Other unknown ones are let be, since Kubernetes sets TABLETRACE_PORT and more for a service of that name.
    """
    fields = {*Settings.model_fields, *(f"upload_{name}" for name in Limits.model_fields)} - {"upload"}
    names = (each[len(_PREFIX) :] for each in variables if each.startswith(_PREFIX))
    nearest = {name: get_close_matches(name.lower(), fields, 1, 0.8) for name in names if name.lower() not in fields}
    return {_PREFIX + name: _PREFIX + close[0].upper() for name, close in nearest.items() if close}
