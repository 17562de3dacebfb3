"""The tables that a run puts into a service: each is uploaded once, when a case first needs it."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.noise import Noise
from tabletrace.evaluation.noisy_cases import TableFile, clean_sheets, noisy_file
from tabletrace.evaluation.service import Refused, Service
from tabletrace.result import Failure
from tabletrace.tables.errors import TableError
from tabletrace.tables.options import Hints

_Key = tuple[Path, Hints, Noise | None]


class Uploads:
    def __init__(self, service: Service, seed: int) -> None:
        self._service = service
        self._seed = seed
        self._turns: dict[_Key, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._found: dict[_Key, list[str] | Failure] = {}
        self._made: list[str] = []
        """The paths of what it has made."""
        # The eight noisy copies of a table are wanted together, and share one reading of it.
        self._clean_sheets = lru_cache(maxsize=8)(clean_sheets)
        self._reading = threading.Lock()

    async def table_ids(self, case: Case, noise: Noise | None) -> list[str]:
        """Raises `Refused` for a file that cannot be read."""
        ids = list(case.table_ids)
        for path in case.tables:
            key = (path, case.hints, noise)
            async with self._turns[key]:
                if key not in self._found:
                    self._found[key] = await self._upload(*key)
            if isinstance(found := self._found[key], Failure):
                raise Refused(found)
            ids += found
        return ids

    async def dataset(self, cases: Sequence[Case], model: Path) -> str:
        """The id of a new dataset with that semantic model and the tables of all the cases."""
        try:
            table_ids = [table_id for case in cases for table_id in await self.table_ids(case, None)]
            dataset_id = await self._service.create_dataset("evaluation", list(dict.fromkeys(table_ids)))
            self._made.append(f"/v1/datasets/{dataset_id}")
            await self._service.put_model(dataset_id, await asyncio.to_thread(model.read_bytes))
        except Refused as refusal:
            raise EvaluationError(f"the dataset of {model} was refused: {refusal.failure.detail}") from None
        return dataset_id

    async def discard(self) -> None:
        while self._made and await self._service.discard(self._made.pop()):
            pass

    async def _upload(self, path: Path, hints: Hints, noise: Noise | None) -> list[str] | Failure:
        ids = []
        try:
            for file in await asyncio.to_thread(self._files, path, hints, noise):
                made = await self._service.upload(file)
                self._made += [f"/v1/tables/{table_id}" for table_id in made]
                ids.append(made[0])
        except Refused as refusal:
            return refusal.failure
        except TableError as error:
            return Failure(code=error.code, detail=error.detail)
        except OSError as error:
            raise EvaluationError(f"cannot read {path}: {error.strerror}.") from None
        return ids

    def _files(self, path: Path, hints: Hints, noise: Noise | None) -> list[TableFile]:
        if noise:
            with self._reading:
                sheets = self._clean_sheets(path, hints)
            return [noisy_file(sheet, kept, noise, self._seed) for sheet, kept in sheets]
        return [TableFile(path.name, path.read_bytes(), hints)]
