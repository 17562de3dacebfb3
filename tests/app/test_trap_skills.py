"""Through the service: what a model is shown for a trap."""

from pathlib import Path

from tests.app.running import serving
from tests.scripted_model import Http, ScriptedModel

from tabletrace.skills.starter import starter_advice

SKILLS = "/v1/admin/skills"
STOCK = (Path(__file__).parents[1] / "skills/traps/stock.csv").read_bytes()


def test_a_traps_skills_are_shown_with_it_and_follow_an_admins_changes(tmp_path):
    advice = starter_advice()
    rules = {rule for each in advice.values() for rule in (each.do, each.avoid)} | {"Our stock is counted on the 28th."}

    def shown(question):
        del model.requests[:]
        service.ended(service.submit(table_id, question=question, options={"planner": "llm", "learn": False}))
        return {rule for rule in rules if rule in model.requests[0].text}

    with (
        ScriptedModel(lambda *_: Http(400, {})) as model,
        serving(tmp_path, llm_url=model.url, skill_starter=True) as service,
    ):
        table_id = service.upload(STOCK, "stock.csv")["id"]
        assert shown("Total stock by warehouse") == {advice["snapshot"].do, advice["snapshot"].avoid}
        assert shown("Total units sold by warehouse") == set()

        found = service.get(SKILLS, params={"q": "Trap: snapshot"}).json()["items"]
        ids = {skill["polarity"]: skill["id"] for skill in found}
        service.patch(f"{SKILLS}/{ids['successful']}", json={"status": "disabled"}).raise_for_status()
        service.delete(f"{SKILLS}/{ids['failed']}").raise_for_status()
        ours = {"operation": "lookup", "polarity": "successful", "trigger": "Trap: snapshot"}
        service.post(f"{SKILLS}/import", json={"skills": [ours | {"rule": "Our stock is counted on the 28th."}]})
        assert shown("Total stock by warehouse") == {"Our stock is counted on the 28th."}
