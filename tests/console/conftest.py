import pytest
from playwright.sync_api import expect
from tests.app.running import PATIENCE, serving
from tests.console.browsing import address, launched
from tests.scripted_model import Http, ScriptedModel

ORDERS = b"""day,country,channel,freight
2025-01-03,Germany,Web,11.50
2025-01-20,France,Web,32.25
2025-02-02,Germany,Phone,4.00
2025-03-09,Spain,Phone,7.10
"""
# The browser logs every refusal, also those that the console expects, such as a job that has no feedback.
_A_REFUSAL = "Failed to load resource"


@pytest.fixture(scope="package")
def profile(chromium):
    """One for all, since its cache saves much of a page's start. A key is the tab's own, so none is carried over."""
    expect.set_options(timeout=PATIENCE * 1000 / 3)
    with launched(chromium) as browser:
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce")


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
def visit(profile):
    """Opens a page. Its test fails on any script error, breach of the policy, or request to another origin."""
    faults = []

    def open_page(service, place="", *, key=None, url=None, prepare=None, width=1280):
        origin = address(service).removesuffix("#/")
        page = profile.new_page()
        page.set_viewport_size({"width": width, "height": 720})

        def on_message(message):
            is_expected = message.text.startswith(_A_REFUSAL) and "/v1/" in message.location["url"]
            if message.type == "error" and not is_expected:
                faults.append(message.text)

        def on_request(request):
            if not request.url.removeprefix("blob:").startswith(origin):
                faults.append(f"a request to {request.url}")

        page.add_init_script("addEventListener('securitypolicyviolation', (e) => console.error(e.violatedDirective))")
        page.on("console", on_message)
        page.on("request", on_request)
        page.on("pageerror", lambda error: faults.append(error.stack))
        if prepare:
            prepare(page)
        page.goto(url or address(service, place))
        if key:
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            page.get_by_text("Signed in as").wait_for(state="attached")
        return page

    yield open_page
    for page in profile.pages:
        page.close()
    assert faults == []
