"""Chromium, and the ways in which the tests find things on a page."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Each tab would otherwise start processes of its own for an address bar that nobody sees, and a spare.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess,"
    "PaintHolding,Translate,OptimizationHints,MediaRouter",
)


@contextmanager
def launched(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield browser
        browser.close()


def address(service, place=""):
    return f"{str(service.base_url).rstrip('/')}/#/{place}"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def region(scope, name):
    return scope.get_by_role("region", name=name, exact=True)


def fill_in(page, action, **fields):
    """Fills the open dialog's fields, by their labels with `_` for a space, and sends it."""
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        dialog.get_by_label(label.replace("_", " "), exact=True).fill(value)
    button(dialog, action).click()


def choose(page, menu, item):
    button(page, menu).click()
    page.get_by_role("menuitem", name=item).click()


def copied(page):
    page.get_by_text("Copied the").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def turn_to(page, url):
    """Returns once the next view has taken the place of the one that is shown."""
    settle(page)
    page.evaluate("document.querySelector('main').replaceChildren()")
    page.goto(url)
    settle(page)


def settle(page):
    """Waits until a view, and each part of it that loads by itself, is there."""
    page.locator("main :is(h1, h2)").first.wait_for()
    page.locator(".loading, .waiting").first.wait_for(state="detached")


def assert_fits_and_is_named(page):
    """Nothing has failed, nothing is wider than the window or cut off, and every control has a name."""
    unnamed = """[...document.querySelectorAll('a, button, input:not([hidden]), select, textarea')]
        .filter((e) => !(e.ariaLabel || e.labels?.length || (!e.matches('select') && e.textContent)))
        .map((e) => e.outerHTML)"""
    cut_off = """[...document.querySelectorAll('pre, .sideways, .card')]
        .filter((e) => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight + 1)
        .map((e) => e.textContent)"""
    assert page.get_by_role("alert").count() == 0, page.url
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"], page.url
    assert page.evaluate(unnamed) == [], page.url
    assert page.evaluate(cut_off) == [], page.url
