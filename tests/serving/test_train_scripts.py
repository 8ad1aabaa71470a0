"""`train` on texts that the profile's encoder cannot read."""

import numpy as np
import pandas as pd

from incongruity import train


def test_thai_posts_get_an_announced_multilingual_encoder_that_finds_the_signal(tmp_path, capsys):
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    fillers = ["".join(letters) for letters in rng.choice(list("กขคงจฉชญดตทนบปพฟมยรลวสอ"), (120, 14))]
    texts = [
        filler[:7] + ("ดีมาก", "แย่มาก")[label] + filler[7:]
        for filler, label in zip(fillers, labels, strict=True)
    ]
    model = train(pd.DataFrame({"text": texts, "label": labels}), tmp_path, model="text_bert", profile="demo")
    assert "so the text encoder is paraphrase-multilingual-MiniLM-L12-v2" in capsys.readouterr().err
    assert (model.predict(pd.DataFrame({"text": texts}))["pred"] == labels).mean() > 0.9
