"""Makes console.png again, from the example tables. From the repository's root: python -m docs.images.console"""

import shutil
import tempfile
from pathlib import Path

from tests.app.running import serving
from tests.console.browsing import address, launched, settle

QUESTION = "What is the total revenue by country for web orders?"

with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as service:
    table = service.upload(Path("examples/orders.csv").read_bytes())
    # The first question also loads the planner, and the page shows how long its job took.
    service.ended(service.submit(table["id"]))
    job = service.ended(service.submit(table["id"], question=QUESTION))
    with launched(shutil.which("chromium")) as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 1250})
        page.goto(address(service, f"jobs/{job['id']}"))
        for part in ("mark", ".chart text", ".feedback button"):
            page.locator(part).first.wait_for()
        page.get_by_text("SQL", exact=True).click()
        page.locator("pre").wait_for()
        page.mouse.move(0, 0)
        settle(page)
        page.screenshot(path=Path(__file__).with_suffix(".png"))
