import jupytext
import nbformat
import pytest

from incongruity.errors import NotebookError, SettingError
from incongruity.study import notebooks, pairing
from incongruity.study.kernel import kernel

SOURCE = """\
# %% [markdown]
# A title

# %% tags=["parameters"]
divisor = 1

# %%
import sys

print("progress", file=sys.stderr)
print(6 // divisor)
"""


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "notebooks" / "src" / "01_example.py"
    path.parent.mkdir(parents=True)
    path.write_text(SOURCE)
    return path


def execute(source, target, parameters):
    with kernel({}) as own:
        notebooks.execute(source, target, parameters, own)


def test_a_notebook_sees_no_name_of_the_one_before_it_in_the_same_kernel(source, tmp_path):
    with kernel({"GREETING": "hello"}) as shared:
        notebooks.execute(source, tmp_path / "out.ipynb", {}, shared)
        source.write_text("# %%\nimport os\n\nos.environ['GREETING'], 'divisor' in dir()\n")
        notebooks.execute(source, tmp_path / "out.ipynb", {}, shared)
    (output,) = nbformat.read(tmp_path / "out.ipynb", as_version=4).cells[0].outputs
    assert (output.data["text/plain"], output.execution_count) == ("('hello', False)", 1)


def test_a_notebook_takes_its_parameters_and_keeps_no_progress_output(source, tmp_path, capfd):
    execute(source, tmp_path / "out.ipynb", {"divisor": 2})
    executed = nbformat.read(tmp_path / "out.ipynb", as_version=4)
    assert [output.text for output in executed.cells[-1].outputs] == ["3\n"]
    assert pairing.cells_digest(executed) == pairing.cells_digest(pairing.read_source(source))
    assert capfd.readouterr().err.startswith("progress\n")


def test_a_misspelt_parameter_is_an_error(source, tmp_path):
    with pytest.raises(SettingError, match=r"'divsor'\. Did you mean 'divisor'"):
        execute(source, tmp_path / "out.ipynb", {"divsor": 2})


def test_a_failure_names_its_cell_and_leaves_no_earlier_result(source, tmp_path):
    (tmp_path / "out.ipynb").write_text("an earlier result")
    with pytest.raises(
        NotebookError, match=r"(?s)01_example failed in cell 3.*6 // divisor.*ZeroDivisionError"
    ):
        execute(source, tmp_path / "out.ipynb", {"divisor": 0})
    assert [path.name for path in tmp_path.glob("*.ipynb")] == ["out.failed.ipynb"]


def test_a_killed_kernel_names_its_cell(source, tmp_path):
    source.write_text(SOURCE + "\n# %%\nimport os\n\nos.kill(os.getpid(), 9)\n\n# %%\nprint('never')\n")
    with pytest.raises(NotebookError, match=r"(?s)failed in cell 4.*killed"):
        execute(source, tmp_path / "out.ipynb", {})


def edit_twin(source, old, new):
    path = pairing.twin(source)
    path.write_text(path.read_text().replace(old, new))


def test_an_edit_of_either_form_is_kept_and_two_different_ones_are_refused(source):
    pairing.replace_twin(source, jupytext.read(source))
    edit_twin(source, "6 //", "7 //")
    assert pairing.synchronise(source)
    assert source.read_text() == SOURCE.replace("6 //", "7 //")

    source.write_text(SOURCE.replace("6 //", "8 //"))
    assert not pairing.synchronise(source)
    edit_twin(source, "7 //", "9 //")
    with pytest.raises(NotebookError, match="both edited"):
        pairing.synchronise(source)
    assert "8 //" in source.read_text() and "9 //" in pairing.twin(source).read_text()
