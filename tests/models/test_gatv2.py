import os
import subprocess
import sys

import pytest
import torch
from geometric import GATv2Conv

from incongruity.models import DenseGATv2, pair_scores

pytestmark = pytest.mark.filterwarnings("error::incongruity.models.pair_scores.SlowPathWarning")


@pytest.fixture(params=["fused", "by channel"])
def path(request, monkeypatch):
    monkeypatch.setattr(pair_scores, "_cannot_compile", set() if request.param == "fused" else {"cpu"})


def graph(batch, nodes, width, density=0.6):
    adjacency = torch.rand(batch, nodes, nodes) < density
    return (
        torch.randn(batch, nodes, width, requires_grad=True),
        adjacency,
        torch.randn(adjacency.shape, requires_grad=True),
    )


@pytest.mark.parametrize(
    ("batch", "nodes", "channels", "heads", "density"),
    [
        (3, 21, 19, 4, 0.7),
        (2, 40, 32, 1, 0.05),
        (1, 9, 9, 3, 1),
        (2, 1, 4, 2, 1),
        (2, 5, 1, 2, 0.5),
        (2, 4, 4, 2, 0),
    ],
)
def test_outputs_and_all_gradients_match_torch_geometric(path, batch, nodes, channels, heads, density):
    torch.manual_seed(nodes)
    reference = GATv2Conv(12, channels, heads, edge_dim=1, add_self_loops=False)
    torch.nn.init.normal_(reference.bias)
    layer = DenseGATv2(12, channels, heads)
    layer.load_state_dict(reference.state_dict())
    x, adjacency, attr = graph(batch, nodes, 12, density)  # not symmetric, and some nodes have no neighbour
    sample, target, source = adjacency.nonzero(as_tuple=True)
    edges = torch.stack([source, target]) + sample * nodes
    expected = reference(x.flatten(0, 1), edges, attr[sample, target, source, None]).unflatten(
        0, (batch, nodes)
    )
    output = layer(x, adjacency, attr)
    torch.testing.assert_close(output, expected, atol=1e-5, rtol=1e-4)

    upstream = torch.randn_like(output)
    names = [name for name, _ in reference.named_parameters()]
    ours, theirs = (
        torch.autograd.grad(value, [x, attr, *map(module.get_parameter, names)], upstream)
        for value, module in ((output, layer), (expected, reference))
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_what_stands_where_there_is_no_edge_is_ignored():
    layer, (x, adjacency, attr) = DenseGATv2(6, 4, 2), graph(2, 7, 6)
    assert torch.equal(layer(x, adjacency, attr.where(adjacency, torch.nan)), layer(x, adjacency, attr))


def test_new_sizes_and_modes_are_not_recompiled():
    DenseGATv2(8, 8, 2)(*graph(2, 10, 8)).sum().backward()
    with torch.compiler.set_stance("fail_on_recompile"):
        for nodes in range(2, 70, 3):
            layer = DenseGATv2(8, 2 + nodes % 7 * 8, 1 + nodes % 4)
            inputs = graph(2 + nodes % 5, nodes, 8)
            output = layer(*inputs)
            output.sum().backward()
            with torch.no_grad():
                torch.testing.assert_close(layer(*inputs), output)
            with torch.autocast("cpu", torch.bfloat16):
                torch.testing.assert_close(layer(*inputs), output, atol=0.1, rtol=0.1)


def test_wrong_shapes_are_named():
    x, adjacency, attr = graph(2, 5, 4)
    with pytest.raises(ValueError, match=r"got \[2, 5, 4\], \[2, 5, 5\], \[2, 5, 5, 1\]"):
        DenseGATv2(4, 4, 1)(x, adjacency, attr[..., None])
    with pytest.raises(TypeError, match="boolean"):
        DenseGATv2(4, 4, 1)(x, adjacency.float(), attr)


PEAK = """
import torch
from incongruity.models import DenseGATv2
layer = DenseGATv2(8, 256, 2)
def step(nodes):
    attr = torch.rand(2, nodes, nodes, requires_grad=True)
    layer(torch.randn(2, nodes, 8), attr > 0.2, attr).sum().backward()
    return int([line for line in open("/proc/self/status") if "VmHWM" in line][0].split()[1]) // 1024
before = step(4)
print(step(400) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "environment", [{}, {"CXX": "no-such-compiler"}, {"TORCHDYNAMO_DISABLE": "1"}], ids=str
)
def test_no_pairs_by_width_tensor_is_stored_and_the_slow_path_says_so(environment, tmp_path):
    if environment:
        environment = environment | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", PEAK], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 200  # MB. One 2 × 400 × 400 × 512 tensor would take 625.
    assert done.stderr.count("several times slower") == bool(environment)


SCORES = """
import torch
from incongruity.models import pair_scores
inputs = [torch.randn(shape) for shape in [(4, 40, 32), (4, 40, 32), (4, 32), (4, 32), (4, 40, 40)]]
expected = pair_scores._by_channel(pair_scores._scores, inputs)[0]
torch.testing.assert_close(pair_scores.PairScores.apply(*inputs), expected, atol=1e-4, rtol=1e-4)
"""


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX512", reason="needs two vector widths")
def test_a_compile_cache_that_another_processor_filled_changes_no_score():
    for capability in ("avx512", "avx2"):
        environment = os.environ | {"ATEN_CPU_CAPABILITY": capability}
        done = subprocess.run([sys.executable, "-c", SCORES], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
