import inspect
import json
import re
import shlex
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import pytest

import detviz
from detviz.cli import terminal, values
from detviz.cli.wording import in_flags
from detviz.errors import Option

GOOD = "truth.json good.json"


def defined(summary):
    return {name: value for name, value in summary.items() if value is not None and value == value}


def edit(name, change):
    content = json.loads(Path(name).read_text())
    Path(name).write_text(json.dumps(change(content)))


def test_every_option_of_evaluate_is_a_flag(run):
    options = list(inspect.signature(detviz.evaluate).parameters)[2:]
    flags = re.findall(r"--[\w-]+", run("evaluate --help").stdout)
    assert {f"--{option.replace('_', '-')}" for option in options} <= set(flags)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--iou 0.75 --confidence 0.3", {"iou_threshold": 0.75, "confidence": 0.3}),
        ("--confidence '{class 1: 0.9}'", {"confidence": {"class 1": 0.9}}),
        ("--classes 'class 0, 2' --max-detections 2", {"classes": ["class 0", 2], "max_detections": 2}),
        ("--class-agnostic --max-detections none", {"class_agnostic": True, "max_detections": None}),
        ("--class-map '{1: class 0, 2: null}'", {"class_map": {1: "class 0", 2: None}}),
        ("--input-size 650x480,stretch", {"input_size": (650, 480, "stretch")}),
        (
            "--only-predicted-images --error-order tide",
            {"only_predicted_images": True, "error_order": "tide"},
        ),
    ],
)
def test_flags_give_what_the_library_gives(run_json, flags, options):
    printed, report = (
        run_json(f"evaluate {GOOD}", *shlex.split(flags)),
        detviz.evaluate(*GOOD.split(), **options),
    )
    assert defined(printed["summary"]) == defined(report.summary)
    assert [row["count"] for row in printed["errors"]] == report.errors["count"].tolist()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("model.names", "\ufeffnone\r\nclass 0\r\nclass 2\r\nclass 1\r\n\r\n"),
        ("data.yaml", "nc: 4\nnames: [none, class 0, class 2, class 1]"),
        ("map.json", '{"2": "class 2", "3": 2}'),
    ],
)
def test_a_class_map_may_be_a_file(run_json, name, text):
    Path(name).write_bytes(text.encode())
    expected = run_json(f"evaluate {GOOD}")["summary"]
    edit("good.json", lambda rows: [row | {"category_id": [0, 1, 3, 2][row["category_id"]]} for row in rows])
    assert run_json(f"evaluate {GOOD} --class-map {name}")["summary"] == expected


def test_a_suggested_class_map_survives_the_shell():
    class_map = {"men's $HOME": "no", 3: None, "sofa": 7}
    _, typed = shlex.split(in_flags(Option("class_map", class_map)))
    assert values.class_map(typed) == {"men's $HOME": "no", "3": None, "sofa": 7}


def test_the_table_shows_scopes_and_classes(run):
    report = detviz.evaluate(*GOOD.split(), split_by="weather")
    printed = run(f"evaluate {GOOD} --split-by weather").stdout
    assert re.search(rf"^all +{report.summary['map']:.3f}", printed, re.M)
    assert re.search(rf"^weather=rain +{report.scope('weather', 'rain').summary['map']:.3f}", printed, re.M)
    assert re.search(rf"^class 2 +{report.per_class['ap']['class 2']:.3f}", printed, re.M)


def test_a_saved_report_is_an_input(run, run_json):
    first = run_json(f"evaluate {GOOD} --split-by weather --confidence 0.4 --save out/r.detviz --html r.html")
    assert run_json("evaluate out/r.detviz") == first
    assert "<title>good</title>" in Path("r.html").read_text()
    moved = run_json("evaluate out/r.detviz --iou 0.7 --scope weather=rain")
    assert (
        moved["summary"]
        == run_json(f"evaluate {GOOD} --iou 0.7 --confidence 0.4 --scope weather=rain")["summary"]
    )
    assert moved["images"] == 13
    assert (
        "--classes cannot change a saved report" in run("evaluate out/r.detviz --classes 1", status=2).stderr
    )


@pytest.mark.parametrize(
    ("floors", "status", "code"), [((0, 0), "pass", 0), ((1, 0), "warn", 0), ((1, 1), "fail", 1)]
)
def test_check_exits_by_its_status(run, run_json, floors, status, code):
    Path("gates.yaml").write_text(
        "gated_metrics: [f1]\nthresholds: {{f1: {{pass_floor: {}, warn_floor: {}}}}}".format(*floors)
    )
    printed = run_json(f"check {GOOD} --gates gates.yaml --save r.detviz", status=code)
    assert (printed["status"], printed["gates"][0]["class"]) == (status, None)
    assert run("check r.detviz --gates gates.yaml", status=code).stdout.startswith(status.upper())


def test_compare_takes_files_and_saved_reports_in_any_order(run, run_json):
    printed = run_json("compare truth.json poor.json good.json --resamples 50 --save kept --html c.html")
    expected = detviz.compare([detviz.evaluate("truth.json", f"{name}.json") for name in ("good", "poor")])
    assert (printed["winner"], printed["verdict"]["status"]) == ("good", "clear")
    assert [row["low"] for row in printed["ranking"]] == expected.intervals(50)["low"].tolist()
    for inputs in ("kept/good.detviz kept/poor.detviz", "kept/poor.detviz truth.json good.json"):
        assert run_json(f"compare {inputs} --resamples 50")["ranking"] == printed["ranking"]
    assert (
        "The lead is real: b leads a"
        in run("compare kept/poor.detviz kept/good.detviz --model a --model b").stdout
    )


def test_models_with_one_file_name_go_by_their_paths(run_json):
    Path("other").mkdir()
    Path("poor.json").rename("other/good.json")
    ranking = run_json(f"compare {GOOD} other/good.json --save kept")["ranking"]
    assert [Path(row["model"]) for row in ranking] == [Path("good.json"), Path("other/good.json")]
    assert len(list(Path("kept").glob("*.detviz"))) == 2


def test_history_lists_and_compares_what_was_recorded(run, run_json):
    for version, name in enumerate(("poor", "good"), 1):
        run(f"evaluate truth.json {name}.json --model net --record runs --version v{version}")
    entries = run_json("history runs --html runs.html")["entries"]
    assert [entry["version"] for entry in entries] == ["v1", "v2"]
    assert re.search(
        rf"{entries[1]['entry']} +net +v2 .* {entries[1]['map']:.3f}", run("history runs --model net").stdout
    )
    assert run_json("compare --history runs")["winner"] == "net v2"
    assert run_json("compare --history runs v2 net@v1")["winner"] == "net v2"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate truth.json absent.json", "absent.json"),
        ("evaluate truth.json", "truth.json is not a saved report"),
        (f"evaluate {GOOD} poor.json", "detviz compare"),
        (f"evaluate {GOOD} --iou 50", "--iou-threshold must be a number from 0.1 to 1"),
        (f"evaluate {GOOD} --confidence high", "--confidence must be auto"),
        (f"evaluate {GOOD} --max-detections 0", "--max-detections must be"),
        (f"evaluate {GOOD} --box-format xyxz", "Unknown --box-format 'xyxz'. Did you mean"),
        (f"evaluate {GOOD} --class-map {{a", "--class-map cannot read"),
        (f"evaluate {GOOD} --images absent", "--images absent is not a folder"),
        (f"evaluate {GOOD} --scope weather=snow", "Choose from: 'rain', 'sun'"),
        (f"evaluate {GOOD} --save poor.json", "is not a saved report"),
        (f"evaluate {GOOD} --html poor.json", "ends in .html"),
        (f"evaluate {GOOD} --save poor.json/r.detviz", "cannot be written"),
        (f"evaluate {GOOD} --version 3", "--record"),
        (f"check {GOOD} --gates absent.yaml", "absent.yaml cannot be read"),
        (f"compare {GOOD}", "compare needs two or more reports; got 1. Give the ground truth first"),
        (f"evaluate {GOOD} .", "Images go after --images"),
        (f"evaluate {GOOD} --save r.html", "write a page with --html"),
        (f"compare {GOOD} poor.json --model a", "once for each"),
        ("history absent", "does not exist"),
        ("pose --config absent.toml", "absent.toml"),
    ],
)
def test_bad_input_exits_with_2_and_a_message_in_flags(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, "--json", status=2)
    assert (result.stdout, message in result.stderr) == ("", True), result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_fix_that_an_error_suggests_can_be_pasted(run, run_json):
    def as_corners(row):
        x, y, width, height = row["bbox"]
        return row | {"bbox": [x, y, x + width, y + height]}

    expected = run_json(f"evaluate {GOOD}")["summary"]
    edit("good.json", lambda rows: list(map(as_corners, rows)))
    (fix,) = re.findall(r"with (--.*)\. Pass that", run(f"evaluate {GOOD}", status=2).stderr)
    assert run_json(f"evaluate {GOOD}", *shlex.split(fix))["summary"] == expected


def test_a_fault_in_detviz_is_not_taken_for_a_failed_gate(run, monkeypatch):
    monkeypatch.setattr(detviz.Report, "check", lambda *_: 1 / 0)
    assert "DETVIZ_TRACEBACK" in run(f"check {GOOD}", status=2).stderr


def test_names_stay_text(run, run_json):
    name = "[red]\x1b]0;x\x07\nPASS\u202e"
    edit(
        "truth.json",
        lambda truth: truth | {"categories": [{"id": 1, "name": name}, *truth["categories"][1:]]},
    )
    Path("gates.yaml").write_text("per_class_gated: true")
    for line, status in {f"evaluate {GOOD}": 0, f"check {GOOD} --gates gates.yaml": 1}.items():
        printed = run(line, "--model", name, status=status).output
        assert printed.count(r"[red]\x1b]0;x\x07\nPASS\u202e") >= 2
        assert not set(printed) & set("\x1b\x07\u202e")
    assert run_json(f"evaluate {GOOD}")["per_class"][0]["class"] == name


def test_only_long_work_is_announced(monkeypatch, capsys):
    with terminal.working("Quick"):
        pass
    monkeypatch.setattr(terminal, "PATIENCE", 0)
    with terminal.working("Slow"):
        time.sleep(0.3)
    assert capsys.readouterr() == ("", "Slow (0 s so far)\n")


@pytest.mark.parametrize("command", ["evaluate", "rasters search"])
def test_help_needs_no_heavy_library(command):
    line = [sys.executable, "-X", "importtime", "-m", "detviz", *command.split(), "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    assert f"Usage: detviz {command}" in result.stdout
    assert not re.search(r"\| +(numpy|pandas|numba|duckdb|yaml)$", result.stderr, re.M)


def test_the_version_and_ultralytics_word_for_confidence(run, run_json):
    assert run("--version").stdout == f"detviz {metadata.version('detviz')}\n"
    assert run_json("evaluate truth.json good.json --conf 0.25")["confidence"] == 0.25
