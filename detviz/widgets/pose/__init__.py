"""The widget that shows one metric of keypoint time series."""

from detviz.widgets.pose.widget import PoseWidget

__all__ = ["PoseWidget"]
