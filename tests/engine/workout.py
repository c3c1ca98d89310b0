"""Numbers that pass through every kernel, for comparing one process with another."""

import json

import detviz
from tests.scenes import draw, scene


def workout():
    numbers = []
    for data in (
        scene(1, images=5),
        scene(2, images=2, objects=90, empty_images=False),
        draw([(1, "cat", [0, 0, 9, 9])]),
    ):
        report = detviz.evaluate(*data)
        tables = (
            report.summary,
            report.coco_stats,
            report.errors,
            report.miss_reasons,
            report.recall_by_overlap,
        )
        numbers += [number for table in tables for number in table.to_numpy(float).ravel().tolist()]
    return numbers


if __name__ == "__main__":
    print(json.dumps(workout()))
