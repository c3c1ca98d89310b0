import runpy
from pathlib import Path


def test_the_front_ends_types_are_those_of_the_structs():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "js" / "protocol.py"))
    current = generator["TARGET"].read_text(encoding="utf-8")
    assert current == generator["typescript"](), "Run `python js/protocol.py`."
