// The queue, beside the conversation that is open.

import { element, words } from "./common.js";
import { button, draw, empty, linkTo, nameOf, orEmpty, tag, time } from "./console-parts.js";
import { reader, stateTag } from "./console-reader.js";
import { get } from "./console-session.js";

const QUEUES = ["waiting", "mine", "unread", "closed", "all"];

const row = ({ href, user, moment, text, state, unread, isOpen }) =>
  element(
    "a",
    { href, ariaCurrent: isOpen ? "true" : null },
    element("p.row", {}, element("strong.grow", {}, nameOf(user)), moment && time(moment)),
    element(
      "p.row",
      {},
      element("span.grow.faint", {}, text),
      unread ? tag("unread") : stateTag(state),
    ),
  );

function conversationRow(found, isWaiting) {
  const { user, unread } = found;
  const text = found.latest || found.title;
  const state = isWaiting && found.state !== "staff" ? "waiting" : found.state;
  const moment = found.state === "waiting" ? found.since : found.active;
  return { href: linkTo(found), user, moment, text, state, unread };
}

function itemRow(item) {
  const href = item.user && item.conversation ? linkTo(item) : "#inbox";
  return { href, user: item.user, moment: item.created, text: item.title, id: item.id };
}

export function conversations(refresh) {
  let queue = history.state?.queue ?? "waiting";
  let pages = 1;
  let searched, typing, reading;
  const relist = () => {
    [pages, searched] = [1, undefined];
    refresh();
  };
  const search = element("input", {
    type: "search",
    ariaLabel: words.search,
    placeholder: words.search,
    maxLength: 200,
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(relist, 250);
    },
  });
  const choose = (name) => () => {
    [queue, search.value] = [name, ""];
    history.replaceState({ queue }, "");
    relist();
  };
  const tabs = QUEUES.map((name) =>
    button("", [words[`queue_${name}`], " ", element("span.count")], choose(name)),
  );
  const list = element("div.found");
  const older = button("", words.older, () => (pages++, (searched = undefined), refresh()));
  const pane = element("div.pane");
  const queues = element("div.queues", { role: "group", ariaLabel: words.queues }, tabs);
  const finder = element("div.finder", {}, search, queues, list, older);
  const node = element("section.conversations", { ariaLabel: words.conversations }, finder, pane);

  async function listing(q) {
    const all = [];
    let before = "";
    for (let page = 0; page < pages && before !== null; page++) {
      const found = await (q
        ? get("conversations", { q, before })
        : get("queue", { view: queue, before }));
      all.push(...(found.runs ?? found.conversations));
      before = found.before;
    }
    return { all, more: before !== null, q };
  }

  return {
    node,
    async load(query, shared, isTimed) {
      const key = JSON.stringify(query);
      const isReading = Boolean(query.run || query.conversation || query.conversation_id);
      if (reading?.key !== key) reading = isReading ? { key, ...reader(query) } : undefined;
      const [q, open] = [search.value.trim(), reading];
      // A search reads the whole store, so only an action repeats it.
      const listed = isTimed && q && searched?.q === q ? searched : listing(q);
      const [found, showOpen] = await Promise.all([listed, open?.load(shared)]);
      return () => {
        searched = found;
        const isWaiting = !q && queue === "waiting";
        const rows = found.all.map((each) => conversationRow(each, isWaiting));
        if (isWaiting) rows.push(...shared.inbox.items.map(itemRow));
        const marked = rows.map((each) => ({ ...each, isOpen: each.href === location.hash }));
        draw(list, orEmpty(marked.map((each) => [each, row])));
        older.hidden = !found.more;
        const { counts, inbox } = shared;
        const shown = { ...counts, waiting: counts.waiting + inbox.items.length };
        QUEUES.forEach((name, place) => {
          tabs[place].ariaPressed = String(!q && name === queue);
          tabs[place].lastChild.textContent = shown[name] || "";
        });
        node.classList.toggle("reading", isReading);
        const content = open ? open.node : empty(words.choose)[1]();
        if (pane.firstChild !== content) pane.replaceChildren(content);
        showOpen?.();
        history.replaceState({ queue }, ""); // so that a reload keeps the queue
      };
    },
  };
}
