// Approvals and the inbox. No card moves while one of them is open: what is over stays in place.

import { element, words } from "./common.js";
import { callDetails, decision } from "./console-calls.js";
import { action, button, linkTo, nameOf, sheet, tag, time } from "./console-parts.js";
import { get, post } from "./console-session.js";

/** `show` takes `[key, make, latest]`. A card that is no longer among them is told to `end`. */
function steadyList() {
  const cards = new Map();
  const nothing = element("p.empty", {}, words.nothing);
  const node = element("div");
  function show(items) {
    const current = new Set();
    for (const [key, make, latest] of items) {
      current.add(key);
      if (!cards.has(key)) cards.set(key, node.appendChild(make()));
      cards.get(key).update?.(latest);
    }
    for (const [key, card] of cards) {
      if (current.has(key)) continue;
      const hadFocus = card.contains(document.activeElement);
      card.style.height = `${card.offsetHeight}px`;
      card.classList.add("over");
      card.tabIndex = 0;
      card.end();
      if (hadFocus) card.focus({ preventScroll: true });
      cards.delete(key);
    }
    if (cards.size) nothing.remove();
    else if (!node.children.length) node.append(nothing);
  }
  return { node, show };
}

function approvalCard(run, call) {
  const who = () => [element("a", { href: linkTo(run) }, nameOf(run.user)), time(run.created)];
  const card = decision(run.id, call, ...who());
  card.firstChild.after(element("p.text.faint", {}, run.question));
  const outcome = element("div", {}, tag("expired", words.gone));
  async function follow() {
    if (!card.isConnected) return;
    const found = await get("conversation", { run: run.id }).catch(() => null);
    const entry = found?.entries.find((each) => each.id === run.id);
    const now = entry?.steps.find((step) => step.id === call.id);
    if (now) outcome.replaceChildren(callDetails(now));
    if (!found || ["pending", "queued", "running"].includes(now?.outcome)) setTimeout(follow, 1000);
  }
  card.end = () => {
    card.replaceChildren(element("p.row", {}, who()), outcome);
    follow();
  };
  return card;
}

export function approvals() {
  const list = steadyList();
  return {
    node: sheet(words.approvals, list.node),
    async load(_, { pending }) {
      const items = pending.runs.flatMap((run) =>
        run.calls.map((call) => [`${run.id} ${call.id}`, () => approvalCard(run, call), run]),
      );
      return () => list.show(items);
    },
  };
}

export function inboxCard(item, { linked } = {}) {
  const title = element("h3.grow");
  const text = element("p.text");
  const buttons = element(
    "div.row",
    {},
    item.closable && action(".primary", words.close, () => post("inbox/close", { id: item.id })),
    linked &&
      item.user &&
      item.conversation &&
      element("a.button", { href: linkTo(item) }, words.open),
  );
  return element(
    "article.panel",
    {
      update(latest) {
        if (title.textContent !== latest.title) title.textContent = latest.title;
        if (text.textContent !== latest.text) text.textContent = latest.text;
      },
      end: () => buttons.replaceChildren(tag("ok", words.done)),
    },
    element(
      "div.row",
      {},
      title,
      linked && item.user && element("span.faint", {}, nameOf(item.user)),
      item.created && time(item.created),
    ),
    text,
    buttons,
  );
}

export function inbox(refresh) {
  let pages = 1;
  const list = steadyList();
  const more = button("", words.more, () => (pages++, refresh()));
  return {
    node: sheet(words.inbox, list.node, Object.assign(more, { hidden: true })),
    async load(_, shared) {
      if (shared.inbox.error) throw shared.inbox.error;
      let { items, next } = shared.inbox;
      for (let page = 1; page < pages && next; page++) {
        const found = await get("inbox", { start: next });
        [items, next] = [[...items, ...found.items], found.next];
      }
      return () => {
        list.show(items.map((item) => [item.id, () => inboxCard(item, { linked: true }), item]));
        more.hidden = !next;
      };
    },
  };
}
