"""One run of `tabletrace eval`, from its flags to its report."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from pydantic import JsonValue

from tabletrace.calibration import Calibration
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.journal import Journal
from tabletrace.evaluation.noise import Noise
from tabletrace.evaluation.page import report_page
from tabletrace.evaluation.records import Record
from tabletrace.evaluation.running import Runner
from tabletrace.evaluation.service import Service
from tabletrace.evaluation.suites import load_cases, sample
from tabletrace.evaluation.summary import Report, VariantSummary, summarise
from tabletrace.evaluation.variants import variants_of, warm_up
from tabletrace.settings import Settings
from tabletrace_app.evaluating.output import JOURNAL, prepare_folder, progress_bars, write_report
from tabletrace_app.evaluating.services import model_name, private_service, remote_service
from tabletrace_workers.answerer import open_model, stored_calibrations

_WARMED_STORE = "warmed-store"


@dataclass(frozen=True)
class EvalRequest:
    cases: Path
    split: str | None
    sample: int | None
    seed: int
    options: dict[str, JsonValue]
    ablate: bool
    noise: Sequence[Noise]
    warm: str | None
    url: str | None
    key: str | None
    concurrency: int
    out: Path
    fresh: bool
    semantic_model: Path | None = None


async def evaluate_questions(request: EvalRequest, settings: Settings) -> tuple[Report, list[Record]]:
    whole = load_cases(request.cases, request.split)
    cases = sample(whole, request.sample, request.seed)
    dataset = (whole, request.semantic_model) if request.semantic_model else None
    training = _training_cases(request, cases)
    _check(request, [*cases, *training], settings)
    baselines = request.ablate and settings.llm_url is not None
    variants = variants_of(request.options, ablate=request.ablate, baselines=baselines, noise=request.noise)
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(open_model(settings))
        is_asked = request.ablate or (not request.url and request.options.get("planner") != "builtin")
        name = await model_name(model) if model and is_asked else None
        prepare_folder(request.out)
        journal = stack.enter_context(Journal(request.out / JOURNAL, Record, fresh=request.fresh))
        calibrations = [] if request.url else stored_calibrations(settings)
        service = await _open_service(request, settings, journal, calibrations, stack)
        setting: tuple[object, ...] = (
            version("tabletrace"),
            service.name,
            name,
            request.warm,
            _bank_settings(settings),
            calibrations,
        )
        if request.semantic_model:
            setting += (request.semantic_model.read_text(encoding="utf-8", errors="replace"),)
        runner = Runner(service, model, journal, setting, request.seed, request.concurrency)
        with progress_bars() as bar:
            if training:
                await runner.warm(training, warm_up(variants[0].options), bar("Warming up"), bar("Learning"))
            records = await runner.run(cases, variants, bar("Asking"), dataset)
    summaries = summarise(variants, records)
    source = str(request.cases) + (f", {request.split}" if request.split else "")
    report = Report(
        source=source + (f", a sample of {len(cases):,}" if request.sample else ""),
        service=service.name,
        seed=request.seed,
        models=sorted({record.model for record in records if record.model}),
        notes=_notes(request, journal, summaries, records, len(training)),
        variants=summaries,
    )
    places = {case.id: place for place, case in enumerate(cases)}
    records.sort(key=lambda record: places[record.case])
    write_report(request.out, report, report_page(report, records), records)
    journal.finish()
    return report, records


def _bank_settings(settings: Settings) -> dict[str, object]:
    return {name: value for name, value in settings if name.startswith(("skill_", "embeddings_model", "calibration"))}


def _training_cases(request: EvalRequest, cases: Sequence[Case]) -> list[Case]:
    if request.warm is None:
        return []
    found = load_cases(request.cases, request.warm) if request.cases.is_dir() else load_cases(Path(request.warm))

    def asked(case: Case) -> object:
        return case.question, tuple(path.resolve() for path in case.tables), case.table_ids, case.dataset_id

    held_out = set(map(asked, cases))
    if training := [case for case in found if asked(case) not in held_out]:
        return sample(training, None, request.seed)
    raise EvaluationError("every case of --warm is one of those to be scored. Warm up on other questions.")


def _check(request: EvalRequest, cases: Sequence[Case], settings: Settings) -> None:
    if stored := next((case for case in cases if not case.tables), None):
        named = f"case {stored.id!r} has `{'table_ids' if stored.table_ids else 'dataset_id'}`"
        if request.semantic_model:
            raise EvaluationError(f"{named}, but --semantic-model makes a dataset of files.")
        if not request.url:
            raise EvaluationError(f"{named}, so it needs the --url of their service.")
        if request.noise or (request.ablate and settings.llm_url):
            raise EvaluationError(f"{named}, but noise and the baselines need files.")
    if request.semantic_model and (request.noise or request.warm):
        raise EvaluationError("--semantic-model cannot go with --noise or --warm, which upload other tables.")
    if request.ablate and request.options.get("planner") == "builtin":
        raise EvaluationError("--ablate switches off the parts that work with a model; the built-in planner has none.")
    needs_model = request.ablate or request.options.get("planner") == "llm"
    if needs_model and not request.url and not settings.llm_url:
        raise EvaluationError(
            "this run needs a model. Set TABLETRACE_LLM_URL, or give the --url of a service with one."
        )


async def _open_service(
    request: EvalRequest,
    settings: Settings,
    journal: Journal[Record],
    calibrations: Sequence[Calibration],
    stack: AsyncExitStack,
) -> Service:
    if request.url:
        return await stack.enter_async_context(remote_service(request.url, request.key))
    if request.warm:
        # What was learned has to outlast an interruption, as the answers do.
        data_dir = request.out.absolute() / _WARMED_STORE
        if journal.is_empty and data_dir.exists():
            shutil.rmtree(data_dir)
    else:
        scratch = tempfile.TemporaryDirectory(prefix="tabletrace-eval-", ignore_cleanup_errors=True)
        data_dir = Path(stack.enter_context(scratch))
    return await stack.enter_async_context(private_service(settings, data_dir, request.concurrency, calibrations))


def _notes(
    request: EvalRequest,
    journal: Journal[Record],
    summaries: Sequence[VariantSummary],
    records: Sequence[Record],
    warmed: int,
) -> list[str]:
    notes = [f"The SkillBank was first warmed on {warmed:,} other questions."] if warmed else []
    if journal.resumed:
        notes.append(f"{journal.resumed:,} answers come from an unfinished run. --fresh asks them again.")
    if journal.outages:
        notes.append(f"{journal.outages:,} questions met an outage and count as wrong. Run again to ask only those.")
    if request.ablate and not any(each.group == "baseline" for each in summaries):
        notes.append("The baselines did not run: they call the model directly, so they need TABLETRACE_LLM_URL.")
    if cut := max(each.tables_cut for each in summaries):
        notes.append(f"In {cut:,} cases the rows did not all fit in the prompts of the baselines that read them.")
    if left_out := set(request.noise) - {each.noise for each in summaries}:
        notes.append(f"No question is sure to keep its answer under {' or '.join(sorted(left_out))}.")
    failed = [record for record in records if record.variant == summaries[0].name]
    for code, count in summaries[0].failures.items():
        case, detail = next((each.case, each.error.detail) for each in failed if each.error and each.error.code == code)
        notes.append(f"{count:,} failed with {code}, such as {case}: {detail}")
    return notes
