"""Time, memory and disk on a generated table of ten times MultiBully's size, beside a tenth of it.

    python benchmarks/scale.py FOLDER [--posts 50000]

It reads the table, encodes it and trains one run of late fusion for an epoch. The encoders have one random
layer, and give states as large as the `cpu` profile's. Memory is the peak of what the system cannot reclaim,
so it leaves out the pages of mapped files. FOLDER/posts.csv stays, for `incongruity run --dry-run`.
"""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path

import pandas as pd
import transformers as hf
from side_by_side import options, status
from stand_ins import write_posts, write_tokenizer

from incongruity import Study
from incongruity.storage import cache_root, scratch_cache
from incongruity.study.disk import gigabytes, needed


def write_thin_encoders(folder: Path) -> list[str]:
    thin = {"num_hidden_layers": 1, "intermediate_size": 32}
    for part in (hf.RobertaModel(hf.RobertaConfig(**thin)), write_tokenizer(folder / "text")):
        part.save_pretrained(folder / "text")
    for part in (hf.ViTModel(hf.ViTConfig(hidden_size=384, image_size=112, **thin)), hf.ViTImageProcessor()):
        part.save_pretrained(folder / "image")
    return [f"text.name={folder / 'text'}", f"image.name={folder / 'image'}", "image.size=112"]


@scratch_cache()
def work(table: Path, settings: list[str]) -> str:
    study = Study("cpu", table, cache_root() / "study", [*settings, "schedule.epochs=1"])
    (corpus,) = study.corpora.values()
    run = study.runs(corpus, study.recipes["late_fusion"])[0]
    foretold = needed([[run]], study.out)[cache_root()]
    run.ensure(study.store)
    cached = sum(path.stat().st_size for path in cache_root().rglob("states.npy"))
    return f"{len(corpus.table):,} posts: {gigabytes(cached)} cached ({gigabytes(foretold)} foretold)"


def watched(table: Path, settings: list[str]) -> str:
    began, peak = time.perf_counter(), 0
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work, table, settings)
        while wait([working], timeout=0.05).not_done:
            peak = max(peak, status("RssAnon"))
    return f"{working.result()}, {time.perf_counter() - began:.0f} s, {gigabytes(peak)} of memory"


if __name__ == "__main__":
    parser = options(__doc__, posts=50_000)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    settings = write_thin_encoders(arguments.folder / "encoders")
    whole = write_posts(arguments.folder, arguments.posts, pixels=(160, 128))
    pd.read_csv(whole)[: arguments.posts // 10].to_csv(tenth := whole.with_stem("tenth"), index=False)
    for table in (tenth, whole):
        with ProcessPoolExecutor(1) as fresh:
            print(fresh.submit(watched, table, settings).result(), flush=True)
