"""The service under load: python benchmarks/service.py [--small] [polling] [history] [slots] [lanes] [memory]

It starts its own PostgreSQL and Redis. Requests carry an API key. A baseline and its subject take turns, so that
other work on the machine hits both, and each ratio is the median of the rounds'.
"""

import argparse
import asyncio
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster.load import Backlog, fill_history, request_rate
from cluster.model import CALLS_PER_JOB, OPTIONS, Model, question
from cluster.servers import free_port, until
from cluster.service import Deployment, Process, Site, conditions, site

BUILTIN = {"planner": "builtin"}
MODEL_SECONDS = 0.5
MODEL_SLOTS = 32


def cluster(here: Site, name: str, **settings: object) -> Deployment:
    here.redis.flush()
    return Deployment(here, name, {"redis_url": here.redis.url, **settings})


def with_history(here: Site, name: str, jobs: int) -> tuple[Deployment, list[str]]:
    """A gateway with that many ended jobs, copied from a real one, and some of their ids."""
    service = cluster(here, name)
    worker = service.start("worker", "worker")
    service.serve()
    first = service.submit(question(1), BUILTIN, wait=120)
    assert first["status"] == "succeeded", first
    worker.kill()
    ids = fill_history(service, first["id"], jobs)
    return service, random.Random(0).sample(ids, min(1000, len(ids)))


def in_turns(rounds: int, baseline: Callable[[], float], subject: Callable[[], float]) -> tuple[float, float, float]:
    """The two medians and the median ratio, after a round to warm up."""
    pairs = [(baseline(), subject()) for _ in range(rounds + 1)][1:]
    first, second = map(statistics.median, zip(*pairs, strict=True))
    return first, second, statistics.median(ours / theirs for theirs, ours in pairs)


def rate(port: int, key: str, paths: Sequence[str], connections: int) -> Callable[[], float]:
    return lambda: asyncio.run(request_rate(port, key, paths, connections, seconds=0.5))


def polling(here: Site, is_small: bool) -> None:
    service, ids = with_history(here, "polling", 1000)
    port, paths = free_port(), [f"/v1/jobs/{job_id}" for job_id in ids]
    bare = subprocess.Popen(
        [sys.executable, Path(__file__).parent / "cluster/bare.py", service.database_url, str(port)]
    )
    here.cleanup.callback(bare.kill)
    until(lambda: _answers(port, paths), "the bare route to start")
    theirs, ours, ratio = in_turns(
        5 if is_small else 15, rate(port, "", paths, 16), rate(service.port, service.key, paths, 16)
    )
    print(f"Polling x 16: bare route {theirs:,.0f}/s, Tabletrace {ours:,.0f}/s, ratio {ratio:.2f} (wanted: 0.33)")


def _answers(port: int, paths: Sequence[str]) -> bool:
    try:
        return rate(port, "", paths, 1)() > 0
    except ConnectionError:
        return False


def history(here: Site, is_small: bool) -> None:
    sizes = (1000, 10_000 if is_small else 100_000)
    sides = [with_history(here, f"history{size}", size) for size in sizes]
    requests: dict[str, Callable[[Deployment, list[str]], list[str]]] = {
        "polling": lambda _, ids: [f"/v1/jobs/{job_id}" for job_id in ids],
        "listing": lambda *_: ["/v1/jobs"],
        "listing ?status=succeeded": lambda *_: ["/v1/jobs?status=succeeded"],
        "listing ?status=failed": lambda *_: ["/v1/jobs?status=failed"],
        "listing ?table_id=": lambda service, _: [f"/v1/jobs?table_id={service.table_id}"],
        "queue health": lambda *_: ["/v1/admin/queue"],
    }
    print(f"{'ms with stored jobs':28}{sizes[0]:9,}{sizes[1]:9,}{'ratio':>7} (wanted: 1.5 at most)")
    for name, paths in requests.items():
        few, many = (rate(service.port, service.key, paths(service, ids), 1) for service, ids in sides)
        few_rate, many_rate, ratio = in_turns(3 if is_small else 7, few, many)
        print(f"{name:28}{1000 / few_rate:9.2f}{1000 / many_rate:9.2f}{1 / ratio:7.2f}")


def slots(here: Site, is_small: bool) -> None:
    """The model has 32 slots for each worker, whose settings are the defaults."""
    seconds = 5 if is_small else 20
    rates = []
    for count in (1, 2):
        model = Model(MODEL_SECONDS, MODEL_SLOTS * count)
        service = cluster(here, f"slots{count}", llm_url=model.url)
        workers = [service.start(f"worker{number}", "worker") for number in range(count)]
        gateway = service.serve()
        backlog = Backlog(service, here.redis.url, service.submit(question(1), wait=120)["id"])
        for worker in workers:
            worker.ready()
        ceiling = MODEL_SLOTS * count / MODEL_SECONDS / CALLS_PER_JOB
        backlog.add(round(ceiling * (seconds + 15)))
        time.sleep(5)
        start, ended = time.monotonic(), backlog.succeeded()
        time.sleep(seconds)
        end, ended = time.monotonic(), backlog.succeeded() - ended
        busy = model.busy_seconds(start, end) / (end - start) / (MODEL_SLOTS * count)
        rates.append(ended / (end - start))
        print(
            f"{count} worker(s): {busy:.1%} of {MODEL_SLOTS * count} model slots busy, "
            f"{rates[-1]:.1f} jobs/s of {CALLS_PER_JOB} calls",
            flush=True,
        )
        _stop(gateway, *workers)
    print(f"Two workers against one: {rates[1] / rates[0]:.2f} (wanted: 95% busy with one, and 1.8)")


def lanes(here: Site, is_small: bool) -> None:
    model = Model(MODEL_SECONDS, MODEL_SLOTS)
    service = cluster(here, "lanes", llm_url=model.url)
    processes = service.start("worker", "worker"), service.serve()

    def latency(options: dict) -> float:
        times = []
        for number in range(5 if is_small or options is OPTIONS else 30):
            start = time.monotonic()
            assert service.submit(question(number), options, wait=120)["status"] == "succeeded"
            times.append(time.monotonic() - start)
            time.sleep(0.1)
        return statistics.median(times)

    for options in (BUILTIN | {"learn": False}, OPTIONS):
        idle = latency(options)
        body = {"questions": [question(number) for number in range(1000)], "table_ids": [service.table_id]}
        batch_id = service.call("POST", "/v1/batches", json=body | {"options": options})["id"]
        beside, left = latency(options), service.unfinished()
        service.call("POST", f"/v1/batches/{batch_id}/cancel")
        print(
            f"A question to the planner {options['planner']}: {1000 * idle:,.0f} ms alone, "
            f"{1000 * beside:,.0f} ms beside a batch of 1,000, of which {left} were then left"
        )
    _stop(*processes)


def memory(here: Site, is_small: bool) -> None:
    """Built-in jobs that learn, and model jobs, in turn."""
    service = cluster(here, "memory", llm_url=Model(0).url)
    worker, gateway = service.start("worker", "worker"), service.serve()
    step = 50 if is_small else 1000
    print(f"{'jobs':>7}{'gateway MiB':>13}{'worker MiB':>12}{'Redis keys':>12}")

    def ask(number: int) -> str:
        return service.submit(question(number // 2), OPTIONS if number % 2 else BUILTIN, wait=120)["status"]

    with ThreadPoolExecutor(8) as pool:
        for done in range(step, 10 * step + 1, step):
            assert set(pool.map(ask, range(done - step, done))) == {"succeeded"}
            print(f"{done:7,}{gateway.megabytes():13.0f}{worker.megabytes():12.0f}{here.redis.keys():12}", flush=True)


def _stop(*processes: Process) -> None:
    for process in processes:
        process.kill()


if __name__ == "__main__":
    known = {measure.__name__: measure for measure in (polling, history, slots, lanes, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a quick trial, whose figures mean little")
    parser.add_argument("names", nargs="*", help="by default, all")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - known.keys():
        parser.error(f"no benchmark is named {', '.join(unknown)}")
    for name in arguments.names or known:
        with site() as here:
            known[name](here, arguments.small)
        print(f"({conditions()})\n", flush=True)
