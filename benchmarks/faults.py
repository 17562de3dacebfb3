"""Answers jobs while one fault after another strikes: python benchmarks/faults.py [--short]

It starts its own PostgreSQL and Redis, a gateway, two workers and a scripted model. Each fault strikes while jobs are
running, queued and arriving. A trigger in the database records every attempt and every ending, so the verdict does
not rest on the service's own account. The exit status is 1 if a promise was broken.
"""

import argparse
import json
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from cluster.model import POISON, Model, answer, question
from cluster.servers import until
from cluster.service import Deployment, Process, Site, conditions, site

RESUME_SECONDS = 60
AUDIT = """
CREATE TABLE audit_trail (job_id text, what text, at float8 DEFAULT extract(epoch FROM clock_timestamp()));
CREATE FUNCTION audit_job() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NEW.attempts > OLD.attempts THEN INSERT INTO audit_trail VALUES (NEW.id, 'attempt'); END IF;
    IF NEW.finished_at IS DISTINCT FROM OLD.finished_at OR NEW.result IS DISTINCT FROM OLD.result THEN
        INSERT INTO audit_trail VALUES (NEW.id, 'ending');
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER audit_job AFTER UPDATE ON jobs FOR EACH ROW EXECUTE FUNCTION audit_job();
"""


@dataclass
class Run:
    site: Site
    model: Model
    service: Deployment
    gateway: Process
    workers: list[Process]
    lease: float
    outage: float
    accepted: dict[str, list[int] | None] = field(default_factory=dict)
    """Each job's right answer; None for the poison job."""
    broken: list[str] = field(default_factory=list)

    def expect(self, is_kept: object, promise: str) -> None:
        if not is_kept:
            self.broken.append(promise)

    def submit(self, number: int) -> None:
        self.accepted[self.service.submit(question(number))["id"]] = answer(number)

    def settle(self) -> None:
        until(lambda: not self.service.unfinished(), "the jobs to end")

    def ready_code(self) -> str | None:
        return self.service.http.get("/readyz").json().get("code")

    def held_by(self, process: Process) -> list[str]:
        lines = [json.loads(line) for line in process.log.read_text().splitlines() if line.endswith("}")]
        started = [line["job_id"] for line in lines if line["event"] == "job.started"]
        return [
            row[0]
            for row in self.service.query("SELECT id FROM jobs WHERE status = 'running' AND id = ANY(%s)", started)
        ]

    def resumed(self, job_ids: list[str], since: float) -> str:
        statement = (
            "SELECT min(at) FROM audit_trail WHERE what = 'attempt' AND job_id = ANY(%s) AND at > %s GROUP BY job_id"
        )
        until(lambda: len(self.service.query(statement, job_ids, since)) == len(job_ids), "the jobs to resume")
        seconds = max(at for (at,) in self.service.query(statement, job_ids, since)) - since
        self.expect(seconds <= RESUME_SECONDS, f"a job took {seconds:.0f} seconds to resume")
        return f"its {len(job_ids)} jobs resumed within {seconds:.1f} s"


def kill_worker(run: Run) -> str:
    worker = run.workers[0]
    worker.kill()
    killed, lost = time.time(), run.held_by(worker)
    worker.start()
    return run.resumed(lost, killed)


def freeze_worker(run: Run) -> str:
    """It wakes with model replies at hand for jobs that have been taken over."""
    worker = run.workers[1]
    frozen = time.time()
    worker.child.send_signal(signal.SIGSTOP)
    note = run.resumed(run.held_by(worker), frozen)
    run.model.release()
    worker.child.send_signal(signal.SIGCONT)
    return note


def stop_worker(run: Run) -> str:
    worker = run.workers[0]
    stopped, held = time.time(), run.held_by(worker)
    worker.child.terminate()
    run.expect(worker.child.wait() == 0, "a drained worker exited with an error")
    worker.start()
    return run.resumed(held, stopped)


def kill_gateway(run: Run) -> str:
    run.gateway.kill()
    run.model.release()
    run.gateway.start()
    return ""


def restart_redis(run: Run) -> str:
    run.site.redis.crash()
    run.model.release()
    run.expect(run.ready_code() == "queue_unavailable", "/readyz did not name the queue")
    time.sleep(run.outage)
    run.site.redis.start()
    return f"down {run.outage:g} s"


def flush_redis(run: Run) -> str:
    run.site.redis.flush()
    return ""


def restart_postgres(run: Run) -> str:
    run.site.postgres.crash()
    run.model.release()
    run.expect(run.ready_code() == "database_unavailable", "/readyz did not name the database")
    reply = run.service.http.get("/v1/jobs")
    run.expect(reply.status_code == 503 and "Retry-After" in reply.headers, "the API did not answer 503")
    time.sleep(run.outage)
    run.site.postgres.start()
    return f"down {run.outage:g} s"


def stop_model(run: Run) -> str:
    run.model.crash()
    time.sleep(run.outage)
    until(lambda: run.service.call("GET", "/readyz")["down"] == ["model"], "/readyz to name the model")
    run.model.start()
    return f"down {run.outage:g} s or more"


def poison(run: Run) -> str:
    """A job that kills whichever worker starts it. The others' replies are held, so they die with it each time."""
    kills: list[str] = []

    def kill(name: str) -> None:
        kills.append(name)
        next(worker for worker in run.workers if worker.name == name).child.kill()

    def has_ended() -> bool:
        for worker in run.workers:
            if worker.child.poll() is not None:
                worker.start()
        if len(kills) >= 2:
            run.model.release()
        return run.service.call("GET", f"/v1/jobs/{job_id}")["finished_at"] is not None

    run.model.on_poison = kill
    job_id = run.service.submit(POISON)["id"]
    run.accepted[job_id] = None
    run.model.release()
    until(lambda: kills, "the poison job to start")
    run.model.hold()
    until(has_ended, "the poison job to end")
    run.expect(len(kills) == 3, f"the poison job killed {len(kills)} workers")
    return f"it killed {len(kills)} workers"


FAULTS: dict[str, Callable[[Run], str]] = {
    "kill -9 of a worker": kill_worker,
    "a frozen worker": freeze_worker,
    "kill -9 of the gateway": kill_gateway,
    "Redis restarted": restart_redis,
    "Redis flushed": flush_redis,
    "PostgreSQL crashed": restart_postgres,
    "model outage": stop_model,
    "SIGTERM to a worker": stop_worker,
    "a poison job": poison,
}


def strike(run: Run, name: str, fault: Callable[[Run], str], jobs: int) -> None:
    for process in (run.gateway, *run.workers):
        process.ready()
    started, first = time.monotonic(), len(run.accepted)
    run.model.hold()
    for number in range(first, first + jobs // 2):
        run.submit(number)

    def all_have_jobs() -> bool:
        """One worker may take every job, above all if the other has just come back, so more are sent."""
        time.sleep(0.2)
        if not (have := all(run.model.waiting[worker.name] for worker in run.workers)):
            run.submit(len(run.accepted))
        return have

    until(all_have_jobs, "every worker to have a job")
    with ThreadPoolExecutor(2) as pool:
        arriving = pool.map(run.submit, range(len(run.accepted), len(run.accepted) + jobs // 2))
        note = fault(run)
        run.model.release()
        list(arriving)
    run.settle()
    again = run.service.query(
        "SELECT count(*) FROM jobs WHERE attempts > 1 AND id = ANY(%s)", list(run.accepted)[first:]
    )
    print(f"{name:32}{len(run.accepted) - first:5}{again[0][0]:9}{time.monotonic() - started:9.1f}  {note}", flush=True)


def verdict(run: Run) -> str:
    endings = dict(run.service.query("SELECT job_id, count(*) FROM audit_trail WHERE what = 'ending' GROUP BY job_id"))
    lost = [job_id for job_id in run.accepted if job_id not in endings]
    twice = [job_id for job_id, count in endings.items() if count > 1]
    strays = endings.keys() - run.accepted.keys()
    wrong = []
    for job_id, values in run.accepted.items():
        job = run.service.call("GET", f"/v1/jobs/{job_id}")
        got = job["result"]["values"] if job["result"] else job["error"]["code"], job["attempts"]
        if (got[0] != values) if values else (got != ("too_many_attempts", 3)):
            wrong.append(f"{job_id}: {got}")
    run.expect(
        not (lost or twice or strays or wrong), f"lost {lost}, ended twice {twice}, strays {strays}, wrong {wrong}"
    )
    return (
        f"{len(run.accepted)} accepted: {len(lost)} lost, {len(twice)} ended twice, "
        f"{len(strays)} duplicated by a retry, {len(wrong)} with the wrong ending"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="160 jobs, few slots and short leases, not the defaults")
    is_short = parser.parse_args().short
    jobs, lease, outage = (16, 4, 1) if is_short else (111, 20, 25)
    model = Model(seconds=0.02 if is_short else 0.2)
    settings = {"llm_url": model.url, "lease_seconds": lease, "skill_starter": False}
    if is_short:
        settings |= {"worker_slots": 3, "batch_slots": 1, "drain_seconds": 0.2}
    print(f"{'fault':32}{'jobs':>5}{'retried':>9}{'seconds':>9}")
    with site() as here:
        cluster = Deployment(here, "cluster", settings | {"redis_url": here.redis.url})
        cluster.query(AUDIT)
        workers = [cluster.start(f"worker{number}", "worker") for number in (1, 2)]
        run = Run(here, model, cluster, cluster.serve(), workers, lease, outage)
        for name, fault in FAULTS.items():
            strike(run, name, fault, jobs)
        print(f"Cluster: {verdict(run)}")
        for process in (run.gateway, *workers):
            process.kill()

        alone = Deployment(here, "embedded", settings)
        alone.query(AUDIT)
        process = alone.serve()
        embedded = Run(here, model, alone, process, [process], lease, outage)
        strike(embedded, "kill -9 of the embedded service", kill_worker, jobs)
        print(f"Embedded: {verdict(embedded)}\n{conditions()}")
    for promise in run.broken + embedded.broken:
        print(f"BROKEN: {promise}")
    return bool(run.broken or embedded.broken)


if __name__ == "__main__":
    sys.exit(main())
