"""The dashboard, in a real browser."""

import csv
import io
import json
import shutil
import subprocess
import time
import zipfile

import numpy as np
import psutil
import pytest
import requests
import soundfile
from helpers import COMMAND, free_port
from playwright.sync_api import expect, sync_playwright
from streamlit.testing.v1 import AppTest

import ser_zoo
from ser_zoo.app import MAX_UPLOAD_MEGABYTES, RUNS_VARIABLE
from ser_zoo.data.corpora.synthetic import synthetic_voice, write_wav
from ser_zoo.tables import percent

pytestmark = pytest.mark.slow
ODD_LABELS = {"anger": "=1+1", "sadness": "<b>**x** ![i](y.png)"}
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def runs(cli, svm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home") / "runs"
    odd = [*svm, "--data.labels", "anger,sadness", "--data.merge", json.dumps(ODD_LABELS)]
    cli("fit", *odd, "--out", folder / "odd")
    cli("fit", *odd, "--data.protocol", "random-kfold", "--out", folder / "odd-random")
    return folder


def test_the_results_page_without_a_browser(runs, monkeypatch):
    monkeypatch.setenv(RUNS_VARIABLE, str(runs))
    shutil.copytree(runs / "odd", runs / "damaged")
    (runs / "damaged/predictions.csv").write_text("")
    app = AppTest.from_string("from ser_zoo.app import results; results.page()", default_timeout=120).run()
    shutil.rmtree(runs / "damaged")
    assert not app.exception and ["runs/damaged" in error.value for error in app.error] == [True]
    _, listed, gaps, *_ = (frame.value for frame in app.dataframe)
    assert listed.run[:2].tolist() == ["runs/odd", "runs/odd-random"] and "emodb-whisper-small" in {
        *listed.run
    }
    pairs = set(zip(gaps["by speaker"], gaps["random"], strict=True))
    assert {("runs/odd", "runs/odd-random"), ("cremad-cnn-speaker", "cremad-cnn-random")} <= pairs
    app.selectbox[0].select("cremad-cnn-speaker").run()
    assert app.dataframe[3].value.seed.tolist() == list("01234")


@pytest.fixture(scope="module")
def address(runs):
    port = free_port()
    server = subprocess.Popen([*COMMAND, "app", "--port", str(port)], cwd=runs.parent)
    try:
        while not (listening := psutil.Process(server.pid).net_connections()):
            assert server.poll() is None
            time.sleep(0.1)
        assert {connection.laddr for connection in listening} == {("127.0.0.1", port)}
        assert requests.get(f"http://127.0.0.1:{port}", timeout=60).ok
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()


@pytest.fixture
def page(request, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("install Chromium to test the dashboard in a browser")
    address, asked = request.getfixturevalue("address"), []
    write_wav(spoken := tmp_path / "microphone.wav", synthetic_voice(0, "anger", 0))
    microphone = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={spoken}"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=microphone)
        page = chromium.new_page(
            base_url=address, permissions=["microphone"], viewport=dict(width=1280, height=1600)
        )
        page.set_default_timeout(120_000)
        page.on("request", lambda sent: asked.append(sent.url))
        yield page
        assert not page.get_by_test_id("stException").count()
    assert not [url for url in asked if not url.startswith((address, "blob:", "data:"))]


def settle(page):
    page.wait_for_timeout(1000)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def choose_models(page, *names):
    page.goto("/")
    page.get_by_role("button", name="Clear all").click()
    settle(page)
    for name in names:
        page.get_by_role("combobox").fill(name)
        page.get_by_role("option", name=name, exact=True).click()
        settle(page)
    page.mouse.click(900, 150)  # beside the list, which closes it
    settle(page)


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)


def test_an_upload_gets_what_predict_gives_from_each_model(page, runs, tmp_path):
    write_wav(clip := tmp_path / "talk.wav", np.tile(np.pad(synthetic_voice(0, "anger", 0), 9000), 5))
    choose_models(page, "cnn.emodb", "runs/odd")
    upload(page, clip)
    results = [ser_zoo.load(model).predict(clip) for model in ("cnn.emodb", runs / "odd")]
    assert results[1].label == ODD_LABELS["anger"]
    headings = [f"{result.label} {percent(result.probabilities[result.label])}%" for result in results]
    expect(page.locator("h3")).to_have_text(headings)
    expect(page.locator("audio")).to_have_count(1)
    expect(page.locator("img")).to_have_count(5)  # two sets of bars, the spectrogram and two timelines
    page.get_by_text("Explanation").click()
    expect(page.locator("img")).to_have_count(7)


def test_the_microphone(page):
    choose_models(page, "runs/odd")
    page.get_by_text("Record", exact=True).click()
    page.get_by_role("button", name="Record", exact=True).click()
    page.wait_for_timeout(2500)
    page.get_by_role("button", name="Stop recording").click()
    expect(page.locator("h3")).to_contain_text("%")


def test_bad_and_oversized_uploads_get_a_message(page, tmp_path):
    page.goto("/")
    (tmp_path / "**notes**.wav").write_text("not audio")
    upload(page, tmp_path / "**notes**.wav")
    expect(page.get_by_role("alert")).to_contain_text("**notes**.wav: not audio")
    soundfile.write(tmp_path / "long.flac", np.zeros(31 * 60 * 4000, "int16"), 4000)
    upload(page, tmp_path / "long.flac")
    expect(page.get_by_role("alert")).to_contain_text("longer than 30 minutes")
    with (tmp_path / "huge.wav").open("wb") as file:
        file.truncate((MAX_UPLOAD_MEGABYTES + 1) * 2**20)
    upload(page, tmp_path / "huge.wav")
    expect(page.get_by_text("or smaller")).to_be_attached()


def test_a_runs_zip_keeps_its_labels_as_text(page):
    page.goto("/results")
    with page.expect_download() as download:
        page.get_by_role("button", name="All of this run as a zip").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        rows = list(csv.DictReader(io.StringIO(archive.read("confusion.csv").decode())))
        assert archive.read("confusion-normalised.png").startswith(b"\x89PNG")
    assert [row["label"] for row in rows] == [ODD_LABELS["sadness"], "'=1+1"]
