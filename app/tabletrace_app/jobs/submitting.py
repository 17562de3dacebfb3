"""What the requests that start jobs have in common."""

import hashlib
import json
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Header, Request

from tabletrace.settings import Settings
from tabletrace.store.idempotency import Idempotency
from tabletrace.store.jobs import Submission
from tabletrace_app.access.callers import Caller
from tabletrace_app.access.tokens import not_for_tokens
from tabletrace_app.backend import CurrentCaller
from tabletrace_app.problems import Refusal
from tabletrace_workers.webhook_targets import TargetRefused, Targets


async def _idempotency(
    request: Request,
    caller: CurrentCaller,
    key: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            min_length=1,
            max_length=255,
            description="Makes a retry return the first, even if both arrive together. Another body is refused. Each "
            "workspace has its own, and a refused request uses none up.",
        ),
    ] = None,
) -> Idempotency | None:
    if key is None:
        return None
    # Each viewer has keys of its own, or a retry would return someone else's job.
    own = f"{caller.viewer.id} {key}" if caller.viewer else key
    return Idempotency(own, await to_thread.run_sync(_digest, await request.json()))


def _digest(body: object) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


IdempotencyKey = Annotated[Idempotency | None, Depends(_idempotency)]


def refuse_beyond_token(caller: Caller, **fields: object) -> None:
    """For the fields of a request that only a key may give."""
    if caller.viewer and (given := next((name for name, value in fields.items() if value), None)):
        raise not_for_tokens(
            f"{given}: A token may not give this. It asks with its `dataset_id`, and waits for the job."
        )


def refuse_missing_model(submission: Submission, settings: Settings) -> None:
    """In a cluster only the workers know whether there is a model, and the job fails with the same code."""
    if submission.options.planner == "llm" and submission.plan is None and settings.embedded and not settings.llm_url:
        raise Refusal(422, "no_model", "The planner 'llm' needs a model: set TABLETRACE_LLM_URL, or use 'builtin'.")


def refuse_bad_webhook(url: str | None, settings: Settings) -> None:
    if url is not None:
        try:
            Targets(settings).check(url)
        except TargetRefused as error:
            raise Refusal(422, error.code, f"webhook_url: {error.detail}") from None
