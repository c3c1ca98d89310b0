"""How often a regression gate fails between equal models, and how often it catches a drop in one scope:

python -m tests.results.regression_study
"""

import numpy as np

import detviz
from tests.scenes import draw

CLASSES, WEATHER = ("cat", "dog", "cow", "owl", "elk"), ("sun", "rain", "snow", "fog")


def models(seed, drops=(0, 0), images=200):
    """A report per drop, on one new data set. Each finds 75 % of the objects, less its drop in fog."""
    rng = np.random.default_rng(seed)
    names = iter(rng.choice(CLASSES, 4 * images, p=[0.4, 0.3, 0.2, 0.07, 0.03]).tolist())
    objects = [
        (image, next(names), np.array([100 * place, 50, 80, 80]))
        for image in range(1, images + 1)
        for place in range(rng.integers(1, 5))
    ]
    tags = {"weather": {image: WEATHER[image % 4] for image in range(1, images + 1)}}

    def report(number, drop):
        chance = rng.beta(3, 1, images + 1) * (1 - drop / 0.75 * (np.arange(images + 1) % 4 == 3))
        found = [
            (image, name, box + rng.normal(0, 4, 4), rng.beta(4, 2))
            for image, name, box in objects
            if rng.random() < chance[image]
        ]
        false = [
            (image, name, [0, 300, 80, 80], rng.beta(2, 4))
            for image, name, _ in objects
            if rng.random() < 0.3
        ]
        data = draw(objects, found + false, images=images, classes=CLASSES)
        return detviz.evaluate(*data, model=f"model {number}", tags=tags, split_by="weather", confidence=0.4)

    return [report(number, drop) for number, drop in enumerate(drops)]


def failures(drop, runs):
    pairs = (models(seed, (0, drop)) for seed in range(runs))
    return np.mean([not new.check(baseline=old) for old, new in pairs])


if __name__ == "__main__":
    for drop, runs in ((0, 40), (0.3, 10)):
        print(f"Recall lower by {drop} in fog: {failures(drop, runs):.1%} of {runs} runs fail", flush=True)
