"""A folder of evaluations, which only grows."""

import uuid
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated, Any

import msgspec
import pandas as pd

from detviz._support.display import Displayable
from detviz._support.files import PathLike
from detviz._support.plain_text import printable
from detviz.analysis.comparison.fates import fates
from detviz.analysis.metrics.registry import HEADLINES, OUTCOMES
from detviz.data.images.stores import ImagesLike
from detviz.errors import InputError, unknown_name
from detviz.matching.fingerprints import truth_classes, truth_fingerprint
from detviz.matching.notices import describe_cap
from detviz.matching.scopes import scope_name
from detviz.results.comparison import Comparison, compare
from detviz.results.metadata import Metadata, checked_metadata, metadata_table
from detviz.results.progress import found_by_version, series_of
from detviz.results.report import Report, load
from detviz.results.storage.archive import ENTRY, SUFFIX, open_archive, write_archive
from detviz.results.storage.found import found_members
from detviz.results.storage.migrations import upgraded
from detviz.results.storage.reports import report_members

__all__ = ["History"]


class _Entry(msgspec.Struct):
    """What a saved report holds in addition when it is an entry. These names belong to the stored format."""

    entry: str
    model: str
    version: str
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    scores: dict[str, float | None]  # the report's summary
    iou_threshold: float
    dataset: str
    scope: str
    images: int
    classes: list[str]
    geometry: str
    keypoint_sigmas: tuple[float, ...]  # empty unless they are the user's own
    cap: str
    fingerprint: str
    left_out: int = 0  # images
    protocol: str = ""  # format 1 does not state it
    metadata: Metadata = {}

    def __post_init__(self) -> None:
        """What cannot be a row of the table is refused here, where it spoils only its own entry."""
        for name, value in msgspec.structs.asdict(self).items():
            if isinstance(value, str):
                setattr(self, name, printable(value))
        self.metadata = checked_metadata(self.metadata)
        if not all(count is not None and 0 <= count < 2**53 for count in map(self.scores.get, OUTCOMES)):
            raise ValueError("its counts are missing")


_SETTINGS = (
    "iou_threshold",
    "dataset",
    "scope",
    "images",
    "classes",
    "geometry",
    "keypoint_sigmas",
    "protocol",
    "cap",
    "fingerprint",
)


class History(Displayable):
    """Evaluations of models and their versions, kept in a folder. In a notebook it plots their progress.

    Each entry is one saved report under a name of its own, written whole or not at all. There is no index and
    no lock, so any number of processes can record at once, and folders merge by copying their files.
    """

    _widget_class = "history.HistoryWidget"

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{folder} is a file, and a history is a folder. Choose another name.")

    def __repr__(self) -> str:
        return printable(f"<History: {len(self.table):,} recorded in {self.folder}>")

    def record(self, report: Report, *, version: Any = None) -> str:
        """Add an entry and return its id. A model and version that are there already get another entry."""
        if not isinstance(report, Report):
            raise InputError(f"record() takes a report; got a {type(report).__name__}.")
        entry = _describe(report, "" if version is None else str(version))
        members = {
            ENTRY: msgspec.to_builtins(entry),
            **found_members(report.view),
            **report_members(report.view, report.model, self.folder),
        }
        write_archive(self.folder / f"{entry.time:%Y%m%d-%H%M%S}-{entry.entry}{SUFFIX}", members)
        return entry.entry

    @property
    def table(self) -> pd.DataFrame:
        """By entry id, the oldest first: model, version, time, the summary, the settings and the file."""
        rows: list[dict[str, Any]] = [
            msgspec.structs.asdict(entry) | entry.scores | {"file": str(path)}
            for entry, path in self._read()[0]
        ]
        named = (printable(name) for row in rows for name in row["scores"])
        scores = dict.fromkeys([*HEADLINES, "confidence", *named], float)
        table = pd.DataFrame(rows, columns=["entry", "model", "version", "time", *scores, *_SETTINGS, "file"])
        counts = dict.fromkeys(scores.keys() & OUTCOMES, int)
        return table.astype(scores | counts | {"time": "datetime64[us, UTC]"}).set_index("entry")

    @property
    def metadata(self) -> pd.DataFrame:
        """By entry id, as `table`: a column for each name that any entry's metadata has."""
        return metadata_table({entry.entry: entry.metadata for entry, _ in self._read()[0]}).rename_axis(
            "entry"
        )

    def objects(self, model: str | None = None) -> pd.DataFrame:
        """Objects by version: True where the version found it. By default of the model recorded last.

        The versions are those on the test of the model's latest entry, each at its own confidence. The index
        is that of `history.load(model).objects`.
        """
        return found_by_version(self._series(model))

    def fates(self, model: str | None = None) -> pd.DataFrame:
        """The latest entry's `objects` that count, with `fate`, `times_found`, `times_lost` and `last_found`.

        A fate is "never_learned", "forgotten", "unstable" or "learned".
        """
        series = self._series(model)
        found = found_by_version(series)
        table = fates(found.to_numpy(), found.columns.tolist()).set_axis(found.index)
        return load(series["file"].iloc[-1]).objects.loc[found.index].join(table)

    @property
    def notices(self) -> list[str]:
        """Why files in the folder are left out of the table, and which entries leave out images."""
        found, problems = self._read()
        return problems + [
            f"{entry.model} {entry.version} leaves out {entry.left_out:,} images that could not be scored."
            for entry, _ in found
            if entry.left_out
        ]

    def plot(self, model: str | None = None) -> Any:
        """The widget, opened on the progress of this model; by default, of the one recorded last."""
        return self.widget(model=model)

    def load(self, entry: Any = None, *, images: ImagesLike | None = None) -> Report:
        """Reopen an entry: by default the latest.

        Name it by its id, as "model@version", by model or by version. Of several, the latest is meant.
        """
        return load(self._find(self.table, entry)["file"], images)

    def compare(
        self,
        *entries: Any,
        images: ImagesLike | None = None,
        iou_threshold: float | None = None,
        confidence: Any = None,
    ) -> Comparison:
        """Compare entries, named as for `load`; by default the latest two.

        Each keeps its recorded confidence unless one is given. Different IoUs need `iou_threshold`.
        """
        reports = self.reports(*entries, images=images)
        return compare([report.at(iou_threshold=iou_threshold, confidence=confidence) for report in reports])

    def reports(self, *entries: Any, images: ImagesLike | None = None) -> list[Report]:
        """The reports that `compare` compares, each named by its model and version."""
        table = self.table
        rows = [self._find(table, entry) for entry in entries or table.index[-2:]]
        names = {row.name: f"{row['model']} {row['version']}".strip() for row in rows}
        uses = Counter(names.values())
        names = {entry: name if uses[name] == 1 else f"{name} ({entry})" for entry, name in names.items()}
        return [Report(load(row["file"], images).view, names[row.name], row["version"]) for row in rows]

    def _series(self, model: str | None) -> pd.DataFrame:
        table = self.table
        latest = self._find(table, None)["model"]
        if model is not None and model not in set(table["model"]):
            raise unknown_name("model", model, table["model"].unique())
        return series_of(table[table["model"] == (latest if model is None else model)])[0]

    def _find(self, table: pd.DataFrame, entry: Any) -> pd.Series:
        if table.empty:
            raise InputError(
                f"Nothing is recorded in {self.folder}. Check the path, or record a report first."
            )
        both = (table["model"] + "@" + table["version"]).str.removesuffix("@")
        for names in (table.index, table["model"], both, table["version"]):
            if len(named := table if entry is None else table[names == str(entry)]):
                return named.iloc[-1]
        raise unknown_name("entry", entry, both.iloc[::-1].unique())

    def _read(self) -> tuple[list[tuple[_Entry, Path]], list[str]]:
        """One unreadable file must not hide the others."""
        entries, problems = {}, []
        # A name that starts with a dot is a write in progress, or one that was killed.
        for path in sorted(self.folder.glob(f"[!.]*{SUFFIX}")):
            try:
                with open_archive(path) as archive:
                    if ENTRY in archive:
                        entry = msgspec.convert(archive.document(ENTRY), _Entry)
                        entry.protocol = entry.protocol or upgraded(archive)[0]["protocol"]
                        entries[entry.entry] = entry, path
                    else:
                        problems.append(f"{path} was saved, not recorded. Load it and record it to list it.")
            except InputError as error:
                problems.append(str(error))
        return sorted(entries.values(), key=lambda found: found[0].time), problems


def _describe(report: Report, version: str) -> _Entry:
    matching, scope = report.view.matching, report.view.scope
    return _Entry(
        entry=uuid.uuid4().hex[:12],
        model=report.model,
        version=version,
        time=datetime.now(timezone.utc),
        scores={
            str(name): None if pd.isna(value) else float(value) for name, value in report.summary.items()
        },
        iou_threshold=report.iou_threshold,
        dataset=matching.data.name,
        scope=scope_name(scope.key),
        images=int(scope.includes.sum()),
        classes=truth_classes(matching),
        geometry=matching.data.geometry.name,
        keypoint_sigmas=matching.data.geometry.options().get("keypoint_sigmas") or (),
        cap=describe_cap(matching),
        fingerprint=truth_fingerprint(matching),
        protocol=matching.protocol.name,
        metadata=matching.data.metadata,
        left_out=len(matching.data.left_out),
    )
