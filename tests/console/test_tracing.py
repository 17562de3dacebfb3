"""A model's job: its steps as they arrive, and its trace."""

import re

from playwright.sync_api import expect
from tests.app.test_datasets import CUSTOMERS, ORDERS, WITH_TESTS, Shop
from tests.console.browsing import button, link, region
from tests.reasoning.reviewing import QUESTION, figure, preferring, roles
from tests.scripted_model import Stall, step
from tests.scripted_model import plan as replying

SALES = b"region,amount\nNorth,10\nNorth,30\nSouth,5\n"
NORTH = step("filter", condition="region = 'North'")


def test_steps_arrive_while_the_job_runs_even_after_a_broken_connection_and_it_can_be_cancelled(visit, guarded, model):
    model.script = [NORTH, Stall()]
    page = visit(guarded, f"ask?tables={guarded.upload(SALES)['id']}&q={QUESTION}", key=guarded.key)
    button(page, "Options").click()
    page.get_by_label("Planner").select_option("llm")
    page.get_by_label("Effort").select_option("fast")
    page.route("**/events", lambda route: route.abort(), times=1)
    button(page, "Ask").click()

    expect(page.get_by_label("Steps so far")).to_contain_text(re.compile("Filter.*2 rows.*region = 'North'"))
    job = guarded.job(page.url.rpartition("/")[2])
    assert (job["status"], job["options"]["effort"]) == ("running", "fast")
    button(page, "Cancel").click()
    expect(page.get_by_text("This was cancelled")).to_be_visible()


def test_the_trace_shows_trajectories_rewards_skills_reviews_and_tokens(visit, guarded, model):
    def plan(request):
        if "Add the amounts up." in request.text:
            return figure("sum(amount)")
        return figure("avg(amount)") if request.replies else NORTH

    model.script = roles(
        step=plan, compare=lambda asked: {**preferring("sum(amount)")(asked), "analysis": "Only one adds."}
    )
    skill = {"operation": "aggregation", "polarity": "successful", "trigger": QUESTION, "rule": "Filter, then add."}
    guarded.post("/v1/admin/skills/import", json={"skills": [skill]}).raise_for_status()
    options = {"critic": True, "samples": 2, "hints": False, "reasoner": False, "learn": False}
    job = guarded.ended(guarded.submit(guarded.upload(SALES)["id"], question=QUESTION, options=options))
    trace = guarded.get(f"/v1/jobs/{job['id']}/trace").json()

    page = visit(guarded, f"jobs/{job['id']}", key=guarded.key)
    expect(region(page, "Answer")).to_contain_text("A review found fault")
    link(page, "Trace").click()

    cards = region(page, "Trajectories").locator("section")
    expect(cards).to_have_count(len(trace["trajectories"]))
    expect(cards.first).to_contain_text(re.compile(r"Selected.*sum\(amount\).*Gives 40"))
    expect(region(page, "Trajectory 1").get_by_role("table").first.get_by_role("cell")).to_have_text(
        ["North", "10", "North", "30"]
    )
    steps = sum(len(trajectory["steps"]) for trajectory in trace["trajectories"])
    expect(region(page, "Reward curve").locator("circle")).to_have_count(steps)
    expect(link(region(page, "Skills used"), "Filter, then add.")).to_be_visible()
    expect(region(page, "The critic's rounds")).to_contain_text(
        re.compile("Accepted.*Add the amounts up.*Was 20.*is now 40")
    )
    compared = region(page, "Blind comparisons")
    expect(compared).to_contain_text(re.compile("Trajectory 1.*Lost.*Against a repair.*as plan A.*Only one adds"))
    compared.get_by_text("The rival's plan").click()
    expect(compared).to_contain_text("sum(amount)")
    expect(page.locator(".figures")).to_contain_text(f"Prompt tokens{job['usage']['prompt_tokens']:,}")
    button(region(page, "Model calls"), "Read").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(QUESTION)


def test_a_models_query_of_metrics_is_traced_in_words_and_once_confirmed_tests_a_change(visit, guarded, model):
    shop = Shop(
        guarded, [guarded.upload(*each)["id"] for each in ((ORDERS, "orders.csv"), (CUSTOMERS, "customers.csv"))]
    )
    model.script = [replying(step("query", metrics=["revenue"]))]
    job = shop.send(question="how did we do", options={"effort": "fast", "hints": False, "min_confidence": 0}).json()
    page = visit(guarded, f"jobs/{job['id']}", key=guarded.key)
    button(page, "Confirm").click()
    expect(page.get_by_label("Feedback")).to_contain_text("It follows the dataset's model")
    link(page, "Trace").click()
    expect(region(page, "Trajectory 1")).to_contain_text("It asked for Revenue")

    (change,) = shop.put(WITH_TESTS, params={"dry_run": True}).json()["effects"]["answers"]["changes"]
    assert (change["before"]["display"], change["after"]["display"]) == (["39.50"], ["1,038.50"])
