"""`audit` and its result."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz._support.display import Displayable
from detviz._support.files import PathLike
from detviz._support.plain_text import printable
from detviz.analysis.rows import CORNERS
from detviz.appearance.embedders import Embedder, embedder_for
from detviz.appearance.embedding import checked_count
from detviz.auditing.copies import find_copies
from detviz.auditing.drift import drift
from detviz.auditing.issues import image_issues, label_table
from detviz.auditing.scanning import scan
from detviz.auditing.splits import AllSplits, Split, read_splits
from detviz.auditing.wrong_classes import with_wrong_classes
from detviz.data.images.records import image_names
from detviz.data.images.stores import ImagesLike
from detviz.data.tables import EvaluationData
from detviz.errors import InputError, Message, a_few, remedy, unknown_name
from detviz.evaluation import evaluate
from detviz.results.report import Report
from detviz.results.tables import table
from detviz.review import Review

__all__ = ["IMAGE_COLUMNS", "LABEL_COLUMNS", "PAIR_COLUMNS", "Audit", "audit"]

LABEL_COLUMNS = ("issue", "split", "file_name", "image_id", "annotation_id", "class", *CORNERS, "why")
IMAGE_COLUMNS = ("issue", "split", "file_name", "image_id", "why")
PAIR_COLUMNS = ("split", "file_name", "other_split", "other_file_name", "exact", "similarity")


def audit(
    source: Any,
    images: ImagesLike | Mapping[str, ImagesLike] | None = None,
    embedder: Any = None,
    *,
    sample: int | None = None,
) -> "Audit":
    """Check every split of a data set, without predictions. In a notebook, the result shows its findings.

    Nothing is changed.

    Args:
        source: A `data.yaml`, a folder of splits, any ground truth that `evaluate` takes, or a dict of
            those by split: {"train": "train.json", "val": "val.json"}.
        images: As for `evaluate`, or a dict of those by split.
        embedder: As for `Report.with_appearance`. It finds labels whose crops look like another class.
        sample: The most labels to embed. By default 2,000 for a model on a CPU, and otherwise 20,000.
    """
    chosen = None if embedder is None or embedder is False else embedder_for(embedder)
    sample = None if sample is None else checked_count("sample", sample)
    return Audit(*read_splits(source, images), chosen, sample)


class Audit(Displayable):
    """What `audit` found. In a notebook it shows as an `AuditWidget`."""

    _widget_class = "audit.AuditWidget"

    def __init__(
        self,
        parts: Mapping[str, Split],
        notices: Sequence[str] = (),
        embedder: Embedder | None = None,
        sample: int | None = None,
    ) -> None:
        # These, and the tables named `all_...`, are for detviz's own use.
        self.parts, self.data = parts, AllSplits.of(parts)
        labels = [part.labels for part in parts.values()]
        scanned = scan(labels)
        self.size = np.where(np.isnan(self.data.size), scanned.size, self.data.size)
        self.is_read = pd.notna(scanned.digest)
        self.all_labels = label_table(self.data, self.size)
        self.all_image_issues = image_issues(self.data, scanned)
        self._copies = find_copies(scanned, self.data.split)
        self._skipped = list(notices)
        if embedder is not None:
            self.all_labels, said = with_wrong_classes(self.all_labels, self.data, labels, embedder, sample)
            self._skipped += said

    def __repr__(self) -> str:
        total = self.splits.sum()
        return printable(
            f"<Audit of {self.name}: {total['images']:,} images, {total['leaked']:,} leaked, "
            f"{total['duplicates']:,} duplicates, {total['label_issues']:,} label issues, "
            f"{total['image_issues']:,} image issues>"
        )

    @property
    def name(self) -> str:
        names = dict.fromkeys(part.labels.name or "the data" for part in self.parts.values())
        paths = {part.labels.path and part.labels.path.parent for part in self.parts.values()}
        shared = paths.pop() if len(names) > 1 and len(paths) == 1 else None
        return shared.name if shared else ", ".join(names)

    @property
    def notices(self) -> list[str]:
        """What was skipped or assumed."""
        said = list(self._skipped)
        if unseen := [name for name, part in self.parts.items() if part.labels.image_source is None]:
            problem = (
                f"The images of {a_few(unseen)} were not found, so not checked for damage, copies or leaks. "
            )
            said.append(Message(problem, remedy("Pass their folder as {images}.")))
        for name, part in self.parts.items():
            said += [Message(f"{name}: ", notice) for notice in part.labels.notices]
        return said

    @table
    def splits(self) -> pd.DataFrame:
        """By split: `images`, `labels`, images without labels (`empty`), and the count of each finding."""
        labelled = self.all_labels["image"].to_numpy()
        counted = {
            "images": np.arange(len(self.size)),
            "labels": labelled,
            "empty": np.setdiff1d(np.arange(len(self.size)), labelled),
            "leaked": self.all_leaks["image"].unique(),
            "duplicates": self.all_duplicates["image"],
            "label_issues": labelled[self.all_labels["issue"].notna()],
            "image_issues": self.all_image_issues["image"],
        }
        split, names = self.data.split, pd.Index(self.data.names, name="split")
        return pd.DataFrame(
            {key: np.bincount(split[rows], minlength=len(names)) for key, rows in counted.items()}, names
        )

    @table
    def classes(self) -> pd.DataFrame:
        """The number of labels by class, with a column for each split; the commonest class first."""
        counts = self.all_labels.groupby(["class", "split"], observed=False).size().to_numpy()
        names = pd.Index(self.data.class_names, name="class")
        frame = pd.DataFrame(counts.reshape(len(names), len(self.parts)), names, self.data.names)
        return frame.iloc[np.argsort(-frame.sum(axis=1).to_numpy(), kind="stable")]

    @table
    def drift(self) -> pd.DataFrame:
        """Where a split differs from the first by more than chance: its `value` beside the `reference`."""
        return drift(self.data, self.all_labels)

    @table
    def labels(self) -> pd.DataFrame:
        """Every label, with its `size` and its centre `x`, `y` as fractions of its image."""
        return self.all_labels[[*LABEL_COLUMNS[1:-1], "size", "x", "y"]]

    @table
    def label_issues(self) -> pd.DataFrame:
        """The labels that are impossible, doubled or in conflict with another, each with `why`.

        An embedder adds those that look like a `suggested_class`, and sorts all by `priority`.
        """
        issues = self.all_labels[self.all_labels["issue"].notna()]
        if "priority" not in issues:
            return issues[list(LABEL_COLUMNS)]
        issues = issues.sort_values("priority", ascending=False, kind="stable")
        return issues[[*LABEL_COLUMNS, "suggested_class", "priority"]]

    @table
    def image_issues(self) -> pd.DataFrame:
        """The images that are unreadable, not of their declared size, or labelled unlike an exact copy."""
        return self.all_image_issues[list(IMAGE_COLUMNS)]

    @table
    def duplicates(self) -> pd.DataFrame:
        """Each image that repeats a photograph of its own split, beside the closest earlier copy."""
        return self.all_duplicates[list(PAIR_COLUMNS)]

    @table
    def leaks(self) -> pd.DataFrame:
        """The pairs of images in two splits that are one photograph. "Other" is the earlier split."""
        return self.all_leaks[list(PAIR_COLUMNS)]

    @cached_property
    def all_leaks(self) -> pd.DataFrame:
        return self._pairs(within_split=False).reset_index(drop=True).rename_axis("leak")

    @cached_property
    def all_duplicates(self) -> pd.DataFrame:
        closest = self._pairs(within_split=True).drop_duplicates("image")
        return closest.reset_index(drop=True).rename_axis("duplicate")

    def review(self, split: str | None = None, journal: PathLike | None = None) -> Review:
        """A review of one split's labels, by default the first with issues. It shows open at those."""
        split = str(self.splits["label_issues"].gt(0).idxmax()) if split is None else split
        if split not in self.parts:
            raise unknown_name("split", split, self.parts)
        report, issues = self.report_of(split), self.label_issues
        keys, objects = ["image_id", "annotation_id"], report.objects
        wanted = set(issues.loc[issues["split"] == split, keys].itertuples(index=False, name=None))
        review = Review(report, journal)
        review.opens_at = objects[[key in wanted for key in objects[keys].itertuples(index=False, name=None)]]
        return review

    def report_of(self, split: str) -> Report:
        """One split's labels as a report without predictions, for detviz's own use."""
        part = self.parts[split]
        images, title = part.labels.image_source, f"Labels of {split}"
        return evaluate(part.source, [], split=part.name, images=images, geometry="box", model=title)

    def leaked_among(self, data: EvaluationData) -> NDArray[np.bool_]:
        """A flag for each image of a report: whether it is a copy of one in an earlier split."""
        names = pd.Index(image_names(data.named_images)).astype(str)
        fitting = [
            name
            for at, name in enumerate(self.parts)
            if names.isin(self.data.file_names[self.data.split == at]).all()
        ]
        if len(fitting) > 1 and (source := data.image_source):  # splits may reuse file names
            sources = {name: self.parts[name].labels.image_source for name in fitting}
            fitting = [name for name, own in sources.items() if own and own.address == source.address]
        if len(fitting) != 1:
            raise InputError(
                f"The images of {data.name} are not those of one split of this audit "
                f"({a_few(self.parts)}). Audit the data set that was evaluated, with the same images."
            )
        if not self.is_read[self.data.split == self.data.names.index(fitting[0])].any():
            raise InputError(f"The audit read no image of {fitting[0]}, so it cannot tell which are leaked.")
        return names.isin(self.all_leaks.loc[self.all_leaks["split"] == fitting[0], "file_name"])

    def _pairs(self, *, within_split: bool) -> pd.DataFrame:
        image, earlier, similarity, exact = self._copies
        columns = self.data.columns(image) | self.data.columns(earlier, "other_")
        pairs = pd.DataFrame(columns | {"exact": exact, "similarity": similarity})
        pairs = pairs[(self.data.split[image] == self.data.split[earlier]) == within_split]
        return pairs.sort_values(["image", "exact", "similarity"], ascending=[True, False, False])
