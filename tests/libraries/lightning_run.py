"""An epoch on two processes, whose sampler repeats one of eleven images. It writes to the given folder."""

import json
import sys
from pathlib import Path

import lightning
import torch

from detviz.training import MeanAveragePrecision
from tests.scenes import scene
from tests.training.batches import names_of, per_image

SCENE = scene(images=11)


class Detector(lightning.LightningModule):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.seen = folder, 0
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.metric = MeanAveragePrecision(class_names=names_of(SCENE))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

    def training_step(self, _batch):
        return self.weight**2

    def validation_step(self, batch):
        self.metric.update(*zip(*batch, strict=True))
        self.seen += len(batch)

    def on_validation_epoch_end(self):
        score = self.metric.compute()["map"]
        self.log("map", score, sync_dist=True)
        self.metric.reset()
        (self.folder / f"{self.global_rank}.json").write_text(json.dumps([self.seen, score.item()]))
        if self.global_rank == 0:
            self.metric.report.save(self.folder / "report.detviz")


if __name__ == "__main__":
    sides = (
        [{key: torch.as_tensor(v) for key, v in image.items()} for image in side] for side in per_image(SCENE)
    )
    loader = torch.utils.data.DataLoader(list(zip(*sides, strict=True)), batch_size=2, collate_fn=list)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(
        accelerator="cpu", devices=2, strategy="ddp_fork", max_epochs=1, num_sanity_val_steps=0, **quiet
    )
    trainer.fit(Detector(Path(sys.argv[1])), loader, loader)
