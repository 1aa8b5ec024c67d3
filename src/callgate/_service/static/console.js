// The staff's pages. The address's fragment says what is open, as in #conversations?run=ID.

import {
  $,
  element,
  explain,
  keptIn,
  newId,
  reconcile,
  request,
  settings,
  words,
} from "./common.js";
import { plots } from "./plots.js";

const REFRESH_SECONDS = 4;
const saved = keptIn("sessionStorage");

const get = async (path, query) =>
  (await request(`staff/${path}`, { token: saved.token, query })).json();

/** Change something, then show how things stand. Tells whether it worked. */
async function post(path, body) {
  try {
    await request(`staff/${path}`, { token: saved.token, body });
  } catch (error) {
    return complain(error);
  }
  await refresh();
  return true;
}

let complaint;
function complain(error) {
  const refused = ["unauthorized", "forbidden"].includes(error.code);
  if (refused && settings.tokens) signOut();
  $("#problem").textContent = explain(error);
  clearTimeout(complaint);
  complaint = setTimeout(() => ($("#problem").textContent = ""), 8000);
}

function place() {
  const [view, query] = location.hash.slice(1).split("?");
  return {
    view: Object.hasOwn(VIEWS, view) ? view : "conversations",
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

// A run that belongs to no conversation is named by its own id.
function address({ conversation_id, user, conversation, id }) {
  if (conversation_id) return { conversation_id };
  return user && conversation ? { user, conversation } : { run: id };
}
const linkTo = (run) => `#conversations?${new URLSearchParams(address(run))}`;
const nameOf = (user) =>
  user?.replace(/^guest-([0-9a-f]{6})[0-9a-f]{26}$/, `${words.guest} $1`) ?? words.nobody;
const tag = (kind, text = words[kind] ?? kind) => element(`span.tag.${kind}`, {}, text);
const button = (selector, label, onclick) => element(`button${selector}`, { onclick }, label);
const empty = (text) => [text, () => element("p.empty", {}, text)];
const orEmpty = (items) => (items.length ? items : [empty(words.nothing)]);

function time(moment) {
  const date = new Date(moment);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString(settings.language, {
    timeStyle: "short",
    ...(!today && { dateStyle: "medium" }),
  });
  return element("time.faint", { dateTime: moment }, text);
}

function decision({ run, call, linked }) {
  const reason = element("input", {
    placeholder: words.reason,
    ariaLabel: words.reason,
    maxLength: 1000,
  });
  const decide = (approved) => () =>
    post("decide", { run: run.id, call: call.id, approved, reason: reason.value });
  return element(
    "div.panel",
    {},
    element(
      "p.row",
      {},
      linked && [element("a", { href: linkTo(run) }, nameOf(run.user)), time(run.created)],
      tag("pending", call.approver === "user" ? words.for_user : words.for_staff),
    ),
    call.description && element("h3", {}, call.description),
    linked && element("p.text.faint", {}, run.question),
    element(
      "pre",
      {},
      `${call.name} ${JSON.stringify(call.arguments, null, 1).replace(/\n */g, " ")}`,
    ),
    element(
      "div.row",
      {},
      button(".primary", words.approve, decide(true)),
      button("", words.decline, decide(false)),
      reason,
    ),
  );
}

const callDetails = (call) =>
  element(
    "details",
    {},
    element(
      "summary",
      {},
      element("code", {}, call.name),
      tag(call.outcome, call.outcome),
      element("span.faint", {}, `${Math.round(call.seconds * 1000)} ms`),
    ),
    element("p.faint", {}, words.arguments),
    element("pre", {}, JSON.stringify(call.arguments, null, 2)),
    call.result && [element("p.faint", {}, words.result), element("pre", {}, call.result)],
    call.decided_by && element("p.faint", {}, `${words.decided_by}: ${call.decided_by}`),
  );

function line({ kind, text, by }) {
  if (kind === "user") return element("p.bubble", {}, text);
  if (kind === "staff") return element("p.bubble.own", {}, element("span.who", {}, by), text);
  if (kind === "note")
    return element("p.bubble.own", {}, element("span.who", {}, `${words.note}: ${by}`), text);
  return element("p.bubble.assistant", {}, element("span.who", {}, words.assistant), text);
}

function turn(entry) {
  const items = [[["time", entry.id], () => time(entry.created)]];
  for (const [index, step] of entry.steps.entries()) {
    if (step.kind !== "call") items.push([[entry.id, index, step], () => line(step)]);
    else if (step.outcome === "pending")
      items.push([{ run: { id: entry.id }, call: step }, decision]);
    else items.push([[entry.id, step], () => callDetails(step)]);
  }
  const { status, reason } = entry;
  if (["running", "stopped", "failed"].includes(status)) {
    items.push([
      [entry.id, status],
      () => tag(status, [words[status], reason].filter(Boolean).join(": ")),
    ]);
  }
  return items;
}

async function forget(user) {
  if (confirm(`${words.forget_sure} ${nameOf(user)}?`) && (await post("forget", { user })))
    location.hash = "conversations";
}

const heading = ({ user, conversation_id, taken_by }) =>
  element(
    "div.row",
    {},
    element("a.button.back", { href: "#conversations" }, words.back),
    element(
      "h2.grow",
      {},
      nameOf(user),
      " ",
      taken_by && tag("taken", `${words.taken}: ${taken_by}`),
    ),
    conversation_id &&
      button(taken_by ? "" : ".primary", taken_by ? words.hand_back : words.take_over, () =>
        post("takeover", { conversation_id, taken: !taken_by }),
      ),
    user && button(".danger", words.forget, () => forget(user)),
  );

function stateTag({ state, status }) {
  if (state !== "assistant") return tag(state === "staff" ? "taken" : state);
  return status && status !== "done" && tag(status);
}

const listed = (run) =>
  element(
    "a",
    { href: linkTo(run), ariaCurrent: run.open ? "true" : null },
    element("p.row", {}, element("strong.grow", {}, nameOf(run.user)), time(run.created)),
    element(
      "p.row",
      {},
      element("span.grow.faint", {}, run.question),
      stateTag(run),
    ),
  );

let replyTo;
let inboxStart = 0;
let pages = 1;
let searched; // a search reads the whole store, so only an action repeats it
async function search() {
  const runs = [];
  let before = "";
  for (let page = 0; page < pages && before !== null; page++) {
    const found = await get("conversations", { q: $("#search").value, before });
    runs.push(...found.runs);
    before = found.before;
  }
  return { runs, more: before !== null };
}

const inboxItem = (item) =>
  element(
    "article.panel",
    {},
    element(
      "div.row",
      {},
      element("h3.grow", {}, item.title),
      item.user && element("span.faint", {}, nameOf(item.user)),
      item.created && time(item.created),
    ),
    item.text && element("p.text", {}, item.text),
    element(
      "div.row",
      {},
      item.closable && button(".primary", words.close, () => post("inbox/close", { id: item.id })),
      item.user && item.conversation && element("a.button", { href: linkTo(item) }, words.open),
    ),
  );

// Each fetches, and returns what draws the result.
const VIEWS = {
  async conversations(query) {
    const reading = Boolean(query.run || query.conversation || query.conversation_id);
    const listing = ($("#search").value && searched) || search();
    const [found, open] = await Promise.all([listing, reading && get("conversation", query)]);
    return () => {
      searched = found;
      const turns = $("#turns");
      const atEnd =
        turns.shows !== location.hash ||
        turns.scrollHeight - turns.scrollTop - turns.clientHeight < 80;
      $("#conversations").classList.toggle("reading", reading);
      reconcile(
        $("#found"),
        orEmpty(found.runs.map((run) => [{ ...run, open: linkTo(run) === location.hash }, listed])),
      );
      $("#older").hidden = !found.more;
      const { entries, user, conversation_id, taken_by } = open || {};
      const about = { user, conversation_id, taken_by };
      replyTo = conversation_id;
      reconcile($("#heading"), open ? [[about, heading]] : []);
      reconcile(turns, open ? orEmpty(entries.flatMap(turn)) : [empty(words.choose)]);
      $("#reply").hidden = !about.taken_by;
      if (turns.shows !== location.hash) $("#reply").reset();
      turns.shows = location.hash;
      if (atEnd) turns.scrollTop = turns.scrollHeight;
    };
  },
  async approvals(_, { pending }) {
    const { runs } = await pending;
    const items = runs.flatMap(({ calls, ...run }) =>
      calls.map((call) => [{ run, call, linked: true }, decision]),
    );
    return () => reconcile($("#approvals > div"), orEmpty(items));
  },
  async inbox(_, { inbox }) {
    const { items, next } = await inbox;
    const turnTo = (start, label) => [
      [label, start],
      () => button("", label, () => ((inboxStart = start), refresh())),
    ];
    const drawn = orEmpty(items.map((item) => [item, inboxItem]));
    if (next) drawn.push(turnTo(next, words.more));
    if (inboxStart) drawn.push(turnTo(0, words.back));
    return () => reconcile($("#inbox > div"), drawn);
  },
  async stats() {
    const stats = await get("stats");
    return () => $("#stats > div").replaceChildren(...plots(stats, nameOf));
  },
};

let latest = 0;
let loading = 0;
async function refresh({ timed } = {}) {
  if (!timed) searched = null;
  if (settings.tokens && !saved.token) return signOut();
  const mine = ++latest;
  const { view, query } = place();
  loading++;
  try {
    const pending = get("pending");
    const inbox = get("inbox", { start: inboxStart });
    // The inbox is the application's, and its failure must not close the other views.
    const unread = inbox
      .then(({ items, next }) => (next ? `${next}+` : inboxStart + items.length || ""))
      .catch(() => "!");
    unread.then((count) => mine === latest && ($("#unread").textContent = count));
    const [{ runs }, show] = await Promise.all([pending, VIEWS[view](query, { pending, inbox })]);
    if (mine !== latest) return;
    showSignIn(false);
    for (const section of $("main").children) section.hidden = section.id !== view;
    for (const link of $("nav").querySelectorAll("a"))
      link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
    $("#waiting").textContent =
      runs.flatMap((run) => run.calls).filter((call) => call.approver !== "user").length || "";
    show();
  } catch (error) {
    complain(error);
  } finally {
    loading--;
  }
}

function showSignIn(shown) {
  $("#sign-in").hidden = !shown;
  $("nav").hidden = $("main").hidden = shown;
}

function signOut() {
  latest++;
  saved.token = undefined;
  showSignIn(true);
}

$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  saved.token = event.target.elements.token.value.trim();
  $("#problem").textContent = "";
  event.target.reset();
  refresh();
};
Object.assign($("#sign-out"), { hidden: !settings.tokens, onclick: signOut });

let replyId = newId(); // kept until the reply is in, so that sending it again adds no twin
$("#reply").oninput = () => (replyId = newId());
$("#reply").onsubmit = async (event) => {
  event.preventDefault();
  if (
    await post("reply", { conversation_id: replyTo, id: replyId, text: event.target.elements.text.value })
  )
    event.target.reset();
};

let typing;
$("#search").oninput = () => {
  pages = 1;
  clearTimeout(typing);
  typing = setTimeout(refresh, 250);
};
$("#older").onclick = () => {
  pages++;
  refresh();
};
addEventListener("hashchange", refresh);
setInterval(
  () => !document.hidden && !loading && place().view !== "stats" && refresh({ timed: true }),
  REFRESH_SECONDS * 1000,
);
refresh();
