"""The two examples of docs/extending.md, as they stand there."""

import re
from importlib import import_module

import pandas as pd

from incongruity import Study
from incongruity.data.discover import BENCHMARKS
from incongruity.study.paths import CHECKOUT
from incongruity.training.recipe import Recipe
from support import releases, tiny


def test_the_new_model_trains_on_the_new_dataset(encoders, tmp_path, monkeypatch):
    examples = re.findall(r"(?s)```python\n(.*?)```", (CHECKOUT / "docs/extending.md").read_text("utf-8"))
    for name, code in zip(("product", "my_memes"), examples, strict=True):
        releases.write(tmp_path / "code" / f"{name}.py", code)
    monkeypatch.syspath_prepend(tmp_path / "code")
    monkeypatch.setitem(BENCHMARKS, "my_memes", import_module("my_memes"))
    rows = [f"{n}.jpg,{releases.caption(n)},{('harmless', 'offensive')[n % 2]}" for n in range(60)]
    releases.write(tmp_path / "data/my_memes.csv", "\n".join(["name,sentence,verdict", *rows]))
    releases.pictures(tmp_path / "data/pictures", range(60))

    study = Study("cpu", tmp_path / "data", tmp_path / "out", tiny.settings(encoders))
    text, image, schedule = study.profile.text, study.profile.image, study.profile.schedule
    study.recipes["product"] = Recipe(
        "product", import_module("product").ProductConfig(16), text, image, schedule
    )
    (comparison,) = study.evaluate(["product"])
    assert (comparison.name, len(comparison.rows["product"])) == ("my_memes_offence", 60)
    assert pd.read_parquet(study.parquet("my_memes", "product"))["joint_norm"].gt(0).all()
