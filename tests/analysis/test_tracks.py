import numpy as np
import pandas as pd
import pytest

import detviz
from detviz.matching.sampling_units import sampling_units
from tests.analysis.streets import street, video

SEQUENCES = {"north": ["..xx...x.xxx", "  x. c.x", "...."], "south": ["xxx", " cc"]}
NUMBERS = ["first_frame", "last_frame", "frames", "found", "share_found", "frames_until_found", "longest_gap"]


def test_tracks(tmp_path):
    report = detviz.evaluate(*video(SEQUENCES), split_by="video_name")
    tracks = report.tracks.set_index(["sequence", "track_id"]).sort_index()
    expected = [
        [0, 11, 12, 6, 0.5, 2, 3],
        [2, 7, 4, 2, 0.5, 0, 2],
        [0, 3, 4, 0, 0, np.nan, 4],
        [0, 2, 3, 3, 1, 0, 0],
        [1, 2, 0, 0, np.nan, np.nan, 0],
    ]
    np.testing.assert_array_equal(tracks[NUMBERS], expected)
    found = report.objects.query("outcome == 'tp'")["track"].value_counts()
    assert found.to_dict() == report.tracks.query("found > 0")["found"].to_dict()
    south = report.tracks.query("sequence == 'south'")
    pd.testing.assert_frame_equal(report.scope("video_name", "south").tracks, south)
    pd.testing.assert_frame_equal(detviz.load(report.save(tmp_path / "a.detviz")).tracks, report.tracks)


def test_track_ids_alone_make_frames_of_the_images():
    document, results = video({"yard": ["x.........xx"]})
    for image in document["images"]:
        del image["video_name"], image["frame_id"]
    report = detviz.evaluate(document, results)
    assert report.tracks[["sequence", "last_frame", "longest_gap"]].to_numpy().tolist() == [["yard", 11, 9]]
    assert sampling_units(report.data).count == 6


def test_blocks_follow_the_frames_numbers_and_not_the_file_names():
    document, results = video({"yard": ["x" * 40]})
    for image in document["images"]:
        image["file_name"] = f"{image['frame_id'] * 17 % 40}.jpg"
    data = detviz.evaluate(document, results).data
    assert (sampling_units(data).of_image == data.images.fields["frame_id"] // 2).all()


def test_stills_have_no_tracks():
    report = detviz.evaluate(*street())
    assert "track" not in report.objects
    with pytest.raises(detviz.InputError, match="has no tracks"):
        _ = report.tracks
