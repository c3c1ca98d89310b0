from pathlib import Path

from tests.results.regression_study import models


def test_check_and_compare_against_a_baseline_write_markdown(run):
    old, new = models(0, (0, 0.7), images=80)
    new.model = "new|<b>"
    old.save("old.detviz")
    new.save("new.detviz")
    run("check new.detviz --baseline old.detviz --markdown check.md", status=1)
    text = Path("check.md").read_text()
    assert r"### FAIL: new\|\<b\> fails" in text
    assert "| map | weather: fog |" in text
    run("check old.detviz --baseline new.detviz --markdown check.md --record history")
    run("check new.detviz --history history", status=1)
    run("compare old.detviz new.detviz --metric recall --markdown check.md", "--baseline", "model 0")
    assert "| model | recall | difference |" in Path("check.md").read_text()
    run("check old.detviz --markdown old.detviz", status=2)
