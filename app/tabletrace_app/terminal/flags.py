"""Command-line flags, checked by the model that the API checks them with."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tabletrace_app.terminal.messages import fail

Model = TypeVar("Model", bound=BaseModel)


def from_flags(model: type[Model], **flags: object) -> Model:
    try:
        return model.model_validate({name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = "".join(str(part).replace("_", "-") for part in fault["loc"][:1])
        fail(f"--{name}: {fault['msg'].removeprefix('Value error, ')}", 2)
