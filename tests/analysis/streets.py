"""COCO files with attributes, and with video."""

import numpy as np

CATEGORIES = [{"id": 1, "name": "car"}, {"id": 2, "name": "van"}]


def street():
    """Ground truth and results. Heavy occlusion and fog each hide objects."""
    rng, images, annotations, results = np.random.default_rng(0), [], [], []
    for image in range(1, 161):
        weather = [word for word in ("fog", "night") if rng.random() < 0.4] or ["clear"]
        tags = {"weather": weather, "altitude": rng.uniform(20, 120), "camera": image % 2}
        images.append({"id": image, "file_name": f"{image}.jpg", "width": 2000, "height": 900, **tags})
        for place in range(5):
            box = [400 * place + rng.uniform(30, 150), rng.uniform(30, 600), *rng.uniform(40, 200, 2)]
            stated = {"occlusion": int(rng.integers(3)), "annotator": f"labeller-{place % 2}"}
            stated |= {"depth": rng.uniform(2, 60)} if place else {}
            shared = {"image_id": image, "category_id": int(rng.integers(1, 3))}
            labelled = {"id": len(annotations) + 1, "bbox": box, "iscrowd": 0, "attributes": stated}
            annotations.append(shared | labelled)
            if rng.random() < (0.45 if stated["occlusion"] == 2 else 0.98) * (0.6 if "fog" in weather else 1):
                results.append(shared | {"bbox": (box + rng.normal(0, 2, 4)).tolist(), "score": rng.random()})
        results.append(shared | {"bbox": [0, 850, 40, 40], "score": rng.random() / 2})
    return {"images": images, "annotations": annotations, "categories": CATEGORIES}, results


def video(sequences):
    """From each sequence's tracks, with a letter per frame: found (x), missed (.), a crowd (c) or absent."""
    images, annotations, results = [], [], []
    for name, tracks in sequences.items():
        for frame in range(max(map(len, tracks))):
            image = 1000 - len(images)  # ids say nothing of the order
            placed = {"video_name": name, "frame_id": frame, "width": 640, "height": 480}
            images.append({"id": image, "file_name": f"{name}/{frame}.jpg", **placed})
            for track, letters in enumerate(tracks):
                letter = letters[frame : frame + 1].strip()
                box = {"image_id": image, "category_id": 1, "bbox": [100 * track + frame, 50, 60, 60]}
                own = {"id": len(annotations) + 1, "track_id": track, "iscrowd": int(letter == "c")}
                annotations += [box | own] * bool(letter)
                results += [box | {"score": 0.9}] * (letter == "x")
    return {"images": images, "annotations": annotations, "categories": CATEGORIES}, results
