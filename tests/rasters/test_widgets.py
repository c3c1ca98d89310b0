import io
import re

import numpy as np
import pytest
from PIL import Image

import detviz
from detviz import InputError, rasters
from detviz.analysis.query import equals
from detviz.charts.kinds import Bars, Heatmap
from detviz.widgets.shell.blocks import Cards, Controls, Later, Lead, Span, Table, walk
from detviz.widgets.shell.protocol import Query, State, encode
from tests.rasters.scenes import box, forest, mixed_forest, tile, truth_of
from tests.widgets.test_export import Exported


def claims(blocks):
    """Each (filter, count) that the blocks promise."""
    for block in walk(blocks):
        if isinstance(block, Later):
            yield from claims(block.compute())
        elif isinstance(block, Lead | Cards):
            marks = (
                block.cards if isinstance(block, Cards) else [p for p in block.parts if isinstance(p, Span)]
            )
            yield from ((mark.opens, mark.count) for mark in marks if mark.opens)
        elif isinstance(block, Bars):
            yield from zip(block.series[0].opens, block.series[0].values, strict=True)
        elif isinstance(block, Table) and block.data is not None and block.fields[-1].opens:
            yield from zip(block.fields[-1].opens, block.data["objects"], strict=True)


def check_claims(result, **options):
    content, checked = result.widget().content, 0
    for section in content.about.sections:
        state = State(section, options=options)
        encode(blocks := content.blocks(state))
        for opens, count in claims(blocks):
            assert len(content.select(state, Query(opens.table, opens.where))) == count
            checked += 1
    return checked


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.slow
def test_every_count_opens_that_many_rows(masks):
    sites = {"mixed": mixed_forest(2, masks=masks), "plain": forest(trees=40, masks=masks)}
    inputs = [{name: each[n] for name, each in sites.items()} for n in range(3)]
    search = rasters.search_nms(*inputs, iou_thresholds="50:95")
    assert check_claims(search, nms_threshold=0.85, score_threshold=0.2, iou="0.80") > 6
    seeds = rasters.over_seeds([rasters.benchmark(*inputs, search.best)] * 2)
    assert check_claims(seeds, seed="1", iou="0.75") > 20

    # An export holds the rows of one seed and IoU, so it must not offer the counts of others.
    content, state = seeds.widget().content, State("Errors")
    offers = [
        any(isinstance(b, Controls) for b in c.blocks(state)) for c in (content, content.for_export(state))
    ]
    assert offers == [True, False]


@pytest.mark.parametrize("source", ["windows", "geotiffs"])
def test_the_benchmarks_cards_open_objects_on_their_own_pictures(tmp_path, source):
    made = rasters.synthetic(trees=90, rasters=2)
    inputs, images = (
        (made.ground_truth, made.tile_predictions, made.tiles),
        made.write_images(tmp_path / "png"),
    )
    if source == "geotiffs":
        site = made.write_geospatial(tmp_path / "site")
        inputs, images = (site / "labels.gpkg", site / "predictions.json", site / "tiles"), None
    result = rasters.benchmark(*inputs, rasters.Choice(), images=images)
    content, state = result.widget().content, State("Summary")
    cards = [card for block in content.blocks(state) if isinstance(block, Cards) for card in block.cards]
    counts = result.rasters[["tp", "fp", "fn"]].sum().tolist() + [result.tiles["objects"].item()] * 3
    assert [len(content.select(state, Query(c.opens.table, c.opens.where))) for c in cards] == counts

    last = len(content.pixels.sizes) - 1
    on_last = content.select(state, Query(cards[-1].opens.table, (equals("image", last),)))
    objects = result.tile_report().objects
    assert 0 < len(on_last) == (objects["image_id"] == objects["image_id"].iloc[-1]).sum()
    region = content.pixels.region(last, None, 400)
    assert region.window == [0, 0, 400, 400]
    tiles = made.tiles if source == "windows" else made.tiles.sort_values(["raster_image_id", "x", "y"])
    x, y, name = tiles.iloc[-1][["x", "y", "raster_file_name"]]
    expected = np.asarray(Image.open(tmp_path / "png" / name), float)[y : y + 400, x : x + 400]
    assert np.abs(np.asarray(Image.open(io.BytesIO(region.jpeg))) - expected).mean() < 6


def test_the_best_cell_is_marked():
    search = rasters.search_nms(*forest(trees=40))
    [chart] = [
        block for block in search.widget().content.blocks(State("Search")) if isinstance(block, Heatmap)
    ]
    assert chart.sets[chart.tones.argmax()].items() <= search.best.merge_options.items()
    assert chart.marked == [chart.tones.argmax()]
    with pytest.raises(InputError, match="was not searched"):
        search.widget(options={"nms_threshold": 0.123})


@pytest.mark.slow
def test_a_model_that_finds_nothing_is_shown_and_exported(tmp_path):
    inputs = truth_of([1, 1, 9, 9]), [], [tile(1, 0)]
    for result in (search := rasters.search_nms(*inputs), rasters.benchmark(*inputs, search)):
        assert check_claims(result) > 2
        assert result.to_html(tmp_path / "page.html").stat().st_size > 0


def test_what_merging_removed_is_not_called_never_proposed(tmp_path):
    trees = [[20, 20, 20, 20], [32, 20, 20, 20], [60, 60, 20, 20]]  # the first two overlap by 0.25
    inputs = truth_of(*trees), [box(1, trees[0], 0.9), box(1, trees[1], 0.8)], [tile(1, 0)]
    widget = rasters.search_nms(*inputs, nms_thresholds=[0.1, 0.5], score_thresholds=[0.5]).widget()
    reasons = {}
    for nms_threshold in (0.1, 0.5):
        state = State("Search", options={"nms_threshold": nms_threshold})
        reasons[nms_threshold] = list(widget.content.table(state, "objects")["reason"].dropna())
    assert reasons == {0.1: ["removed_in_merging", "never_proposed"], 0.5: ["never_proposed"]}
    trees[1][0] = 37  # now the kept box is too far to count as a loose one
    inputs = truth_of(*trees), [box(1, trees[0], 0.9), box(1, trees[1], 0.8)], [tile(1, 0)]
    report = rasters.benchmark(*inputs, rasters.search_nms(*inputs, nms_thresholds=[0.05])).report()
    assert report.objects["reason"].dropna().tolist() == reasons[0.1]
    assert report.miss_reasons["count"][reasons[0.1]].tolist() == [1, 1]
    assert not report.objects.filter(like="removed").columns.size
    assert detviz.load(report.save(tmp_path / "merged.detviz")).miss_reasons.equals(report.miss_reasons)
    assert "removed_in_merging" in Exported(report.to_html(tmp_path / "a.html")).column("objects", "reason")


@pytest.mark.parametrize("sites", [1, 2])
def test_an_export_holds_no_folders_passwords_or_fields(tmp_path, sites):
    truth = truth_of([20, 20, 20, 20], [60, 60, 20, 20])
    truth["images"][0] |= {"file_name": r"C:\Users\SECRET\plot.png", "pilot": "SECRET"}
    for number, label in enumerate(truth["annotations"]):
        label["owner"] = f"SECRET {number}"
    tiles = [tile(1, 0, file_name="https://ann:SECRET@example.invalid/1.png?key=SECRET")]
    found = [box(1, [20, 20, 20, 20], note="SECRET"), box(1, [1, 70, 9, 9])]
    inputs = [{f"/home/SECRET/{n}/forest": each for n in range(sites)} for each in (truth, found, tiles)]
    search = rasters.search_nms(*inputs, nms_thresholds=[0.5], score_thresholds=[0.5])
    seeds = rasters.over_seeds(
        dict.fromkeys(["/SECRET/a.pt", "/SECRET/b.pt"], rasters.benchmark(*inputs, search))
    )
    for result in (search, seeds.widget(options={"seed": "/SECRET/b.pt"})):
        exported = Exported(result.to_html(tmp_path / "page.html"))
        assert re.findall(r".{0,60}SECRET.{0,20}", exported.text + exported.html[:1000]) == []
        assert exported.holds("forest (2)" if sites > 1 else "plot.png")
