"""The calibration of each model that has been checked, by the name that it is served under."""

import sqlalchemy as sa

from tabletrace.calibration import Calibration
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.schema import DEFAULT_WORKSPACE, calibrations


class StoredCalibrations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def exist(self) -> bool:
        """False in a database that has not been migrated that far."""
        with self._database.reading() as connection:
            return sa.inspect(connection).has_table(calibrations.name)

    def all(self) -> list[Calibration]:
        with self._database.reading() as connection:
            return list(connection.scalars(sa.select(calibrations.c.calibration).order_by(calibrations.c.model)))

    def put(self, calibration: Calibration) -> None:
        row = {"workspace_id": DEFAULT_WORKSPACE, "model": calibration.model}
        with self._database.writing() as connection:
            connection.execute(calibrations.delete().filter_by(**row))
            connection.execute(calibrations.insert(), {**row, "calibration": calibration, "created_at": now()})

    def remove(self, model: str) -> bool:
        with self._database.writing() as connection:
            return connection.execute(calibrations.delete().filter_by(model=model)).rowcount > 0
