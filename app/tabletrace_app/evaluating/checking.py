"""One run of `tabletrace check-model`, from the first call to the stored calibration."""

import tempfile
from importlib.metadata import version
from pathlib import Path

from tabletrace.calibration import Calibration
from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.journal import Journal
from tabletrace.evaluation.model_check.protocol import Finding, try_protocol
from tabletrace.evaluation.model_check.questions import bundled_cases
from tabletrace.evaluation.model_check.verdict import LEAST_MARKS, ModelVerdict, verdict_on
from tabletrace.evaluation.records import Record
from tabletrace.evaluation.running import Runner
from tabletrace.evaluation.variants import Variant
from tabletrace.llm.errors import ModelError, ModelUnavailable
from tabletrace.options import Options
from tabletrace.settings import Settings
from tabletrace.store.calibrations import StoredCalibrations
from tabletrace_app.evaluating.output import progress_bars
from tabletrace_app.evaluating.services import private_service
from tabletrace_workers.answerer import open_model

_JOURNAL = "unfinished-check.jsonl"


async def check(settings: Settings, questions: int | None, concurrency: int, timeout_seconds: float) -> ModelVerdict:
    """The questions go to a private service, so that they leave nothing in the real one, and nothing there helps."""
    name, protocol = await _first_calls(settings)
    cases, uncalibrated = bundled_cases(questions), settings.model_copy(update={"calibration_file": None})

    def variant(planner: str) -> Variant:
        options = {"planner": planner, "learn": False, "min_confidence": 0, "timeout_seconds": timeout_seconds}
        return Variant(name=planner, group="reference", options=options)

    with (
        Journal(settings.data_dir / _JOURNAL, Record) as journal,
        tempfile.TemporaryDirectory(prefix="tabletrace-check-", ignore_cleanup_errors=True) as folder,
    ):
        async with private_service(uncalibrated, Path(folder), concurrency) as service:
            runner = Runner(service, None, journal, (version("tabletrace"), settings.llm_url, name), 0, concurrency)
            with progress_bars() as bar:
                builtin = await runner.run(cases, [variant("builtin")], bar("Asking the built-in planner"))
                llm = await runner.run(cases, [variant("llm")], bar("Asking the model"))
        if journal.outages:
            raise EvaluationError(
                f"{journal.outages} of the questions met an outage. The same command asks only those."
            )
        journal.finish()
    return verdict_on(name, protocol, llm, builtin)


async def _first_calls(settings: Settings) -> tuple[str, list[Finding]]:
    async with open_model(settings) as model:
        assert model is not None
        try:
            return (await model.describe()).name, await try_protocol(model)
        except ModelError as error:
            advice = " Start one with `tabletrace serve --model NAME`, or give its --url."
            raise EvaluationError(error.detail + (advice if isinstance(error, ModelUnavailable) else "")) from None


def keep_calibration(verdict: ModelVerdict, stored: StoredCalibrations, database: str) -> str:
    """Stores it unless that would lose a better one, and says what was done."""
    if (calibration := verdict.calibration) is None:
        return f"No calibration was stored, since that takes the model's replies to {LEAST_MARKS} questions."
    earlier = next((each for each in stored.all() if each.model == calibration.model), None)
    if earlier and verdict.scores["llm"].accuracy.of < _cases(earlier):
        return f"The calibration from an earlier check on {_cases(earlier)} questions stays. A full check replaces it."
    stored.put(calibration)
    return f"The calibration of {calibration.model} is stored in {database}. Running workers use it within seconds."


def _cases(calibration: Calibration) -> int:
    return calibration.curves[Options().effort].cases
