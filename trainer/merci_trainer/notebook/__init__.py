"""A run as data frames. `merci-lens export` works out every number, so they are those of the editor."""

from .run import Run, load
from .trace_view import TraceView

__all__ = ["Run", "TraceView", "load"]
