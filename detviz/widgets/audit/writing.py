"""Writing some of an audit's images as a data set, with a folder for each split."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detviz.auditing.audit import Audit
from detviz.data.writers.exporting import FILE_SUFFIXES, Exported, check_apart
from detviz.errors import InputError
from detviz.widgets.wording import plural

__all__ = ["write_images"]


def write_images(
    audit: Audit, images: NDArray[np.int64], path: str, format: str, overwrite: bool
) -> Exported:
    folder, data = Path(path).expanduser().resolve(), audit.data
    if folder.suffix.lower() in FILE_SUFFIXES:
        raise InputError(f"{folder}: each split is written to a folder of its own. Give a folder.")
    for _, _, labels in audit.parts.values():
        check_apart(folder, labels, None, is_file=False)
    written, lacking = [], 0
    for split in np.unique(data.split[images]):
        report, ids = audit.report_of(data.names[split]), data.image_ids[images[data.split[images] == split]]
        # Labels that are fractions of an image have no boxes where it cannot be read.
        known = ids[pd.Index(ids).astype(str).isin(pd.Index(report.data.image_ids).astype(str))]
        lacking += len(ids) - len(known)
        if len(known):
            written.append(report.export(known, folder / data.names[split], format, overwrite=overwrite))
    if not written:
        raise InputError("There is no image here that can be read, so there is nothing to export.")
    notices = [notice for one in written for notice in one.notices]
    notices += [f"Left out: {plural(lacking, 'image')} that cannot be read."] * bool(lacking)
    return Exported(folder, written[0].format, tuple(dict.fromkeys(notices)))
