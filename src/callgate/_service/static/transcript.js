// Draws AG-UI messages. Only the application's cards and sources ever become links or images.

import { element, reconcile, words } from "./common.js";

const link = (selector, { title, url }) =>
  url
    ? element(`a${selector}`, { href: url, target: "_blank", rel: "noopener noreferrer" }, title)
    : element(`span${selector}`, {}, title);

// Models write Markdown unasked. Bold, headings and bullets are drawn, and the rest is left as typed.
const emphasised = (text) =>
  text
    .replace(/^#{1,6} +(.+)/gm, (_, title) => `**${title.replaceAll("**", "")}**`)
    .replace(/^( *)[-*] /gm, "$1• ")
    .split(/\*\*([^*\n]+)\*\*/)
    .map((part, index) => (index % 2 ? element("strong", {}, part) : part));

function bubble({ role, name, content, unsent }) {
  const text = content.trim();
  if (unsent)
    return element("p.bubble.own.unsent", {}, text, element("small", {}, `${words.sending}…`));
  if (role === "user")
    return element("p.bubble.own", {}, element("span.unseen", {}, `${words.you}: `), text);
  if (name === "staff")
    return element("p.bubble.staff", {}, element("span.who", {}, words.staff), text);
  return element("p.bubble", {}, element("span.unseen", {}, `${words.ai}: `), emphasised(text));
}

function card(item) {
  const facts = Object.entries(item.facts ?? {});
  return element(
    "article.card",
    {},
    item.image &&
      element("img", {
        alt: "",
        loading: "lazy",
        src: item.image,
        onerror: (e) => e.target.remove(),
      }),
    element(
      "div",
      {},
      element("h2", {}, link("", item)),
      item.highlight && element("p.highlight", {}, item.highlight),
      item.text && element("p.faint", {}, item.text),
      facts.length &&
        element(
          "dl",
          {},
          facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
        ),
    ),
  );
}

const shown = ({ cards, sources }) =>
  element(
    "div.shown",
    {},
    cards.length && element("div.cards", {}, cards.map(card)),
    sources.length &&
      element(
        "p.row.sources",
        {},
        element("span.faint", {}, words.sources),
        sources.map((source) => link(".source", source)),
      ),
  );

function confirmation({ interruptId, text, approver, state, open }, decide) {
  const button = (selector, label, answer) =>
    element(selector, { onclick: () => decide(interruptId, answer) }, label);
  const own = approver === "user";
  const heading =
    state !== "pending" ? words[state] : own ? words.please_confirm : words.awaits_staff;
  const buttons = own
    ? [button("button.primary", words.confirm, true), button("button", words.decline, false)]
    : [button("button", words.withdraw, null)];
  return element(
    `div.confirmation.${state}`,
    { role: "group", ariaLabel: heading },
    element("h2", {}, heading),
    element("p", {}, text),
    open && element("div.row", {}, buttons),
  );
}

/** `open` has the ids of the interrupts that can be answered now. */
export function draw(log, messages, open, decide) {
  const items = [];
  // Cards arrive before the answer that speaks of them, and read better after it.
  let held = [];
  function showHeld() {
    const unique = (kind) => [
      ...new Map(held.flatMap((m) => m[kind]).map((x) => [JSON.stringify(x), x])).values(),
    ];
    if (held.length)
      items.push([{ from: held[0].id, cards: unique("cards"), sources: unique("sources") }, shown]);
    held = [];
  }
  for (const message of messages) {
    if (message.activityType === "shown") {
      held.push({ id: message.id, ...message.content });
    } else if (message.activityType === "confirmation") {
      showHeld();
      const data = { ...message.content, open: open.has(message.content.interruptId) };
      items.push([data, () => confirmation(data, decide)]);
    } else if (["user", "assistant"].includes(message.role) && message.content?.trim()) {
      if (message.role === "user" || message.name) showHeld();
      const { id, content, unsent } = message;
      items.push([{ id, content, unsent }, () => bubble(message)]);
    }
  }
  showHeld();
  const waiting = messages.some(
    ({ content }) => content?.state === "pending" && content.approver === "staff",
  );
  if (waiting && open.size)
    items.push(["waiting", () => element("p.note", {}, words.staff_will_read)]);
  reconcile(log, items);
}
