"""Equations 1 to 21 of the HCIG paper, literally: one post, one node and one pair at a time.

Only the models' weights are borrowed. `words` are the valid tokens, and `picture` is the class token and
the patches, both as the encoders give them.
"""

import torch
from torch.nn.functional import gelu, layer_norm, leaky_relu

EPS = 1e-8


def cos(a, b):
    return a @ b / (a.norm() * b.norm() + EPS)


def mlp(module, x):
    first, last = module[0], module[-1]
    return last.weight @ gelu(first.weight @ x + first.bias) + last.bias


def gatv2(layer, nodes, neighbours, similarity):  # 6
    updated = []
    for u, node in enumerate(nodes):
        heads = []
        for head, a in enumerate(layer.att[0]):
            part = slice(head * len(a), (head + 1) * len(a))
            target = layer.lin_r.weight[part] @ node + layer.lin_r.bias[part]
            sources = {w: layer.lin_l.weight[part] @ nodes[w] + layer.lin_l.bias[part] for w in neighbours[u]}
            edge = layer.lin_edge.weight[part, 0]
            exps = {
                w: (a @ leaky_relu(target + sources[w] + edge * similarity[u][w], 0.2)).exp() for w in sources
            }
            heads.append(sum(exps[w] / sum(exps.values()) * sources[w] for w in sources))
        updated.append(torch.cat(heads) + layer.bias)
    return updated


def graph_reason(module, config, text, image):
    nodes = [x + module.modality[0] for x in text] + [x + module.modality[1] for x in image]  # 4
    similarity = [[cos(a, b) for b in nodes] for a in nodes]  # 5
    every = range(len(nodes))
    edges = {(u, w) for u in every for w in every if similarity[u][w] > config.threshold or u == w}
    for u in range(len(text)):
        for w in sorted(every[len(text) :], key=lambda w: -similarity[u][w].item())[: config.forced_edges]:
            edges |= {(u, w), (w, u)}
    neighbours = [[w for w in every if (u, w) in edges] for u in every]
    first = [gelu(x) for x in gatv2(module.first, nodes, neighbours, similarity)]  # 7
    second = gatv2(module.second, first, neighbours, similarity)
    pairs = [((u, w) in edges, (u < len(text)) != (w < len(text))) for u in every for w in every if u != w]
    return second[: len(text)], second[len(text) :], pairs


def gated(module, a, b):  # 9 and 10, or 14
    s = cos(a, b)
    d = (1 - s).clamp(0, 2)
    return d, torch.sigmoid(mlp(module.gate, torch.stack([s, d, s**2])))[0] * d


def interact(module, a, b):  # 16 and 18
    x = mlp(module.mlp, torch.cat([a, b, (a - b).abs(), a * b]))
    return layer_norm(x, x.shape, module.norm.weight, module.norm.bias)


def project(model, start, words, picture):  # 2
    text = [model.space.text(x) for x in [start, *words]]
    return text[0], text[1:], [] if picture is None else [model.space.image.weight @ x for x in picture]


def edge_shares(pairs):
    crossing = [crosses for linked, crosses in pairs if linked]
    return {
        "edge_density": torch.tensor(len(crossing) / max(len(pairs), 1)),
        "cross_edge_share": torch.tensor(sum(crossing) / max(len(crossing), 1)),
    }


def gccn(model, config, start, words, picture):
    start, words, image = project(model, start, words, picture)
    zero, found = torch.zeros_like(start), {}
    nodes = words + image
    if config.graph:
        text_nodes, image_nodes, pairs = graph_reason(model.graph, config, words, image)
        nodes = text_nodes + image_nodes
        if image:
            found |= edge_shares(pairs)
    z = [sum(nodes) / len(nodes) if nodes else zero]  # 8
    if image and config.contradiction:
        pairs = [gated(model.contradiction, word, patch)[1] for word in words for patch in image[1:]]
        top = sorted(pairs, reverse=True)[: config.top_k]
        found["contradiction"] = sum(top) / len(top) if top else zero[0]  # 11
        z.append(found["contradiction"][None])  # 12
    return mlp(model.classifier, torch.cat([*z, start, *image[:1]])), found  # 1


def hcig(model, config, start, words, picture):
    start, words, image = project(model, start, words, picture)
    zero = torch.zeros_like(start)
    summary, *patches = image or [sum(words) / len(words) if words else zero, start]
    groups = [words[g : g + config.phrase_size] for g in range(0, len(words), config.phrase_size)]
    phrases = [sum(group) / (len(group) + EPS) for group in groups]  # 13
    z, iota, pairs = {}, {}, []
    for level in config.levels:
        if level == "global":  # 18
            z[level], iota[level] = interact(model.fusions[level], start, summary), 1 - cos(start, summary)
            continue
        units, updated = words if level == "token" else phrases, patches
        if config.graph and not image:
            units, _, _ = graph_reason(model.graphs[level], config, units, [])
        elif config.graph:
            units, updated, level_pairs = graph_reason(model.graphs[level], config, units, patches)
            pairs += level_pairs
        weighted, peaks, scores = zero, 0, []
        for unit in units:
            d, i = zip(*(gated(model.incongruity, unit, patch) for patch in updated), strict=True)  # 14
            total = sum(each.exp() for each in d)
            aligned = sum(each.exp() / total * patch for each, patch in zip(d, updated, strict=True))  # 15
            weighted = weighted + max(i) * interact(model.fusions[level], unit, aligned)  # 16
            peaks, scores = peaks + max(i), [*scores, *i]
        z[level], iota[level] = (
            weighted / (peaks + EPS),
            sum(scores) / len(scores) if scores else zero[0],
        )  # 17

    alpha = [zero[0] + 1]
    if len(z) > 1:
        alpha = mlp(model.gate, torch.cat([*z.values(), torch.stack(list(iota.values()))])).softmax(0)  # 19
    alpha = dict(zip(z, alpha, strict=True))
    found = {"incongruity": sum(alpha[level] * iota[level] for level in z)}  # 21
    found |= {f"weight_{level}": alpha[level] for level in z} | {
        f"incongruity_{level}": iota[level] for level in z
    }
    if image and config.graph:
        found |= edge_shares(pairs)
    return mlp(model.classifier, torch.cat([alpha[level] * z[level] for level in z])), found  # 20
