"""The operating point and the scope, which reports, comparisons and revisions move in the same way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from detviz._support.caching import cached
from detviz._support.display import Displayable
from detviz.errors import ComparisonError, a_few, remedy, unknown_name
from detviz.matching.operating_point import Assignment, OperatingPoint, View
from detviz.matching.scopes import ScopeKey, find_scope, nested, scope_keys, terms_of
from detviz.matching.settings import checked_confidence, checked_iou

__all__ = ["ScopeKey", "ScopedResult"]

Same = TypeVar("Same", bound="ScopedResult")


class ScopedResult(Displayable, ABC):
    """A result made of one or more views of the same images."""

    _origin: Any = None  # the result that this one was moved from, which holds what no move changes

    @property
    @abstractmethod
    def _views(self) -> Mapping[str, View]:
        """By what a message calls each."""

    @abstractmethod
    def _mapped(self: Same, change: Callable[[View], View]) -> Same:
        """The same kind of result, with every view changed."""

    def at(self: Same, *, iou_threshold: float | None = None, confidence: Any = None) -> Same:
        """The same result at another operating point. An "auto" confidence is chosen afresh."""
        iou = None if iou_threshold is None else checked_iou(iou_threshold)
        setting = None if confidence is None else checked_confidence(confidence)
        if isinstance(setting, dict):
            known = dict.fromkeys(name for view in self._views.values() for name in view.data.class_names)
            if unknown := sorted(setting.keys() - known):
                raise unknown_name("class in confidence:", unknown[0], known)

        def moved(view: View) -> View:
            is_same = iou is None or iou == view.assignment.iou_threshold
            assignment = view.assignment if is_same else Assignment(view.matching, checked_iou(iou))
            own = view.point.setting if setting is None else setting
            if isinstance(own, dict):  # a class may exist in one view only
                own = {name: own[name] for name in view.data.class_names if name in own}
            return View(OperatingPoint(assignment, own), view.scope)

        return self._mapped(moved)

    @property
    def scopes(self) -> list[ScopeKey]:
        """Each (tag, value) that has an image here, and that names the same images in every report."""
        view = self._views[min(self._views)]
        here = set(scope_keys(view.data, view.scope))
        return [key for key in self._shared._common_scopes() if key in here]

    def scope(self: Same, tag: str, value: Any) -> Same:
        """The images with this value of a tag, at the same confidence. Scopes nest."""
        return self.within(nested(self._scope_key, (tag, value)))

    def within(self: Same, key: ScopeKey | None) -> Same:
        """The same result for another (tag, value), or for all images with None."""
        for tag, _ in terms_of(key):
            untagged = [name for name, view in self._views.items() if tag not in view.data.tags]
            if 0 < len(untagged) < len(self._views):
                raise ComparisonError(
                    f"There is no tag {tag!r} for {a_few(untagged)}. ",
                    remedy("Evaluate every model with the same {split_by} and {tags}."),
                )
        return self._mapped(lambda view: View(view.point, find_scope(view.data, key)))

    @property
    def _shared(self: Same) -> Same:
        return self._origin or self

    @property
    def _scope_key(self) -> ScopeKey | None:
        return self._views[min(self._views)].scope.key

    @cached
    def _common_scopes(self) -> list[ScopeKey]:
        first, *others = (self._views[name].data for name in sorted(self._views))
        keys = scope_keys(first)
        for data in others:
            offered = set(scope_keys(data))
            keys = [
                key
                for key in keys
                if key in offered
                and (find_scope(data, key).includes == find_scope(first, key).includes).all()
            ]
        return keys
