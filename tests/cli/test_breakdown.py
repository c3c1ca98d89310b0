import json
from pathlib import Path

import detviz
from tests.analysis.streets import street


def test_a_breakdown_within_nested_scopes(run, run_json):
    for name, content in zip(("street.json", "found.json"), street(), strict=True):
        Path(name).write_text(json.dumps(content))
    line = "evaluate street.json found.json --scope weather=fog --scope camera=1 --breakdown class,occlusion"
    whole = detviz.evaluate(*street(), split_by=["weather", "camera"])
    expected = whole.scope("weather", "fog").scope("camera", 1).breakdown("class", "occlusion")
    assert run_json(line)["breakdown"] == expected.reset_index().to_dict("records")
    assert "occlusion  support" in run(line, "--html", "a.html", "--html-attributes", "depth").stdout
