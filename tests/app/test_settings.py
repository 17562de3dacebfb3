import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from tabletrace.settings import Settings, misspelt
from tabletrace.tables.options import Limits


def test_a_limit_is_set_by_its_own_variable_and_leaves_the_others(monkeypatch):
    monkeypatch.setenv("TABLETRACE_UPLOAD_MAX_CELL_CHARACTERS", "7")
    monkeypatch.setenv("TABLETRACE_REDIS_URL", "")
    settings = Settings()
    assert settings.upload == Limits(max_cell_characters=7)
    assert settings.embedded


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("data_dir", "~no-such-user/data", "~no-such-user names no home folder"),
        ("llm_url", "http://gpu host/v1", "must be an HTTP address"),
        ("llm_api_key", "sécret", "only printable ASCII"),
        ("embeddings_api_key", "one\ntwo", "only printable ASCII"),
        ("source_keys", "secret", "at least 32 characters"),
        ("source_ca_file", "lost.pem", "there is no file .*lost.pem"),
        ("calibration_file", "lost.json", "lost.json cannot be read"),
        ("max_attempts", "9" * 30, "less than or equal to 1000"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(monkeypatch, name, value, cause):
    monkeypatch.setenv(f"TABLETRACE_{name.upper()}", value)
    with pytest.raises(ValidationError, match=cause) as refusal:
        Settings()
    assert [fault["loc"] for fault in refusal.value.errors()] == [(name,)] and "cret" not in str(refusal.value)


def test_a_value_may_have_capitals_a_home_folder_or_a_last_newline():
    settings = Settings(log_format="JSON", source_folders="~/exports", embeddings_api_key="key\n")
    assert (settings.log_format, settings.source_folders) == ("json", (Path.home() / "exports",))
    assert settings.embeddings_api_key.get_secret_value() == "key"


def test_only_a_variable_that_is_nearly_a_setting_counts_as_misspelt():
    others = ["PATH", *(f"TABLETRACE_{name}" for name in ("URL", "API_KEY", "SERVICE_HOST", "PORT", "UPLOAD_MAX_ROWS"))]
    assert misspelt([*others, "TABLETRACE_RETENTION_JOBS_DAYS"]) == {
        "TABLETRACE_RETENTION_JOBS_DAYS": "TABLETRACE_RETENTION_JOB_DAYS"
    }


def test_the_manual_lists_exactly_the_settings():
    names = {*Settings.model_fields, *(f"upload_{name}" for name in Limits.model_fields)} - {"upload"}
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `TABLETRACE_(\w+)`", page, re.MULTILINE)) == {name.upper() for name in names}
