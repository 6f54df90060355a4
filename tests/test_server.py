"""The server, on loopback."""

import json
import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
import requests
from helpers import COMMAND, clear_voices, encoded, free_port
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import ser_zoo
from ser_zoo.inference.records import of_update
from ser_zoo.server import TOKEN_VARIABLE, Limits
from ser_zoo.server.api import server_for

VOICE = np.pad(clear_voices()[0], 16_000)
WAV, SAMPLES = encoded(VOICE, "wav", "pcm_s16le"), (20_000 * VOICE).astype("<i2").tobytes()
TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def model():
    return ser_zoo.load()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def post(self, data=WAV, query="", **options):
        return requests.post(f"{self.url}/predict{query}", data, timeout=60, **options)

    def stream(self, query="", **options):
        return connect(f"ws://127.0.0.1:{self.port}/stream{query}", proxy=None, **options)

    def started_upload(self, length, sent):
        connection = socket.create_connection(("127.0.0.1", self.port), 60)
        connection.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length + sent
        )
        return connection

    def busy(self):
        return requests.get(f"{self.url}/health", timeout=60).json()["busy"]


@contextmanager
def serving(model, token="", **limits):
    server, listener = server_for(model, token, Limits(**limits)), socket.create_server(("127.0.0.1", 0))
    (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
    try:
        yield Client(listener.getsockname()[1])
    finally:
        server.should_exit = True
        thread.join()


def closing_of(stream):
    with pytest.raises(ConnectionClosed) as closed:
        while stream.recv(60):
            pass
    return closed.value.rcvd


def test_the_command_serves_on_loopback_what_predict_prints(cli, tmp_path):
    (tmp_path / "clip.wav").write_bytes(WAV)
    (expected,) = json.loads(cli("predict", tmp_path / "clip.wav", "--timeline", "--format=json").out)
    client = Client(free_port())
    with subprocess.Popen([*COMMAND, "serve", "--port", str(client.port)], stderr=subprocess.PIPE) as process:
        try:
            assert client.url.encode() in process.stderr.readline()
            assert {each.laddr for each in psutil.Process(process.pid).net_connections()} == {
                ("127.0.0.1", client.port)
            }
            assert client.post(query="?timeline=true").json() | {"path": expected["path"]} == expected
            assert "already in use" in cli("serve", "--port", client.port, status=1).err
            page = requests.get(f"{client.url}/docs", timeout=60).text
            for address in re.findall(r'(?:src|href)="(.*?)"', page):
                assert address.startswith("/") and requests.get(client.url + address, timeout=60).ok
            assert "/predict" in requests.get(f"{client.url}/openapi.json", timeout=60).json()["paths"]
        finally:
            process.terminate()


def test_another_address_needs_a_good_token(refused, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it must not listen"))
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    for host in ("0.0.0.0", "::", ""):
        assert TOKEN_VARIABLE in refused("serve", "--host", host)
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    assert "at least 16" in refused("serve", "--host", "0.0.0.0")


def test_with_a_token_nothing_is_labelled_without_it(model):
    with serving(model, TOKEN) as client:
        for given in ("", "Bearer", "Bearer é", f"Basic {TOKEN}", f"Bearer {TOKEN}0"):
            assert client.post(headers={"Authorization": given}).status_code == 401
        with pytest.raises(InvalidStatus, match="401"), client.stream():
            pass
        assert client.post(headers={"Authorization": f"bearer {TOKEN}", "Host": "emotions.test"}).ok


def test_other_sites_pages_are_refused(model):
    with serving(model) as client:
        rebound = {"Host": f"other.test:{client.port}", "Origin": f"http://other.test:{client.port}"}
        for headers in (
            {"Origin": "https://other.test"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            rebound,
        ):
            assert client.post(headers=headers).status_code == 403
        with pytest.raises(InvalidStatus, match="403"), client.stream(origin="https://other.test"):
            pass
        assert client.post(headers={"Origin": client.url}).ok


def test_bad_requests_are_refused_with_their_cause(model, tmp_path):
    (path := tmp_path / "clip.wav").write_bytes(WAV)
    with serving(model, file_bytes=400_000, file_seconds=20) as client:
        for answer, status, cause in [
            (client.post(b""), 422, "empty"),
            (client.post(str(path)), 422, "not audio"),
            (client.post(f"ffconcat version 1.0\nfile '{path}'\n"), 422, "not audio"),
            (client.post(encoded(0 * VOICE, "wav", "pcm_s16le")), 422, "silent"),
            (client.post(None, files={"file": WAV}), 415, "--data-binary"),
            (client.post(query="?timeline=perhaps"), 422, "timeline must be"),
            (client.post(query="ion"), 404, "/docs"),
            (requests.get(f"{client.url}/predict", timeout=60), 405, "method not allowed"),
            (client.post(iter([WAV] * 5)), 413, "MB"),
            (client.post(encoded(np.zeros(21 * 16_000, "f4"), "flac", "flac")), 413, "longer than"),
        ]:
            assert answer.status_code == status and cause in answer.json()["error"]
        with client.started_upload(10**12, b"") as connection:
            assert b" 413 " in connection.recv(99)
        assert client.busy() == {"files": 0, "held_bytes": 0, "streams": 0}


def test_slow_and_vanished_clients_hold_up_nobody(model):
    with serving(model, files=1, held_bytes=len(WAV) + 100) as client:
        with (
            client.started_upload(len(WAV), WAV[:50]),
            client.started_upload(len(WAV), WAV[:50]),
            client.stream(),
        ):
            assert client.post().ok
            with client.started_upload(len(WAV), WAV[:1]):
                eventually(lambda: client.busy()["held_bytes"] == 101)
                assert client.post().status_code == 503
        eventually(lambda: not any(client.busy().values()))
    with (
        serving(model, idle_seconds=0.2) as client,
        client.started_upload(9, b"") as slow,
        client.stream() as idle,
    ):
        assert b" 408 " in slow.recv(99) and "nothing came" in closing_of(idle).reason


def test_work_past_the_limit_is_refused_and_a_vanished_clients_stops(model, monkeypatch):
    monkeypatch.setattr("ser_zoo.audio.decoding.BLOCK_VALUES", 10_000)

    class Endless:
        labels, needs_speech = model.labels, True

        def predict(self, recording, **_):
            deadline = time.monotonic() + 90
            while list(recording.chunks()) and time.monotonic() < deadline:
                time.sleep(0.01)

    with serving(Endless(), files=1) as client:
        with client.started_upload(len(WAV), WAV):
            eventually(lambda: client.busy()["files"])
            assert client.post().headers["Retry-After"]
        eventually(lambda: not client.busy()["files"])


def test_a_busy_server_leaves_out_estimates_and_no_final_segment(model, monkeypatch):
    monkeypatch.setattr("ser_zoo.server.streams.BUSY_SECONDS", 0)
    in_python = model.stream()
    expected = [of_update(each) for each in in_python.feed(SAMPLES) + in_python.close() if each.final]
    with serving(model) as client, client.stream(), client.stream() as stream:
        stream.send(SAMPLES)
        stream.send("end")
        assert list(map(json.loads, stream)) == expected != []


def test_a_stream_gets_what_python_gets(model):
    in_python = model.stream(17_000)
    expected = list(map(of_update, in_python.feed(SAMPLES) + in_python.close()))
    with serving(model, streams=1) as client:
        with client.stream("?rate=17000") as stream:
            for message in (SAMPLES[:1_001], b"", SAMPLES[1_001:]):
                stream.send(message)
            with client.stream() as another:
                assert closing_of(another).code == 1013
            stream.send("end")
            assert list(map(json.loads, stream)) == expected and expected[-1]["final"]
        for query, message, cause in [
            ("?rate=fast", b"", "whole number"),
            ("?rate=5", b"", "5 Hz"),
            ("", WAV, "audio file"),
            ("", "hello", "binary"),
        ]:
            with client.stream(query) as stream:
                if message:
                    stream.send(message)
                assert cause in closing_of(stream).reason
