"""How steadily each ground-truth track is found, frame by frame."""

import numpy as np
import pandas as pd

from detviz._support.caching import cached
from detviz._support.columns import as_objects
from detviz.analysis.ratios import ratio
from detviz.errors import NoSuchTableError
from detviz.matching.operating_point import View
from detviz.matching.sequences import Frames, Tracks, frames_of, tracks_of

__all__ = ["track_runs", "track_table"]


def track_table(view: View) -> pd.DataFrame:
    """A row per track in the scope. Frames on which it is ignored or not labelled count in no number."""
    frames, tracks = _video(view)
    objects = view.matching.objects
    rows = view.objects(np.flatnonzero(tracks.of_object >= 0))
    rows = rows[np.argsort(frames.number[objects.image[rows]], kind="stable")]
    labelled = pd.DataFrame({"frame": frames.number[objects.image[rows]], "label": objects.label[rows]})
    by_track = labelled.groupby(pd.Index(tracks.of_object[rows], name="track"))
    first = by_track.first()
    runs = track_runs(view)
    gaps = runs["frames"].where(~runs["found"], 0)

    def per_track(values: pd.Series, how: str) -> pd.Series:
        return values.groupby(runs["track"]).agg(how).reindex(first.index, fill_value=0)

    counted = per_track(runs["frames"], "sum")
    found = counted - per_track(gaps, "sum")
    return pd.DataFrame(
        {
            "sequence": as_objects(frames.names)[tracks.sequence[first.index]],
            "track_id": tracks.id[first.index],
            "class": view.data.class_names[first["label"]],
            "first_frame": first["frame"],
            "last_frame": by_track["frame"].last(),
            "frames": counted,
            "found": found,
            "share_found": ratio(found.to_numpy(), counted.to_numpy()),
            "frames_until_found": per_track(gaps, "first").where(found > 0).astype(float),
            "longest_gap": per_track(gaps, "max"),
        },
        index=first.index,
    )


@cached
def track_runs(view: View) -> pd.DataFrame:
    """Each stretch of a track that is found, or missed, throughout: `first` and `last` are frames."""
    frames, tracks = _video(view)
    rows = view.regular[tracks.of_object[view.regular] >= 0]
    each = pd.DataFrame(
        {
            "track": tracks.of_object[rows],
            "frame": frames.number[view.matching.objects.image[rows]],
            "found": view.point.found[rows],
        }
    ).sort_values(["track", "frame"], kind="stable")
    run = ((each["track"].diff() != 0) | (each["found"].astype(int).diff() != 0)).cumsum()
    return each.groupby(run.to_numpy()).agg(
        track=("track", "first"),
        found=("found", "first"),
        first=("frame", "first"),
        last=("frame", "last"),
        frames=("frame", "size"),
    )


def _video(view: View) -> tuple[Frames, Tracks]:
    if (tracks := tracks_of(view.data)) is None or (frames := frames_of(view.data)) is None:
        raise NoSuchTableError(
            "The ground truth has no tracks. Give its objects a track_id, and its images a sequence."
        )
    return frames, tracks
