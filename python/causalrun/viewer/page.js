// Everything from the run goes in as text nodes, so markup in a prompt or a reply is never markup here.
const find = (selector) => document.querySelector(selector);
const make = (tag, children = [], properties = {}) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...[children].flat(Infinity).filter((child) => child !== null && child !== false));
  return element;
};
const ask = async (path, query) => (await fetch(`${path}?${new URLSearchParams(query)}`)).json();
const shown = (value) => (value === null || value === undefined ? "" : value === true ? "yes" : value === false ? "no" : String(value));
const named = (call) => (call.simulated && !/simulated/i.test(call.agent) ? `${call.agent} (simulated)` : call.agent);
const passage = (title, text) => (text ? [make("h4", title), make("pre", text)] : []);

const chosen = {};
let state = {}, offset = 0, asked = 0, typing;

async function follow() {
  try {
    const before = state;
    state = await ask("state");
    find("#name").textContent = document.title = state.name;
    find("#state").textContent = state.problem ?? (state.texts ? "" : "Reading the replies. The search will cover them in a moment.");
    if (state.facets && JSON.stringify(state.facets) !== JSON.stringify(before.facets)) drawFilters();
    if (state.facets && state.version !== before.version) await list();
  } catch {
    find("#state").textContent = "The viewer has stopped. Run causalrun view again.";
  }
  setTimeout(follow, state.reading ? 300 : 2000);
}

function drawFilters() {
  find("#facets").replaceChildren(...Object.entries(state.facets).map(([column, levels]) => {
    const options = [...new Set([...levels, chosen[`is ${column}`] ?? levels[0]])].map((level) => make("option", level, { value: level }));
    const select = make("select", [make("option", "all", { value: "" }), options], { name: column });
    select.value = chosen[`is ${column}`] ?? "";
    select.onchange = () => {
      if (select.value) chosen[`is ${column}`] = select.value;
      else delete chosen[`is ${column}`];
      list(0);
    };
    return make("label", [column === "_verdict" ? "right or wrong" : column, select]);
  }));
}

async function list(from = offset) {
  const number = ++asked;
  const { total, rows } = await ask("calls", { ...chosen, text: find("#text").value, offset: from });
  if (number !== asked) return;
  offset = from;
  const count = (value) => value.toLocaleString("en");
  find("#count").textContent = total ? `Calls ${count(from + 1)} to ${count(from + rows.length)} of ${count(total)}` : "No call matches.";
  find("#back").disabled = from === 0;
  find("#next").disabled = from + state.page >= total;
  const columns = Object.entries({ repeat: "Repeat", turn: "Turn", status: "Status", judgment: "Answer read", gold: "Gold", _verdict: "", _snippet: "Reply" })
    .filter(([key]) => rows.some((row) => row[key] !== undefined && (row[key] !== null || key === "_snippet")));
  find("thead").replaceChildren(make("tr", ["Agent", "Item", ...columns.map(([, title]) => title)].map((title) => make("th", title))));
  find("tbody").replaceChildren(...rows.map((row) => make("tr", [
    make("td", named(row)),
    make("td", make("button", row.item, { onclick: () => open(row) })),
    columns.map(([key]) => make("td", shown(row[key]), { className: key === "_verdict" ? row[key] ?? "" : "" })),
  ])));
}

async function open(row) {
  const item = await ask("item", { id: row.item, repeat: row.repeat });
  const conversations = new Map();
  for (const call of item.calls) {
    const key = JSON.stringify([call.agent, call.repeat]);
    conversations.set(key, [...(conversations.get(key) ?? []), call]);
  }
  const turn = (call) => [
    passage("Follow-up", item.follow_up[(call.turn ?? 0) - 1]),
    passage("Thinking", call.thinking),
    passage(call.status === "failed" ? "Error" : "Reply", call.reply ?? call.excerpt),
    call.clarification ? [passage("Asked again", item.reminder), passage("Reply", call.clarification)] : [],
    make("p", [
      make("strong", call.status === "answered" ? `Answer read: ${shown(call.judgment)}` : `No answer: ${call.status}`),
      call._verdict && make("span", ` (${call._verdict})`, { className: call._verdict }),
    ]),
  ];
  const { gold, ...facts } = item.facts;
  find("#item").textContent = item.item;
  find("#detail").replaceChildren(make("div", [
    make("p", Object.entries(facts).map(([name, value]) => `${name}: ${shown(value).slice(0, 80)}`).join(" · "), { className: "facts" }),
    passage("System prompt", item.system_prompt),
    passage("Prompt", item.prompt),
    gold !== undefined && make("p", make("strong", `Gold: ${shown(gold)}`)),
    make("div", [...conversations.values()].map((calls) => make("section", [
      make("h3", named(calls[0]) + (item.repeats > 1 ? `, repeat ${calls[0].repeat}` : "")),
      calls.map(turn),
    ], { className: calls[0].agent === row.agent ? "chosen" : "" })), { className: "agents" }),
  ]));
  find("dialog").showModal();
}

find("#filters").onsubmit = (event) => event.preventDefault();
find("#text").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => list(0), 150);
};
find("#back").onclick = () => list(Math.max(offset - state.page, 0));
find("#next").onclick = () => list(offset + state.page);
follow();
