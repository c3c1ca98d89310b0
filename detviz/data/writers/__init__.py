"""One small writer per format. Each turns labels into files, and says what it could not hold."""

from detviz.data.writers.edited import Edited
from detviz.data.writers.exporting import WRITERS, Exported, ExportExistsError, default_format, export

__all__ = ["WRITERS", "Edited", "ExportExistsError", "Exported", "default_format", "export"]
