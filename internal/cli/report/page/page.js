"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const facets = ["policy", "namespace", "severity"];
const verdicts = ["pass", "fail", "warn", "error", "skip"];
const pageSize = 200;
let shown = pageSize;

// Strings among the children become text nodes, so nothing from the cluster is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const byId = id => document.getElementById(id);
const number = n => n.toLocaleString("en");
const size = counts => verdicts.reduce((n, verdict) => n + counts[verdict], 0);
const sum = cells => Object.fromEntries(verdicts.map(v => [v, cells.reduce((n, cell) => n + cell[v], 0)]));
const severityOrder = (a, b) => data.severities.indexOf(a) - data.severities.indexOf(b);

function drawTotals(total) {
  byId("totals").replaceChildren(...verdicts.map(verdict =>
    element("div", verdict, element("dt", "", verdict), element("dd", "", number(total[verdict])))));
  let end = 0;
  const judged = size(total) - total.skip; // skips fall past the ring's end, unless there is nothing else
  const slices = verdicts.map(verdict => `var(--${verdict}) 0 ${end += total[verdict] / (judged || 1)}turn`);
  const rate = judged ? `${Math.floor(100 * total.pass / judged)}%` : "–";
  byId("rate").textContent = rate;
  byId("ring").ariaLabel = `${rate} of results pass`;
  byId("ring").style.background =
    `radial-gradient(closest-side, var(--card) 72%, transparent 73%), conic-gradient(${slices})`;
}

function bar(counts, longest) {
  return element("div", "", ...verdicts.filter(verdict => counts[verdict]).map(verdict => {
    const part = element("span", verdict);
    part.style.width = `${100 * counts[verdict] / longest}%`;
    part.title = `${number(counts[verdict])} ${verdict}`;
    return part;
  }));
}

function drawGroups(cells, by) {
  const groups = [...Map.groupBy(cells, cell => cell[by])].map(([name, members]) => ({ name, ...sum(members) }));
  groups.sort((a, b) =>
    by === "severity" ? severityOrder(a.name, b.name) : b.fail - a.fail || a.name.localeCompare(b.name));
  const longest = Math.max(...groups.map(size));
  byId("groups").replaceChildren(...groups.map(group => element("tr", "",
    element("td", "", group.name),
    element("td", "chart", bar(group, longest)),
    ...verdicts.map(verdict => element("td", "count", number(group[verdict]))))));
}

function drawFindings(findings) {
  const rows = findings.slice(0, shown);
  byId("findings").replaceChildren(...rows.map(f => element("tr", "",
    element("td", "", element("span", `badge ${f.result}`, f.result)),
    ...[f.severity, f.namespace, f.resource, `${f.policy}/${f.rule}`, f.message].map(text => element("td", "", text)))));
  const all = sum(data.cells);
  const leftOut = all.fail + all.warn + all.error - data.findings.length;
  byId("shown").textContent = `Showing ${number(rows.length)} of ${number(findings.length)}.` +
    (leftOut ? ` ${number(leftOut)} more did not fit in this page; use --namespace to see them.` : "");
  byId("more").hidden = rows.length === findings.length;
}

function draw() {
  const wanted = Object.fromEntries(new FormData(form));
  const fits = item => facets.every(facet => !wanted[facet] || item[facet] === wanted[facet]);
  const search = wanted.search.toLowerCase();
  const cells = data.cells.filter(fits);
  drawTotals(sum(cells));
  drawGroups(cells, wanted.by || data.by);
  drawFindings(data.findings.filter(f => fits(f) && (!wanted.result || f.result === wanted.result) &&
    `${f.resource} ${f.policy}/${f.rule} ${f.message}`.toLowerCase().includes(search)));
}

for (const facet of facets) {
  const values = [...new Set(data.cells.map(cell => cell[facet]))];
  values.sort(facet === "severity" ? severityOrder : undefined);
  form.elements[facet].append(...values.map(value => new Option(value, value)));
}

// The filters live in the address, so that a view can be bookmarked.
const address = new URLSearchParams(location.hash.slice(1));
for (const input of form.elements) input.value = address.get(input.name) ?? (input.name === "by" ? data.by : "");

document.addEventListener("input", () => {
  shown = pageSize;
  history.replaceState(null, "", "#" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  draw();
});
form.addEventListener("submit", event => event.preventDefault());
byId("more").addEventListener("click", () => {
  shown += pageSize;
  draw();
});
draw();
