"""What only a GPU can show. The other tests also use one where it is there."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from incongruity import Study, train
from incongruity.models import DenseGATv2
from incongruity.study.paths import child_environment
from support import releases, tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return releases.own_table(tmp_path_factory.mktemp("table"))


@pytest.mark.filterwarnings("error::incongruity.models.pair_scores.SlowPathWarning")
def test_the_fused_layer_compiles_and_gives_the_cpus_gradients():
    torch.manual_seed(0)
    layer, x, attr = DenseGATv2(48, 12, heads=4), torch.randn(3, 70, 48), torch.rand(3, 70, 70)

    def on(device):
        inputs = [each.to(device).requires_grad_() for each in (x, attr)]
        output = layer.to(device)(inputs[0], attr.to(device) > 0.4, inputs[1])
        gradients = torch.autograd.grad(output.square().sum(), [*inputs, *layer.parameters()])
        return [each.detach().cpu() for each in (output, *gradients)]

    torch.testing.assert_close(on("cuda"), on("cpu"), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("model", ["best", "hcig", "dgp", "mvp4_iwccs"])
def test_a_model_from_the_gpu_scores_alike_on_a_cpu(model, table, encoders, tmp_path):
    trained = train(table, tmp_path / "model", model=model, settings=tiny.settings(encoders))
    command = [
        sys.executable,
        "-m",
        "incongruity",
        "predict",
        trained.folder,
        table,
        "--out",
        tmp_path / "cpu.csv",
    ]
    subprocess.run(command, env=os.environ | child_environment() | {"CUDA_VISIBLE_DEVICES": ""}, check=True)
    on_cpu = pd.read_csv(tmp_path / "cpu.csv")["prob"].to_numpy()
    assert on_cpu == pytest.approx(trained.predict(table)["prob"].to_numpy(), abs=5e-3)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_learns_and_a_seed_repeats(precision, table, encoders, tmp_path):
    more = [
        "epochs=8",
        "patience=8",
        "batch_size=8",
        "head_lr=1e-2",
        "encoder_lr=1e-3",
        f"precision={precision}",
    ]
    settings = [*tiny.settings(encoders), *(f"schedule.{each}" for each in more)]

    def predictions(out):
        study = Study("paper", table, out, settings)
        run = study.runs(study.corpora["posts"], study.recipes["hcig"])[0]
        return pd.read_parquet(run.ensure(study.store) / "predictions.parquet")

    first, second = predictions(tmp_path / "first"), predictions(tmp_path / "second")
    assert (first["pred"] == first["label"]).mean() > 0.9
    assert np.array_equal(first["prob"], second["prob"])
