"""Write the synthetic data set into a folder."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import msgspec

from detviz.demo.streets.detectors import DETECTORS
from detviz.demo.streets.labels import CATEGORY_IDS, Record, annotate, plant_errors
from detviz.demo.streets.light import LIGHTS
from detviz.demo.streets.pen import HEIGHT, WIDTH
from detviz.demo.streets.scenes import SceneObject, draw_scene
from detviz.demo.streets.street import draw_street

__all__ = ["CLEAN_GROUND_TRUTH", "GROUND_TRUTH", "IMAGES", "LABEL_ERRORS", "file_names", "generate"]

GROUND_TRUTH = "synthetic-streets.json"
CLEAN_GROUND_TRUTH = "synthetic-streets-clean.json"
LABEL_ERRORS = "planted-label-errors.json"
IMAGES = "images"

# Drawing a street takes longer than filling it, so each serves several images.
STREETS = ("day", "night", "day", "fog") * 10
IMAGE_IDS = range(1, 6 * len(STREETS) + 1)


def file_names() -> list[str]:
    """Every file of a complete data set, relative to its folder."""
    results = [f"{name}.json" for name in DETECTORS]
    pictures = [f"{IMAGES}/{_picture_name(image_id)}" for image_id in IMAGE_IDS]
    return [GROUND_TRUTH, CLEAN_GROUND_TRUTH, LABEL_ERRORS, *results, *pictures]


def generate(folder: Path, seed: int) -> None:
    (folder / IMAGES).mkdir(parents=True)
    with ThreadPoolExecutor(4) as pool:
        streets = pool.map(lambda street: _photograph(street, folder, seed), range(len(STREETS)))
        scenes = sorted((scene for street in streets for scene in street), key=lambda scene: scene[0]["id"])
    objects = [(image["id"], label) for image, labels in scenes for label in labels]
    flawed, errors = plant_errors(objects, Random(f"{seed} labels"))
    header = {
        "info": {"description": "Synthetic streets"},
        "images": [image for image, _ in scenes],
        "categories": [{"id": number, "name": name} for name, number in CATEGORY_IDS.items()],
    }
    contents: dict[str, object] = {
        GROUND_TRUTH: header | {"annotations": flawed},
        CLEAN_GROUND_TRUTH: header | {"annotations": annotate(objects)},
        LABEL_ERRORS: errors,
    }
    for name, detector in DETECTORS.items():
        rng = Random(f"{seed} {name}")
        contents[f"{name}.json"] = [row for scene in scenes for row in detector.predict(*scene, rng)]
    for name, content in contents.items():
        (folder / name).write_bytes(msgspec.json.encode(content))


def _photograph(street: int, folder: Path, seed: int) -> list[tuple[Record, list[SceneObject]]]:
    """Save the images of one street. It has its own random numbers, so threads cannot change the result."""
    rng, condition = Random(f"{seed} street {street}"), STREETS[street]
    light = rng.choice(LIGHTS[condition])
    panorama, scenes = draw_street(light, rng), []
    for turn, image_id in enumerate(IMAGE_IDS[street :: len(STREETS)]):
        picture, labels = draw_scene(panorama, light, rng)
        picture.save(folder / IMAGES / _picture_name(image_id), quality=92, subsampling=0)
        image = {"id": image_id, "file_name": _picture_name(image_id), "width": WIDTH, "height": HEIGHT}
        scenes.append((image | {"condition": condition, "camera": "AB"[turn % 2]}, labels))
    return scenes


def _picture_name(image_id: int) -> str:
    return f"street-{image_id:03}.jpg"
