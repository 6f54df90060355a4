import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from signal import SIGINT, default_int_handler
from signal import signal as set_handler

import pandas as pd

COMMAND = [sys.executable, "-m", "ser_zoo"]
WHISPER_TINY = "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"


def table(path):
    return pd.read_csv(path, dtype={"speaker": str, "label": str, "predicted": str}, keep_default_na=False)


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


def chances(prediction):
    return list(prediction.probabilities.values())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def new_process(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )


def stop_when(ready, signal, *arguments):
    """Run a command, send it a signal as soon as `ready()`, and return its exit status and its stderr."""
    # A test run in the background ignores Ctrl-C, and its children would inherit that.
    before = set_handler(SIGINT, default_int_handler)
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True)
    set_handler(SIGINT, before)
    try:
        deadline = time.monotonic() + 300
        while not ready():
            assert process.poll() is None, process.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.005)
        process.send_signal(signal)
        errors = process.communicate(timeout=120)[1]
        return process.returncode, errors
    finally:
        process.kill()


@contextmanager
def serving(folder):
    """A loopback file server. It breaks off halfway through the files named in `server.broken`."""

    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, destination):
            content = source.read()
            destination.write(content[: len(content) // 2] if self.path[1:] in server.broken else content)

        def log_request(self, *_):
            server.requests.append(self.path[1:])

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    server.url, server.requests, server.broken = f"http://127.0.0.1:{server.server_port}", [], set()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
