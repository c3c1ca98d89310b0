import json
from pathlib import Path

import pandas as pd
import pytest

from detviz import pose, rasters
from detviz.demo.motion.walkers import generate_motion


def site(name, **options):
    """The labels, predictions and tiles of a generated site."""
    made = rasters.synthetic(trees=60, **options)
    paths = [f"{name}-{part}.json" for part in ("labels", "predictions", "tiles")]
    for path, content in zip(paths, (made.ground_truth, made.tile_predictions, made.tiles), strict=True):
        is_table = isinstance(content, pd.DataFrame)
        Path(path).write_text(content.to_json(orient="records") if is_table else json.dumps(content))
    return paths


@pytest.mark.slow
def test_the_search_hands_its_settings_to_the_benchmark(run, run_json):
    validation, test, retrained = (
        site("val", seed=1),
        site("test", seed=2),
        site("again", seed=2, model_seed=5),
    )
    best = rasters.search_nms(*validation, iou_thresholds=[0.5, 0.6], edge_band=0.1).best
    printed = run_json("rasters search --iou 0.5,0.6 --edge-band 0.1 --save best.json", *validation)
    assert rasters.Choice.load("best.json") == best
    assert (printed["best"]["f1"], len(printed["cells"])) == (best.f1, 400)

    scores = [
        rasters.benchmark(test[0], each[1], test[2], best).summary["f1"].item() for each in (test, retrained)
    ]
    assert f"{scores[0]:.3f}" in run("rasters benchmark --best best.json", *test).stdout
    seeds = run_json("rasters benchmark --best best.json --csv seeds.csv", *test, "--next-seed", retrained[1])
    assert seeds["summary"][0]["f1_std"] == pytest.approx(pd.Series(scores).std())
    assert pd.read_csv("seeds.csv")["f1"][0] == pytest.approx(sum(scores) / 2)


def test_several_data_sets_come_in_threes(run, run_json):
    files = [*site("north", seed=1), *site("south", seed=2)]
    printed = run_json("rasters search --name n --name s --nms-thresholds 0.5", *files)
    assert {row["dataset"] for row in printed["rasters"]} == {"n", "s"}
    assert "The best RF1 is" in run("rasters search --iou 50:95", *files).stdout
    assert "three files per data set" in run("rasters search", *files[:4], status=2).stderr
    assert "--save would replace" in run("rasters search --save", files[0], *files, status=2).stderr


def test_pose_keeps_its_progress_out_of_the_json(run, run_json, tmp_path):
    generate_motion(tmp_path / "motion", frames=10)
    config = tmp_path / "motion" / "one.toml"
    config.write_text(
        'default_experiment = "experiment"\n[metrics.gaps]\nmetric_type = "missing_points"\n'
        "visualize = false\n"
        'predictions = { component = "body_joints", npz_key = "2d" }'
    )
    expected = pose.run(config, progress=False)["gaps"].score()
    assert run_json("pose --config", config)["gaps"]["scores"] == expected.to_dict("records")
    printed = run("pose --config", config)
    assert printed.stdout.startswith("gaps\n")
    assert "Results are in" in printed.stderr
