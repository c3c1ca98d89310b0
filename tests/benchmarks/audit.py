"""An audit of many generated images, of which one in a hundred is an altered copy of a training image.

python -m tests.benchmarks.audit FOLDER [IMAGES]
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import detviz
from tests.auditing.pictures import ALTERATIONS, picture


def write(folder, count):
    """Returns the planted (val name, train name) pairs. Files that exist are kept."""
    planted, changes = set(), list(ALTERATIONS.values())
    for split in ("train", "val"):
        for part in ("images", "labels"):
            (folder / split / part).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        split, is_copy = "train" if number % 10 else "val", number % 100 == 0
        planted |= {(f"{number}.jpg", f"{number + 1}.jpg")} if is_copy else set()
        if not (path := folder / split / "images" / f"{number}.jpg").exists():
            image = picture(number + is_copy)
            if is_copy:
                alter = changes[number // 100 % len(changes)]
                image = alter(image.resize((320, 240), Image.Resampling.BILINEAR))
            image.save(path)
            (folder / split / "labels" / f"{number}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (folder / "data.yaml").write_text("train: train/images\nval: val/images\nnames: [thing]\n")
    return planted


if __name__ == "__main__":
    home = Path(sys.argv[1])
    planted = write(home, int(sys.argv[2]) if len(sys.argv) > 2 else 100_000)
    start = np.array([time.perf_counter(), time.process_time()])
    audit = detviz.audit(home)
    found = set(zip(audit.leaks["file_name"], audit.leaks["other_file_name"], strict=True))
    seconds, cpu = np.array([time.perf_counter(), time.process_time()]) - start
    print(audit, f"{len(found & planted)} of {len(planted)} found, and {len(found - planted)} others")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"{seconds:.0f} s, {cpu:.0f} s of CPU, {peak:.0f} MB at the peak")
