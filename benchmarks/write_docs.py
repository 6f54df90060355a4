"""Write docs/results.md and docs/speed.md from the templates here and the files in results/.

python benchmarks/write_docs.py
"""

import accuracy_tables
import speed_tables
from common import PROJECT, RESULTS, load

from ser_zoo.files import write_text

PAGES = {"results": accuracy_tables, "speed": speed_tables}


def machines(of_speed: bool) -> str:
    names = [path.stem for path in RESULTS.glob("*.csv") if not path.stem.startswith("paired-")]
    found = {load(name)[0]["hardware"] for name in names if name.startswith("speed-") == of_speed}
    return "; ".join(sorted(found))


def page(name: str) -> str:
    template = (PROJECT / f"benchmarks/{name}.template.md").read_text("utf-8")
    return template.format(hardware=machines(of_speed=name == "speed"), **PAGES[name].tables())


if __name__ == "__main__":
    for name in PAGES:
        write_text(PROJECT / f"docs/{name}.md", page(name))
