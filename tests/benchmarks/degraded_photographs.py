"""Whether a real detector's weakness is named: `python -m tests.benchmarks.degraded_photographs DATA OUT`.

A quarter of 150 COCO photographs are blurred, and DETR is run on them. The rest keep its published
predictions, made with the same settings. It needs torch, transformers and timm, and downloads DETR.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter
from transformers import AutoImageProcessor, AutoModelForObjectDetection

import detviz

MODEL, BLUR = "facebook/detr-resnet-50", ImageFilter.GaussianBlur(3)


def detect(model, processor, picture, image_id):
    with torch.inference_mode():
        output = model(**processor(images=picture, return_tensors="pt"))
    (found,) = processor.post_process_object_detection(output, -1, [picture.size[::-1]])
    rows = zip(*(found[key].tolist() for key in ("scores", "labels", "boxes")), strict=True)
    return [
        {"image_id": image_id, "category_id": label, "score": score, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for score, label, (x1, y1, x2, y2) in rows
    ]


def main(data, out):
    coco = data / "coco-val2017-150"
    truth = json.loads((coco / "instances.json").read_bytes())
    before = json.loads((coco / "predictions" / "detr-resnet-50.json").read_bytes())
    chosen = np.random.default_rng(0).permutation(truth["images"])[: len(truth["images"]) // 4]
    ids, classes = [record["id"] for record in chosen], {one["id"] for one in truth["categories"]}
    after = [prediction for prediction in before if prediction["image_id"] not in ids]
    shutil.copytree(coco / "images", out / "images", copy_function=shutil.copyfile)
    model = AutoModelForObjectDetection.from_pretrained(MODEL).eval()
    processor = AutoImageProcessor.from_pretrained(MODEL)
    for record in chosen:
        path = out / "images" / record["file_name"]
        Image.open(path).convert("RGB").filter(BLUR).save(path, quality=90)
        found = detect(model, processor, Image.open(path), record["id"])
        after += [prediction for prediction in found if prediction["category_id"] in classes]
    (out / "predictions.json").write_text(json.dumps(after))
    for name, predictions, folder in (("As they are", before, coco), ("Blurred", after, out)):
        report = detviz.evaluate(truth, predictions, images=folder / "images").with_appearance()
        counted = report.objects.query("outcome != 'ignored'")
        recall = (counted["outcome"] == "tp").groupby(counted["image_id"].isin(ids)).mean()
        print(f"{name}: recall {recall[True]:.2f} on the chosen images, {recall[False]:.2f} on the rest")
        print(report.weak_slices().drop(columns="where").to_string())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
