"""`ser-zoo app`."""

import os
from pathlib import Path

from ser_zoo.app import MAX_UPLOAD_MEGABYTES, RUNS_VARIABLE
from ser_zoo.cli.arguments import Parser
from ser_zoo.errors import require
from ser_zoo.extras import optional

# As options these win over any Streamlit config file or variable.
SETTINGS = {
    "server.address": "127.0.0.1",
    "server.headless": "true",
    "server.enableCORS": "true",
    "server.enableXsrfProtection": "true",
    "server.fileWatcherType": "none",
    "server.maxUploadSize": MAX_UPLOAD_MEGABYTES,
    "browser.gatherUsageStats": "false",
    "client.toolbarMode": "minimal",
}


def app_command(arguments: list[str], summary: str) -> None:
    parser = Parser("app", summary)
    parser.add_argument("--runs", type=Path, metavar="DIR", help="The folder of your runs. By default, runs.")
    parser.add_argument("--port", type=int, default=8501, help="By default, 8501.")
    options = parser.parse_args(arguments)
    require(0 < options.port < 2**16, "--port must be from 1 to 65535")
    require(not options.runs or options.runs.is_dir(), f"--runs {options.runs} is not a folder")

    streamlit = optional("streamlit.web.cli")
    os.environ[RUNS_VARIABLE] = str((options.runs or Path("runs")).resolve())
    settings = [f"--{name}={value}" for name, value in (SETTINGS | {"server.port": options.port}).items()]
    page = Path(__file__).parent.parent / "app" / "main.py"
    streamlit.main(["run", str(page), *settings], prog_name="ser-zoo app")
