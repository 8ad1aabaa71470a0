// Users' text reaches the page only as an Option's text, or through Tabulator's escaping formatters.
"use strict";

const byId = (id) => document.getElementById(id);
const ANY_OTHER = "any other model";
const ERRORS = {
  wrong: (post) => post.wrong,
  right: (post) => !post.wrong,
  "false positive": (post) => post.wrong && post.predCode === 1,
  "false negative": (post) => post.wrong && post.predCode === 0,
};

async function readData() {
  const bytes = Uint8Array.from(atob(byId("data").textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A choice that is still on offer is kept.
function offer(id, values, unset) {
  const select = byId(id);
  const kept = select.value;
  const options = values.map((value) => new Option(value, value));
  select.replaceChildren(...(unset ? [new Option(unset, "")] : []), ...options);
  if (values.includes(kept)) select.value = kept;
  select.disabled = values.length === 0;
}

const distinct = (values) => [...new Set(values)].sort();

function postsOf(dataset, model, others) {
  return dataset.id.map((id, row) => ({
    id,
    label: dataset.classes[dataset.label[row]],
    pred: dataset.classes[model.pred[row]],
    predCode: model.pred[row],
    wrong: model.pred[row] !== dataset.label[row],
    percent: model.percent[row],
    dissent: others.filter((other) => other.pred[row] !== model.pred[row]).map((other) => other.name),
    category: model.category?.[row] ?? "",
    communities: dataset.communities?.[row] ?? [],
    text: dataset.text?.[row],
    thumbnail: dataset.thumbnail && `data:image/jpeg;base64,${dataset.thumbnail[row]}`,
  }));
}

function passes(post) {
  const [error, rival, category, community, search] = ["error", "rival", "category", "community", "search"].map(
    (id) => byId(id).value,
  );
  return (
    (!error || ERRORS[error](post)) &&
    (!rival || (rival === ANY_OTHER ? post.dissent.length > 0 : post.dissent.includes(rival))) &&
    (!category || post.category === category) &&
    (!community || post.communities.includes(community)) &&
    post.id.includes(search.trim())
  );
}

function columnsOf(dataset, model, others) {
  const revealed = byId("reveal")?.checked;
  const size = { width: "160px", height: "160px" };
  return [
    { title: "id", field: "id", sorter: "alphanum", minWidth: 170 },
    revealed && dataset.thumbnail && { title: "image", field: "thumbnail", formatter: "image", formatterParams: size, width: 172 },
    revealed && { title: "text", field: "text", formatter: "textarea", widthGrow: 3 },
    { title: "label", field: "label" },
    { title: "prediction", field: "pred" },
    { title: dataset.classes.length === 2 ? "positive (%)" : "probability (%)", field: "percent", sorter: "number" },
    { title: `dissenters, of ${others.length}`, field: "dissenters", sorter: "number" },
    model.category && { title: "reliance category", field: "category" },
    dataset.communities && { title: "communities", field: "named", widthGrow: 2 },
  ].filter(Boolean);
}

function show(datasets, table) {
  const dataset = datasets[byId("dataset").selectedIndex];
  offer("model", dataset.models.map((each) => each.name));
  const model = dataset.models[byId("model").selectedIndex];
  const others = dataset.models.filter((each) => each !== model && each.name !== "majority");
  offer("error", Object.keys(ERRORS).slice(0, dataset.classes.length === 2 ? 4 : 2), "all");
  offer("rival", others.length ? [ANY_OTHER, ...others.map((each) => each.name)] : [], "no filter");
  offer("category", distinct(model.category ?? []), "all");
  offer("community", distinct((dataset.communities ?? []).flat()), "all");

  const posts = postsOf(dataset, model, others).filter(passes);
  table.clearData();
  table.setColumns(columnsOf(dataset, model, others));
  table.setData(posts.map((post) => ({ ...post, dissenters: post.dissent.length, named: post.communities.join(", ") })));
  byId("count").textContent = `${posts.length.toLocaleString("en")} of ${dataset.id.length.toLocaleString("en")} posts`;
}

readData().then((datasets) => {
  if (datasets.length === 0) {
    byId("count").textContent = "This study has no posts to show.";
    return;
  }
  offer("dataset", datasets.map((each) => each.title));
  const table = new Tabulator("#posts", { height: "30rem", layout: "fitColumns", placeholder: "No post matches." });
  table.on("tableBuilt", () => {
    show(datasets, table);
    byId("filters").addEventListener("submit", (event) => event.preventDefault());
    byId("search").addEventListener("input", () => show(datasets, table));
    byId("explorer").addEventListener("change", (event) => event.target.id === "search" || show(datasets, table));
  });
});
