"""Real Chromium, and an ASGI app on a loopback port for it to open."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from tests.support import needs
from tests.support.network import wait_for

# Without these Chromium calls home as it starts.
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@contextmanager
def chromium(*flags):
    """Playwright runs an event loop in this thread meanwhile, so no async test can: a fixture
    that holds this must be no wider than a module."""
    program = needs.program("chromium", "install Chromium")
    with needs.library("playwright.sync_api", "dev").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*_FLAGS, *flags])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched_page(browser, **options):
    """A page whose `problems` lists script errors and policy violations, and `asked` its URLs."""
    with browser.new_context(**options) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.problems, page.asked = [], []
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
        page.on("request", lambda request: page.asked.append(request.url))
        yield page


@contextmanager
def served(app):
    """The address at which a thread serves `app`."""
    config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, loop="asyncio")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_for(lambda: server.started, "the server")
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()
