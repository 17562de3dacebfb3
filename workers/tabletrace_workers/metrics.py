"""What this process's worker has done, for Prometheus."""

from collections.abc import Mapping

from prometheus_client import Counter, Gauge, Histogram

from tabletrace.result import Usage
from tabletrace.store.attempts import JobAttempt
from tabletrace.store.column_types import now
from tabletrace_workers.slots import Slots

_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)

_JOBS = Counter("tabletrace_jobs_ended", "Jobs that this worker ended, by outcome or error code.", ["status", "ending"])
_RETRIES = Counter("tabletrace_jobs_retried", "Attempts that this worker began after another worker was lost.")
_SECONDS = Histogram("tabletrace_job_seconds", "The time that answering took.", buckets=_BUCKETS)
_WAIT = Histogram("tabletrace_job_wait_seconds", "From acceptance to the first attempt.", ["lane"], buckets=_BUCKETS)
_LATENCY = Histogram("tabletrace_job_latency_seconds", "From acceptance to the end.", ["lane"], buckets=_BUCKETS)
_CALLS = Counter("tabletrace_model_calls", "The model calls that jobs made.")
_TOKENS = Counter("tabletrace_model_tokens", "Tokens that the model server counted. Prompt includes cached.", ["kind"])
_MODEL_UP = Gauge("tabletrace_model_up", "Whether a model server answered the last probe.", ["url"])
_RESTARTS = Counter("tabletrace_vllm_restarts", "The times that this worker started its vLLM again.")
_RUNNING = Gauge("tabletrace_worker_jobs_running", "The jobs that this worker is answering.")
_SLOTS = Gauge("tabletrace_worker_slots", "The jobs that this worker takes at once.", ["lane"])
_DRAFTS = Counter("tabletrace_skill_drafts", "Drafts that the Manager decided on.", ["decision"])


def watch_slots(slots: Slots) -> None:
    _RUNNING.set_function(lambda: slots.running)
    for lane, size in slots.sizes.items():
        _SLOTS.labels(lane).set(size)


def note_model_servers(is_up: Mapping[str, bool]) -> None:
    for url, answered in is_up.items():
        _MODEL_UP.labels(url).set(answered)


def count_vllm_restart() -> None:
    _RESTARTS.inc()


def count_decision(action: str) -> None:
    _DRAFTS.labels(action).inc()


def count_start(attempt: JobAttempt) -> None:
    if attempt.number == 1:
        _WAIT.labels(attempt.lane).observe(_age(attempt))
    else:
        _RETRIES.inc()


def count_end(status: str, ending: str, attempt: JobAttempt | None = None) -> None:
    _JOBS.labels(status, ending).inc()
    if attempt is not None:
        _LATENCY.labels(attempt.lane).observe(_age(attempt))


def count_usage(usage: Usage) -> None:
    _SECONDS.observe(usage.seconds)
    _CALLS.inc(usage.model_calls)
    _TOKENS.labels("prompt").inc(usage.prompt_tokens)
    _TOKENS.labels("cached").inc(usage.cached_tokens)
    _TOKENS.labels("completion").inc(usage.completion_tokens)


def _age(attempt: JobAttempt) -> float:
    return max(0, (now() - attempt.created_at).total_seconds())
