"""Against a stand-in for GitHub and the Hub, on this machine's loopback."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from typer.testing import CliRunner

from incongruity import download, read_dataset
from incongruity.cli import app
from incongruity.data.download import HARMEME, HATEXPLAIN, MMSD2
from incongruity.errors import DataError, SettingError
from support import releases

COMMIT = "a" * 40


@pytest.fixture
def server():
    files, cut = {}, set()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.partition("?")[0].lstrip("/").replace(COMMIT, "main")
            body = files.get(name, b"")
            self.send_response(200 if name in files else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            return body[: -9 if name in cut else None]

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        running.files, running.cut, running.url = files, cut, f"http://127.0.0.1:{running.server_port}"
        yield running
        running.shutdown()


def serve_hatexplain(server, folder):
    for path in releases.hatexplain(folder).iterdir():
        server.files[f"{HATEXPLAIN}/{path.name}"] = path.read_bytes()


def test_hatexplain_arrives_whole_and_is_never_overwritten(server, tmp_path):
    serve_hatexplain(server, tmp_path / "origin")
    result = CliRunner().invoke(app, ["download", "hatexplain", "--to", tmp_path, "--mirror", server.url])
    assert result.exit_code == 0
    assert read_dataset(tmp_path / "hatexplain").table["split"].tolist() == ["train", "val", "test"]
    with pytest.raises(SettingError, match="exists already"):
        download("hatexplain", tmp_path, server.url)


@pytest.mark.parametrize(
    ("fault", "message"), [("cut", "9 bytes short"), ("gone", "404"), ("page", "not valid JSON")]
)
def test_a_failed_download_leaves_nothing(server, tmp_path, fault, message):
    serve_hatexplain(server, tmp_path / "origin")
    name = f"{HATEXPLAIN}/post_id_divisions.json"
    if fault == "cut":
        server.cut.add(name)
    elif fault == "gone":
        del server.files[name]
    else:
        server.files[name] = b"<html>Sign in</html>"
    with pytest.raises(DataError, match=message):
        download("hatexplain", tmp_path / "raw", server.url)
    assert not [path for path in (tmp_path / "raw").iterdir() if path.is_dir()]


def test_harmeme_is_taken_out_of_its_repositorys_archive(server, tmp_path):
    splits = {name: [(name, name, ["very harmful", "society"])] for name in ("train", "val", "test")}
    origin = releases.harmeme(tmp_path / "origin", splits)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("mmf-1/setup.py", "")
        for path in origin.rglob("*"):
            archive.write(path, f"mmf-1/data/datasets/{path.relative_to(origin)}")
    server.files[HARMEME] = stream.getvalue()
    folder = download("harmeme", tmp_path / "raw", server.url)
    assert read_dataset(folder).table["image_digest"].equals(read_dataset(origin).table["image_digest"])
    assert not list(folder.rglob("setup.py"))


def test_mmsd2_is_unpacked_from_the_hub_into_its_release_layout(server, tmp_path):
    listing = []
    for number, name in enumerate(["v2/train-0", "v2/train-1", "v2/validation-0", "v2/test-0", "v1/test-0"]):
        releases.picture(number).save(image := io.BytesIO(), "JPEG")
        post = {"image": {"bytes": image.getvalue(), "path": "a.jpg"}, "text": name, "label": number % 2}
        body = pd.DataFrame([post | {"id": str(840006160660983801 + number)}]).to_parquet()
        path = f"mmsd-{name}.parquet"
        server.files[f"datasets/{MMSD2}/resolve/main/{path}"] = body
        listing.append(
            {
                "type": "file",
                "path": path,
                "rfilename": path,
                "size": len(body),
                "oid": hashlib.sha1(body).hexdigest(),
            }
        )
    info = json.dumps({"id": MMSD2, "sha": COMMIT, "siblings": listing}).encode()
    server.files |= {f"api/datasets/{MMSD2}{end}": info for end in ("", "/revision/main")}
    server.files[f"api/datasets/{MMSD2}/tree/main"] = json.dumps(listing).encode()

    corpus = read_dataset(download("mmsd2", tmp_path, server.url))
    assert corpus.name == "mmsd2" and corpus.has_images
    assert corpus.table["split"].tolist() == ["train", "train", "val", "test"]
    assert (corpus.table.at[0, "id"], corpus.labels().tolist()) == ("840006160660983801", [0, 1, 0, 1])


def test_a_set_that_is_not_served_openly_says_where_to_look(tmp_path):
    with pytest.raises(SettingError, match=r"data/README\.md"):
        download("multibully", tmp_path)
