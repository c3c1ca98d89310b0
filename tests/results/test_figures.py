import io

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image, ImageColor

import detviz
from detviz.charts.colors import COLORS
from detviz.widgets.figures import OF_COMPARISONS, OF_REPORTS
from tests.results.samples import GEOMETRIES, sample
from tests.scenes import HEIGHT, WIDTH, draw, scene


@pytest.fixture(scope="module")
def report():
    return detviz.evaluate(*scene(1, images=30), model="all")


@pytest.fixture(scope="module")
def comparison(report):
    truth, predictions = scene(1, images=30)
    return detviz.compare(report, detviz.evaluate(truth, predictions[::2], model="half"))


def bars(figure, series=0):
    (axes,) = figure.axes
    names = [label.get_text().split(" (")[0] for label in axes.get_yticklabels()]
    return dict(zip(names, axes.containers[series].datavalues, strict=True))


def white(_record):
    return Image.new("RGB", (WIDTH, HEIGHT), "white")


def test_every_named_figure_is_found_in_its_widget(report, comparison):
    assert report.figure_names == list(OF_REPORTS)
    assert comparison.figure_names == list(OF_COMPARISONS)


def test_bars_are_the_tables_numbers(report, comparison):
    classes = report.per_class
    assert bars(report.figure("ap")) == classes["ap"].to_dict()
    assert bars(report.figure("recall_precision"), 1) == classes["precision"].to_dict()
    assert bars(report.figure("outcomes"), 1) == classes["fp"].to_dict()
    assert list(bars(report.figure("errors")).values()) == report.errors["ap_gain"].tolist()
    for name, column in (("size", report.per_size["ap"]), ("scores", report.reliability["tp"])):
        np.testing.assert_array_equal(report.figure(name).axes[0].containers[0].datavalues, column)
    figure, intervals = comparison.figure("map"), comparison.intervals()
    assert bars(figure) == intervals["map"].to_dict()
    whiskers = np.array(figure.axes[0].collections[0].get_segments())[..., 0]
    np.testing.assert_array_equal(whiskers, intervals[["low", "high"]])


def test_curves_and_cells_are_the_tables_numbers(report):
    curves = {line.get_label(): line.get_ydata() for line in report.figure("pr").axes[0].lines}
    for name, precision in report.pr_curves.items():
        np.testing.assert_allclose(curves[name], precision, atol=5.1e-4)
    np.testing.assert_array_equal(
        report.figure("confidence").axes[0].lines[1].get_ydata(), report.confidence_curve["recall"]
    )
    (axes,) = report.figure("confusion").axes
    rows, columns = (
        [t.get_text() for t in ticks] for ticks in (axes.get_yticklabels(), axes.get_xticklabels())
    )
    shares = report.confusion.div(report.confusion.sum(axis=1), axis=0)
    assert len(axes.texts) == np.count_nonzero(report.confusion)
    for text in axes.texts:
        column, row = text.get_position()
        assert int(text.get_text()) == pytest.approx(100 * shares.loc[rows[row], columns[column]], abs=0.51)


def test_a_figure_says_what_it_leaves_out(report):
    figure = report.figure("ap", top=2, title=False, width=5)
    assert len(bars(figure)) == 2
    assert figure.get_figwidth() == 5
    assert "The first 2 of 3." in "".join(text.get_text() for text in figure.texts)


@pytest.mark.slow
def test_files_keep_names_as_text_and_leave_matplotlib_alone(tmp_path):
    name, box, before = r"_$\bad{$", [0, 0, 50, 50], dict(mpl.rcParams)
    report = detviz.evaluate(*draw([(1, name, box)], [(1, name, box, 0.9)], classes=[name]))
    paths = report.save_figures(tmp_path / "figures", "pdf")
    assert [path.stem for path in paths] == report.figure_names
    assert all(b"/Type3" not in path.read_bytes() for path in paths)
    assert Image.open(io.BytesIO(report.figure("pr")._repr_png_())).width == 528
    assert dict(mpl.rcParams) == before


def test_bad_requests_name_the_fix(report):
    with pytest.raises(detviz.InputError, match="confusion"):
        report.figure("confussion")
    with pytest.raises(detviz.InputError, match="inches"):
        report.figure("pr", width=800)
    with pytest.raises(detviz.InputError, match="figure_names"):
        detviz.evaluate(*draw([(1, "cat", [0, 0, 9, 9])])).figure("reliability")
    with pytest.raises(detviz.InputError, match="images="):
        report.draw(1)
    with pytest.raises(detviz.InputError, match="no image 999"):
        report.draw(999)


def test_pictures_show_each_outcome_where_it_lies():
    found, missed, false = [40, 40, 100, 100], [300, 40, 100, 100], [40, 300, 100, 100]
    data = draw([(1, "cat", found), (1, "cat", missed)], [(1, "cat", found, 0.9), (1, "dog", false, 0.9)])
    report = detviz.evaluate(*data, images=white, confidence=0.5)
    for zoom, picture in ((1, report.draw("1.jpg")), (0.5, report.draw(1, size=WIDTH // 2))):
        for outcome, (x, y, _, height) in {"tp": found, "fn": missed, "fp": false}.items():
            assert picture.getpixel((x * zoom, (y + height / 2) * zoom)) == ImageColor.getrgb(COLORS[outcome])
    (crop,) = report.crops(report.objects.query("outcome == 'fn'"), size=170)
    assert crop.size == (170, 170)
    assert crop.getpixel((35, 85)) == ImageColor.getrgb(COLORS["fn"])
    assert report.crops(report.objects.head(1), outline=False)[0].getcolors()[0][1] == (255, 255, 255)
    assert [picture.size for picture in report.crops(report.per_image, size=64)] == [(64, 48)]


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_every_geometry_is_drawn(geometry, tmp_path):
    report = detviz.load(sample(geometry).save(tmp_path / "report.detviz"), images=white)
    assert len(report.draw(1, labels=False).getcolors()) > 1
