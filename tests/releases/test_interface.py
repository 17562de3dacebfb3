"""A program that was written against any release keeps working."""

from importlib.metadata import version

import pytest
from tests.releases.interface import breaks, current, read, written
from tests.releases.record import RELEASES

SMALL = """\
route GET /v1/jobs
  roles: reader | member
  query limit: integer
request JobRequest
  task: "answer" | "verify"
reply Job
  id*: string
  status*: "queued" | "failed"
"""


@pytest.fixture(scope="module")
def today():
    return current()


def test_the_first_release_and_this_one_are_on_record():
    assert {"0.1.0", version("tabletrace")} <= {release.name for release in RELEASES}


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_all_that_a_release_offered_is_still_there_and_nothing_more_is_required(release, today):
    assert list(breaks(read((release / "interface.txt").read_text(encoding="utf-8")), today)) == []


def test_the_list_reads_back_as_it_was_written(today):
    assert read(written(today)) == today


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("/v1/jobs", "/v1/work", "route GET /v1/jobs is gone"),
        ("query limit", "query size", "route GET /v1/jobs: query limit is gone"),
        ("query limit", "query limit*", "route GET /v1/jobs: query limit is newly required"),
        ("reader | ", "", "route GET /v1/jobs: roles has lost reader"),
        (' | "verify"', "", 'request JobRequest: task has lost "verify"'),
        ("  task", "  tenant*: string\n  task", "request JobRequest: tenant is newly required"),
        ("id*", "id", "reply Job: id may now be left out"),
        ("id*: string", "id*: string | null", "reply Job: id may now be null"),
        ('"failed"', '"failed" | "paused"\n  cost*: number', None),
        ("  task", "  tenant: string\n  task", None),
        ("reply Job", "request Tenant\n  name*: string\nreply Job", None),
    ],
)
def test_a_change_that_would_break_a_program_is_named_and_an_addition_is_not(old, new, named):
    assert list(breaks(read(SMALL), read(SMALL.replace(old, new)))) == ([named] if named else [])
