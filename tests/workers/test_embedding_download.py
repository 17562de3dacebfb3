import huggingface_hub
from tests.app.running import serving, until
from tests.scripted_model import Http, ScriptedModel


def test_a_worker_fetches_the_embedding_model_as_it_starts_and_only_if_it_has_a_model(tmp_path, monkeypatch):
    fetched = []

    def download(repository, name):
        fetched.append(repository)
        raise OSError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with serving(tmp_path, embeddings_model="tests/without") as service:
        job = service.ended(service.submit(service.upload()["id"]))
        service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": True}).raise_for_status()
        until(lambda: service.get("/v1/admin/skills/stats").json()["lessons_waiting"] == 0)
    with (
        ScriptedModel(lambda *_: Http(400, {})) as model,
        serving(tmp_path, llm_url=model.url, embeddings_model="tests/with"),
    ):
        until(lambda: fetched)
    assert fetched == ["tests/with"]
