"""The dashboard in Chromium: from an action to the page that it leads to."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import commands
import numpy as np
import soundfile
from common import TIMINGS, remembered
from playwright.sync_api import Page, expect, sync_playwright
from workloads import clips

from ser_zoo import audio

RATE = 16_000
CHART = "svg.marks"
MODELS = ("student.general", "cnn.emodb")  # without torch, and with it


def settle(page: Page) -> None:
    page.wait_for_timeout(50)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def seconds_until(page: Page, action: Callable[[], object], shown: str, count: int) -> dict:
    start = time.perf_counter()
    action()
    # A locator would look only every half second.
    page.wait_for_function(f"() => document.querySelectorAll('{shown}').length >= {count}", polling=25)
    return {"seconds": time.perf_counter() - start}


def label(page: Page, model: str, count: int, first: int) -> dict:
    """Several clips are joined into one recording."""
    chosen, path = clips(first + count)[first:], TIMINGS / "upload.wav"
    soundfile.write(path, np.concatenate([audio.read(clip.path).at(RATE) for clip in chosen]), RATE)
    page.goto("/")
    page.get_by_role("button", name="Clear all").click()
    settle(page)
    page.get_by_role("combobox").fill(model)
    page.get_by_role("option", name=model, exact=True).click()
    page.wait_for_timeout(1000)
    settle(page)
    upload = page.locator("input[type=file]").first
    return seconds_until(page, lambda: upload.set_input_files(path), CHART, 2)


def visit(page: Page) -> list[dict]:
    def row(work: str, count: int | None, measure: Callable[[], dict]) -> dict:
        return {"work": work, "clips": count} | remembered(f"app {work} {count}", measure)

    rows = [row("open", None, lambda: seconds_until(page, lambda: page.goto("/"), "input[type=file]", 1))]
    for name in MODELS:
        label(page, name, 1, 0)  # loads the model
        rows += [row(f"predict {name}", n, lambda m=name, n=n: label(page, m, n, 1)) for n in (1, 500)]
    results = lambda: seconds_until(page, lambda: page.goto("/results"), CHART, 2)  # noqa: E731
    return [*rows, row("results", None, results), row("results again", None, results)]


def measure() -> list[dict]:
    commands.fit(["mfcc-svm"], [500])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, "-m", "ser_zoo", "app", "--port", str(port), "--runs", TIMINGS]
    )
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(base_url=f"http://127.0.0.1:{port}")
            page.set_default_timeout(900_000)
            expect.set_options(timeout=900_000)
            return visit(page)
    finally:
        server.kill()
