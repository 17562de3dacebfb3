"""What the store refuses."""


class StoreError(Exception):
    """Has a stable code, and a detail that names the cause."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


class NotFound(StoreError):
    """There is no such thing in this workspace."""


class Conflict(StoreError):
    """The request does not fit the thing's present state."""


class Mismatch(StoreError):
    """The request does not fit what was stored before, and will not on a retry."""


class OverQuota(StoreError):
    """The workspace has too much work waiting, and the request may succeed later."""


def no_job(job_id: str) -> NotFound:
    return NotFound("job_not_found", f"There is no job '{job_id}'.")
