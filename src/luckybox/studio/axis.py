"""Moved."""

from luckybox.report.axis import BLOCK, NO_AXIS, Axis, Scale, make_axis

__all__ = ["BLOCK", "NO_AXIS", "Axis", "Scale", "make_axis"]
