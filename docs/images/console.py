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
        page = browser.new_page(viewport={"width": 1400, "height": 1240})
        page.goto(address(service, f"jobs/{job['id']}"))
        for part in ("mark", ".chart text", ".feedback button"):
            page.locator(part).first.wait_for()
        settle(page)
        page.screenshot(path=Path(__file__).with_suffix(".png"))
