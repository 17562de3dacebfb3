"""The engine, the model and the answerer, as the settings describe them."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING

from tabletrace.answering import Answerer
from tabletrace.calibration import Calibration, Calibrations
from tabletrace.plans.engine import Engine
from tabletrace.plans.live.warehouse import Warehouses
from tabletrace.settings import Settings

if TYPE_CHECKING:
    from tabletrace.llm.client import ModelClient

logger = logging.getLogger(__name__)


def new_engine(settings: Settings, warehouses: Warehouses | None = None) -> Engine:
    return Engine(f"{settings.engine_memory_bytes}B", warehouses=warehouses)


def stored_calibrations(settings: Settings) -> list[Calibration]:
    """For a command that works without the store. It makes no database, and changes none."""
    if not (settings.llm_url and (settings.database_url or (settings.data_dir / "tabletrace.db").exists())):
        return []
    # Imported here, since a question with no model should not wait for them.
    from sqlalchemy.exc import SQLAlchemyError

    from tabletrace.store.calibrations import StoredCalibrations
    from tabletrace.store.database import Database

    try:
        with closing(Database.from_settings(settings)) as database:
            return StoredCalibrations(database).all() if StoredCalibrations(database).exist() else []
    except (SQLAlchemyError, ValueError):
        logger.warning("The database cannot be read, so no stored calibration is used.")
        return []


def new_calibrations(settings: Settings, stored: list[Calibration]) -> Calibrations:
    return Calibrations(Calibration.read(settings.calibration_file) if settings.calibration_file else None, stored)


@asynccontextmanager
async def open_answerer(settings: Settings, engine: Engine) -> AsyncIterator[Answerer]:
    async with open_model(settings) as model:
        yield Answerer(model, engine, calibration=new_calibrations(settings, stored_calibrations(settings)))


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
