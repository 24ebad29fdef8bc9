import os
import shutil

import pytest
from click.testing import CliRunner
from unity_fixtures import needed, player  # noqa: F401 (a fixture)

from pybridge.cli import main
from pybridge.generate import generate

# No test may reach beyond this machine.
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0"}


@pytest.fixture
def bridge():
    """Run a command. It must end with the expected status, and without a traceback."""

    def call(*words, fails=False):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    return call


@pytest.fixture(scope="session")
def renders(tmp_path_factory):
    generate(out := tmp_path_factory.mktemp("renders"), 8, size=(320, 240), seed=3)
    return out


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = needed(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    quiet = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]

    def visit(path, script, images=True):
        """Return what a script makes of a page, having checked that the page is whole and loads nothing else."""
        with sync_playwright() as driver:
            page, requests = driver.chromium.launch(executable_path=program, args=quiet).new_page(), []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert bool(widths) == images and all(widths)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            return page.evaluate(script)

    return visit
