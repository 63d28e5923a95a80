import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from tests.browsers import launch_chromium

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page that fails its test on any uncaught script error."""
    context = browser.new_context(viewport={"width": 1400, "height": 900}, bypass_csp=True)
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    context.close()
    assert not errors


@pytest.fixture
def run(capsys):
    """Run the command line in this process: `status, out, err = run("fit", path, "--json")`."""
    from luckybox.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def array_api(monkeypatch):
    """Without it, one of scikit-learn's checks skips itself."""
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
