"""`AuditWidget`: the shell around an audit's sections and tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detviz.analysis.query import LazyTable
from detviz.auditing.audit import Audit
from detviz.charts.kinds import Block
from detviz.errors import InputError
from detviz.widgets.audit import balance, findings, layouts
from detviz.widgets.audit.writing import write_images
from detviz.widgets.pixels import Pixels, Region, Window
from detviz.widgets.shell.blocks import Fact
from detviz.widgets.shell.content import Content
from detviz.widgets.shell.protocol import About, State
from detviz.widgets.shell.widget import Shell
from detviz.widgets.shell.writing import Writer
from detviz.widgets.wording import plural

__all__ = ["SECTIONS", "AuditWidget"]

EXPORTED = "Each image goes with all its labels as boxes, into a folder for its split."
SECTIONS: dict[str, Callable[[Audit], Sequence[Block]]] = {
    "Overview": findings.overview,
    "Leaks": findings.leaks,
    "Duplicates": findings.duplicates,
    "Label issues": findings.label_issues,
    "Image issues": findings.image_issues,
    "Classes": balance.classes,
    "Sizes and positions": balance.sizes_and_positions,
}


class AuditWidget(Shell):
    """Shows an `Audit`. `selection` holds the rows behind the number that was last clicked."""

    def __init__(self, audit: Audit, **traits: Any) -> None:
        if not isinstance(audit, Audit):
            raise InputError(f"AuditWidget takes what detviz.audit() returns; got a {type(audit).__name__}.")
        self.audit = audit
        super().__init__(AuditContent(audit), **traits)


class AuditContent(Content):
    def __init__(self, audit: Audit, *, public: bool = False) -> None:
        self.audit, self.pixels, self.start = audit, SplitPixels(audit), State("Overview")
        self._tables = layouts.tables(audit, public=public)
        self.about = About(
            title=f"Audit of {layouts.shown_name(audit.name, public=public)}",
            subtitle=" · ".join([plural(len(audit.size), "image"), ", ".join(audit.parts)]),
            sections=[name for name in SECTIONS if name != "Leaks" or len(audit.parts) > 1],
            layouts=layouts.layouts(audit),
            operating_point=False,
            terms=layouts.TERMS,
            exports=dict.fromkeys(self._tables, EXPORTED),
        )

    def blocks(self, state: State) -> Sequence[Block]:
        return SECTIONS[state.section](self.audit)

    def summary(self) -> Sequence[Fact]:
        return [Fact(card.label, card.value) for card in findings.cards(self.audit)]

    def table(self, state: State, name: str) -> LazyTable:
        return self._tables[name] if name in self._tables else super().table(state, name)

    def writer(self, state: State, name: str, images: NDArray[np.int64]) -> Writer:
        return partial(write_images, self.audit, images)

    def for_export(self, state: State, attributes: Sequence[str] = ()) -> Content:
        return AuditContent(self.audit, public=True)

    def images_by_interest(self, state: State) -> Sequence[int]:
        audit, pairs = self.audit, ["image", "other_image"]
        flagged = audit.all_labels.loc[audit.all_labels["issue"].notna(), "image"]
        shown = (
            audit.all_leaks[pairs],
            flagged,
            audit.all_image_issues["image"],
            audit.all_duplicates[pairs],
        )
        return np.concatenate([*map(np.ravel, shown), np.arange(len(audit.size))]).tolist()


class SplitPixels(Pixels):
    """Each split has its own image source."""

    def __init__(self, audit: Audit) -> None:
        self._split, self._parts = audit.data.split, []
        for _, _, labels in audit.parts.values():
            own = Pixels.of_images(labels.image_source, labels.images)
            own.without_source = 'No image folder. Pass images="path/to/images" to audit().'
            self._parts.append(own)
        self.source = next((part.source for part in self._parts if part.source), None)
        self.file_names, self.sizes = audit.data.file_names.tolist(), audit.size

    def region(self, image: int, window: Window | None, long_side: int) -> Region:
        split = self._split[image]
        return self._parts[split].region(image - int(np.searchsorted(self._split, split)), window, long_side)
