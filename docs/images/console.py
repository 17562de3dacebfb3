"""Makes the pictures again, from the example dataset. From the repository's root: python -m docs.images.console"""

import shutil
import tempfile
from pathlib import Path

from tests.app.running import PATIENCE, Process
from tests.console.browsing import address, launched, settle

HERE = Path(__file__).parent
EXAMPLES = str(Path("examples").absolute())
MISSED = ("bookings in 2024", "bookings by channel", "bookings by channel", "net sales by territory")

with (
    tempfile.TemporaryDirectory() as folder,
    Process("serve", "--port", "0", "--examples", EXAMPLES, data_dir=folder) as server,
    server.client() as service,
):

    def ask(question, **about):
        body = {"question": question, **(about or {"dataset_id": "ds_example"})}
        return service.post(f"/v1/jobs?wait={PATIENCE}", json=body).json()["id"]

    for question in MISSED:
        ask(question)
    job_id = ask("by ship country", follows=ask("net sales in 2024"))
    with launched(shutil.which("chromium")) as browser:
        for name, place, part, height in (
            ("console", f"jobs/{job_id}", "mark", 1200),
            ("review", "review", ".miss", 740),
        ):
            page = browser.new_page(viewport={"width": 1400, "height": height})
            page.goto(address(service, place))
            page.locator(part).first.wait_for()
            settle(page)
            page.screenshot(path=HERE / f"{name}.png")
