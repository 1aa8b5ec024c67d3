// The staff's pages. The address's fragment says what is open, as in #conversations?run=ID.
//
// A view is `{node, load}`. `load` fetches, and returns the function that draws the result.

import { $, settings, words } from "./common.js";
import { sendUnsent, unsent } from "./console-composer.js";
import { knowledge } from "./console-knowledge.js";
import { approvals, inbox } from "./console-lists.js";
import { appearance, team } from "./console-owner.js";
import { complain, confirmed, toast } from "./console-parts.js";
import { conversations } from "./console-queue.js";
import { change, get, save, saved, session } from "./console-session.js";
import { hasLink, showDoor } from "./console-sign-in.js";
import { stats } from "./console-stats.js";

const REFRESH_MS = 3000;
const ME_MS = 30_000;
const TITLE = document.title;
const VIEWS = { conversations, approvals, inbox, stats, knowledge, appearance, team };

function mayOpen(name) {
  const { owner, has_inbox, has_knowledge } = session.me;
  const rules = {
    inbox: has_inbox,
    knowledge: owner && has_knowledge,
    appearance: owner,
    team: owner,
  };
  return Object.hasOwn(VIEWS, name) && (rules[name] ?? true);
}

function place() {
  const [name, query] = location.hash.slice(1).split("?");
  return [mayOpen(name) ? name : "conversations", Object.fromEntries(new URLSearchParams(query))];
}

async function loadShared() {
  // The inbox is the application's, and its failure must not close the other views.
  const items = session.me.has_inbox ? get("inbox") : Promise.resolve({ items: [] });
  const [counts, pending, inbox] = await Promise.all([
    get("counts"),
    get("pending"),
    items.catch((error) => ({ items: [], error })),
  ]);
  return { counts, pending, inbox };
}

function drawNavigation(name, { counts, pending, inbox }) {
  const forStaff = (run) => run.calls.filter((call) => call.approver !== "user");
  const apart = pending.runs.filter((run) => !run.conversation_id).flatMap(forStaff).length;
  const open = counts.open + inbox.items.length;
  const shown = {
    conversations: open,
    approvals: pending.runs.flatMap(forStaff).length,
    inbox: inbox.error ? "!" : inbox.next ? `${inbox.next}+` : inbox.items.length,
  };
  for (const link of $("nav").querySelectorAll("a")) {
    const its = link.hash.slice(1);
    link.hidden = !mayOpen(its);
    link.ariaCurrent = its === name ? "page" : null;
    if (its in shown) link.lastChild.textContent = shown[its] || "";
  }
  $("#me").textContent = session.me.name;
  document.title = open + apart ? `(${open + apart}) ${TITLE}` : TITLE;
}

/** Leaves nothing of the last person's on the page. */
function clear() {
  session.me = view = undefined;
  for (const node of document.querySelectorAll("#view, #me, #notice, nav .count"))
    node.replaceChildren();
  $("nav").hidden = $("#view").hidden = true;
  document.title = TITLE;
}

let view, lastFailure;
let [latest, loading, meAt] = [0, 0, 0];

async function refresh({ isTimed } = {}) {
  const mine = ++latest;
  const { token } = saved();
  if (token !== session.token) clear();
  session.token = token;
  if (settings.tokens && (hasLink() || !token)) return (clear(), showDoor());
  loading++;
  try {
    if (!session.me || Date.now() - meAt > ME_MS || location.hash === "#team") {
      const me = await get("me");
      if (saved().token !== token) return;
      [session.me, meAt] = [me, Date.now()];
      // Drafts outlast an expired token, but only for the one who wrote them.
      if (saved().name !== me.name) save({ token, name: me.name });
    }
    sendUnsent();
    const shared = await loadShared();
    if (mine !== latest) return;
    const [name, query] = place();
    drawNavigation(name, shared);
    if (document.hidden && isTimed) return;
    if (view?.name !== name) view = { name, ...VIEWS[name](refresh) };
    if (view.node.parentNode !== $("#view")) $("#view").replaceChildren(view.node);
    for (const form of $("#door").querySelectorAll("form")) form.reset();
    $("#door").hidden = true;
    $("nav").hidden = $("#view").hidden = false;
    const show = await view.load(query, shared, isTimed);
    if (mine !== latest) return;
    show?.();
    if (lastFailure === $("#problem").textContent) toast("#problem", "");
    lastFailure = undefined;
  } catch (error) {
    if (mine !== latest) return;
    if (!["unauthorized", "forbidden"].includes(error.code)) {
      complain(error);
      lastFailure = $("#problem").textContent;
      return;
    }
    clear();
    toast("#problem", settings.tokens ? words.ended : error.message);
    if (settings.tokens && saved().token === token) change({ token: undefined });
    if (settings.tokens) showDoor();
  } finally {
    loading--;
  }
}

async function signOut() {
  if (unsent().length && !(await confirmed(words.unsent_sure, words.sign_out))) return;
  save({});
  history.replaceState(null, "", "#conversations");
  refresh();
}

session.refresh = refresh;
Object.assign($("#sign-out"), { hidden: !settings.tokens, onclick: signOut });
for (const event of ["hashchange", "online", "focus"]) addEventListener(event, () => refresh());
addEventListener("storage", () => saved().token !== session.token && refresh());
setInterval(() => !loading && refresh({ isTimed: true }), REFRESH_MS);
refresh();
