"""The ways in which a model server fails. Each has the stable code that a failed job reports."""


class ModelError(Exception):
    """The model server gave no usable completion."""

    code = "model_error"

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail


class ModelUnavailable(ModelError):
    """The server is down, overloaded or silent, and retries did not help."""

    code = "model_unavailable"


class ModelNotFound(ModelError):
    """The server does not have the model, or has several and none was chosen."""

    code = "model_not_found"


class ModelRejected(ModelError):
    """The server refused the request or the API key."""

    code = "model_rejected"


class KeyRefused(ModelRejected):
    def __init__(self, status: int) -> None:
        super().__init__(f"The model server refused the API key (HTTP {status}). Check TABLETRACE_LLM_API_KEY.")
        self.status = status


class PromptTooLong(ModelError):
    """The prompt does not fit the model's context."""

    code = "prompt_too_long"
