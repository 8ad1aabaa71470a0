"""A study as one HTML page that works offline: the leaderboards, the verdicts and each test post's scores."""

import gzip
import hashlib
import io
import json
import re
from base64 import b64encode
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import PIL.Image
from jinja2 import Environment

from incongruity.analysis import reliance
from incongruity.analysis.leaderboard import Board
from incongruity.analysis.scores import Comparison
from incongruity.data.corpus import Corpus
from incongruity.data.images import read_image
from incongruity.report import leaderboard_report, verdict_report
from incongruity.storage import atomic

WEB = Path(__file__).with_name("web")
THUMBNAIL = 160


def write_explorer(
    path: Path,
    boards: list[Board],
    verdicts: pd.DataFrame,
    study: Path,
    profile: str,
    corpora: Mapping[str, Corpus] | None = None,
) -> None:
    """It has ids alone, unless it is given the `corpora`, whose texts and thumbnails it then holds too."""
    data = [
        _posts(board.comparison, study, corpora[board.comparison.dataset] if corpora else None)
        for board in boards
    ]
    scripts = [_asset("tabulator.min.js"), _asset("explorer.js")]
    page = (
        Environment(autoescape=True)
        .from_string(_asset("explorer.html"))
        .render(
            profile=profile,
            with_posts=bool(corpora),
            boards=[leaderboard_report.table(board) for board in boards],
            tally=verdict_report.tally(verdicts),
            scope=verdict_report.scope(profile),
            verdicts=verdict_report.cells(verdicts),
            data=b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), mtime=0)).decode(),
            styles=[_asset("tabulator_simple.min.css"), _asset("explorer.css")],
            scripts=scripts,
            hashes=[b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
            licence=_asset("tabulator.LICENSE"),
        )
    )
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")


def _posts(comparison: Comparison, study: Path, corpus: Corpus | None) -> dict[str, Any]:
    """A list for each column, in the order of the ids. Of several seeds, the first is shown."""
    first = {
        name: rows[rows["seed"] == 0].set_index("id").sort_index() for name, rows in comparison.rows.items()
    }
    posts, gated = first["majority"], reliance.with_taxonomy(comparison)
    models = []
    for name, rows in first.items():
        rows = rows.loc[posts.index]
        scores = comparison.probabilities(rows)
        shown = scores[:, 1] if len(comparison.classes) == 2 else scores.max(1)
        model = {"name": name, "pred": rows["pred"].tolist(), "percent": (100 * shown).astype(int).tolist()}
        models.append(model | ({"category": reliance.taxonomy(rows).tolist()} if name in gated else {}))
    found = {"title": comparison.title, "classes": comparison.classes, "models": models}
    found |= {"id": posts.index.tolist(), "label": posts["label"].tolist()}
    if (facts := study / "probes" / "posts" / f"{comparison.dataset}.parquet").exists():
        named = pd.read_parquet(facts).set_index("id")["communities"]
        found["communities"] = [list(each) for each in named[posts.index]]
    if corpus:
        table = corpus.table.set_index("id").loc[posts.index]
        found["text"] = table["text"].tolist()
        if corpus.has_images:
            with ThreadPoolExecutor() as pool:
                found["thumbnail"] = list(pool.map(_thumbnail, table["image"]))
    return found


def _thumbnail(path: str) -> str:
    small = io.BytesIO()
    PIL.Image.fromarray(read_image(path, size=THUMBNAIL)).save(small, "JPEG", quality=70)
    return b64encode(small.getvalue()).decode()


def _asset(name: str) -> str:
    """Without its pointer to a source map, which a browser's tools would go and ask for."""
    return re.sub(r"(?m)^/[/*]# sourceMappingURL=.*$", "", (WEB / name).read_text(encoding="utf-8"))
