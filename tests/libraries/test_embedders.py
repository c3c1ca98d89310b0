"""A transformers model as the embedder: a tiny DINOv2 with random weights, from a folder."""

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

import detviz
from detviz.appearance.embedders import embedder_for


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("detviz.appearance.embedders.user_cache_path", lambda *_, **__: tmp_path)
    save_model(tmp_path / "model", seed=0)
    return tmp_path / "model"


def save_model(folder, seed):
    torch.manual_seed(seed)
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    Dinov2Model(config).save_pretrained(folder)
    BitImageProcessor(size={"shortest_edge": 32}, crop_size=28).save_pretrained(folder)


def test_vectors_are_the_models_own_and_only_new_crops_reach_it(folder, monkeypatch):
    red, blue = (Image.new("RGB", (224, 224), colour) for colour in ("red", "blue"))
    inputs = BitImageProcessor.from_pretrained(folder)(images=[red], return_tensors="pt")
    expected = Dinov2Model.from_pretrained(folder)(**inputs).pooler_output[0].detach().numpy()
    batches, forward = [], Dinov2Model.forward

    def counting(model, pixel_values):
        batches.append(len(pixel_values))
        return forward(model, pixel_values)

    monkeypatch.setattr(Dinov2Model, "forward", counting)
    first = embedder_for(folder).of_pictures([red])[0]
    assert first == pytest.approx(expected / np.linalg.norm(expected), abs=0.01)  # it may run in 16 bits
    assert (embedder_for(folder).of_pictures([blue, red])[1] == first).all()
    assert batches == [1, 1]
    save_model(folder, seed=1)
    assert embedder_for(folder).of_pictures([red])[0] != pytest.approx(first, abs=0.01)


def test_a_folder_without_a_model_is_named(folder):
    with pytest.raises(detviz.InputError, match="Cannot load"):
        embedder_for(folder.parent).of_pictures([Image.new("RGB", (224, 224))])
