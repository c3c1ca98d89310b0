"""One small reader per format, and `read`, which recognises the format of a source."""

from detviz.data.readers.recognise import read

__all__ = ["read"]
