import pytest
from playwright.sync_api import expect
from tests.app.running import PATIENCE, serving
from tests.console.browsing import launched
from tests.console.tabs import Tabs
from tests.scripted_model import Http, ScriptedModel

ORDERS = b"""day,country,channel,freight
2025-01-03,Germany,Web,11.50
2025-01-20,France,Web,32.25
2025-02-02,Germany,Phone,4.00
2025-03-09,Spain,Phone,7.10
"""


@pytest.fixture(scope="package")
def tabs(chromium):
    expect.set_options(timeout=PATIENCE * 1000 / 3)
    with launched(chromium) as browser:
        yield Tabs(browser.new_context(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce"))


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """With no key and no model."""
    with serving(tmp_path_factory.mktemp("data")) as client:
        yield client


@pytest.fixture(scope="package")
def orders(service):
    return service.upload(ORDERS)["id"]


@pytest.fixture(scope="package")
def model():
    with ScriptedModel([Http(400, {})]) as server:
        yield server


@pytest.fixture(scope="package")
def guarded(tmp_path_factory, model):
    """With keys and a model. The client has an admin's key."""
    with serving(tmp_path_factory.mktemp("data"), llm_url=model.url) as client:
        key = client.store.keys.create("default", "admin").secret
        admin = client.with_key(key)
        admin.store, admin.key = client.store, key
        yield admin


@pytest.fixture
def visit(tabs):
    """Opens a page. Its test fails on any script error, breach of the policy, or request to another origin."""
    tabs.faults.clear()
    tabs.refusals.clear()
    yield tabs.visit
    tabs.rest()
    assert tabs.faults == []
