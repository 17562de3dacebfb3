"""The engine, the model and the answerer, as the settings describe them."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from tabletrace.answering import Answerer
from tabletrace.calibration import Calibration
from tabletrace.plans.engine import Engine
from tabletrace.settings import Settings

if TYPE_CHECKING:
    from tabletrace.llm.client import ModelClient


def new_engine(settings: Settings) -> Engine:
    return Engine(f"{settings.engine_memory_bytes}B")


def new_answerer(settings: Settings, engine: Engine, model: ModelClient | None) -> Answerer:
    calibration = Calibration.read(settings.calibration_file) if settings.calibration_file else None
    return Answerer(model, engine, calibration=calibration)


@asynccontextmanager
async def open_answerer(settings: Settings, engine: Engine) -> AsyncIterator[Answerer]:
    async with open_model(settings) as model:
        yield new_answerer(settings, engine, model)


@asynccontextmanager
async def open_model(settings: Settings) -> AsyncIterator[ModelClient | None]:
    if settings.llm_url is None:
        yield None
        return
    from tabletrace.llm.client import ModelClient

    model = ModelClient(
        settings.llm_urls,
        settings.llm_model,
        settings.llm_api_key.get_secret_value() if settings.llm_api_key else None,
        read_timeout=settings.llm_timeout_seconds,
        context_length=settings.llm_context_length,
    )
    try:
        yield model
    finally:
        await model.aclose()
