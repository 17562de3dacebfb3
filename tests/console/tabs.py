"""Tabs that are watched for faults, and used again: loading the console costs more than most tests do."""

from tests.console.browsing import address

_A_REFUSAL = "Failed to load resource"
_REPORT_BREACHES = "addEventListener('securitypolicyviolation', (e) => console.error(e.violatedDirective))"
_STOP = "async () => (await import('./console/shell/router.js')).stopRouter()"
# Signing in or out builds all of the console anew.
_RESTART = """async ([place, key]) => {
    const { session } = await import('./console/api/session.js');
    for (const id of ['app', 'toasts']) document.getElementById(id).replaceChildren();
    history.pushState(null, '', `#/${place}`);
    session.use(key);
}"""


class Tabs:
    def __init__(self, profile):
        self.faults = []
        """Script errors, breaches of the policy, and requests to another origin."""
        self.refusals = []
        """The API's addresses for which the browser logged an error."""
        self._profile = profile
        self._kept = {}

    def visit(self, service, place="", *, key=None, url=None, prepare=None, width=1280):
        """With `url`, the tab is a new one."""
        origin = address(service).removesuffix("#/")
        is_loaded = url is None and origin in self._kept
        page = self._kept[origin] if is_loaded else self._watched(origin)
        page.bring_to_front()
        page.set_viewport_size({"width": width, "height": 720})
        if prepare:
            prepare(page)
        if not is_loaded:
            page.goto(url or address(service, place))
        if key and not is_loaded:
            page.get_by_label("API key").wait_for()
        if key or is_loaded:
            page.evaluate(_RESTART, [place, key])
        if url is None:
            self._kept[origin] = page
        return page

    def rest(self):
        for page in self._profile.pages:
            if page in self._kept.values():
                page.evaluate(_STOP)
                page.unroute_all(behavior="ignoreErrors")
            else:
                page.close()

    def _watched(self, origin):
        def on_message(message):
            if message.text.startswith(_A_REFUSAL) and "/v1/" in message.location["url"]:
                self.refusals.append(message.location["url"])
            elif message.type == "error":
                self.faults.append(message.text)

        def on_request(request):
            if not request.url.removeprefix("blob:").startswith(origin):
                self.faults.append(f"a request to {request.url}")

        page = self._profile.new_page()
        page.add_init_script(_REPORT_BREACHES)
        page.on("console", on_message)
        page.on("request", on_request)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        return page
