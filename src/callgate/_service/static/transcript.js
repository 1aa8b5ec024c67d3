// Draws AG-UI messages. The server says what is a link, and only a card has an image.

import { element, reconcile, words } from "./common.js";

const link = (selector, { title, url }) =>
  url
    ? element(`a${selector}`, { href: url, target: "_blank", rel: "noopener noreferrer" }, title)
    : element(`span${selector}`, {}, title);

// While a reply streams, until the server has read its Markdown.
export const roughly = (text) =>
  text
    .replace(/^#{1,6} +(.+)/gm, (_, title) => `**${title.replaceAll("**", "")}**`)
    .replace(/^( *)[-*] /gm, "$1• ")
    .split(/\*\*([^*\n]+)\*\*/)
    .map((part, index) => (index % 2 ? element("strong", {}, part) : part));

/** A node of the server's tree: text, or `[tag, properties, ...children]`. */
export function built(node) {
  if (typeof node === "string") return node;
  const [tag, properties, ...children] = node;
  const inside = children.map(built);
  if (tag === "a") return link("", { title: inside, url: properties.href });
  if (/^h\d$/.test(tag)) return element("p", {}, element("strong", {}, inside));
  const made = element(tag, properties, inside);
  if (tag !== "table") return made;
  return element("div.table", { tabIndex: 0, role: "group", ariaLabel: words.table }, made);
}

function bubble({ role, name, content, unsent, markdown }) {
  const text = content.trim();
  if (unsent)
    return element("p.bubble.own.unsent", {}, text, element("small", {}, `${words.sending}…`));
  if (role === "user")
    return element("p.bubble.own", {}, element("span.unseen", {}, `${words.you}: `), text);
  const said = markdown?.map(built);
  if (name === "staff")
    return element("div.bubble.staff", {}, element("span.who", {}, words.staff), said ?? text);
  const who = element("span.unseen", {}, `${words.ai}: `);
  return element("div.bubble", {}, who, said ?? roughly(text));
}

export function stars(rating, rate) {
  const star = (number) =>
    element(
      number <= rating ? "button.lit" : "button",
      {
        ariaLabel: words.stars.replace("{n}", number),
        ariaPressed: String(number === rating),
        onclick: () => rate(number),
      },
      number <= rating ? "★" : "☆",
    );
  const label = rating ? words.rated : words.rate;
  const row = element("span", {}, [1, 2, 3, 4, 5].map(star));
  return element("div.stars", { role: "group", ariaLabel: words.rate }, label, row);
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

/** Only the server's word makes it "Confirmed". Until then it keeps its size, and so its place. */
function confirmation(data, decide) {
  const { interruptId, text, approver, state, edited, problem, open, chosen, waits } = data;
  const button = (selector, label, answer) =>
    element(
      selector,
      {
        disabled: chosen,
        // The second click of a double click may find another card under the pointer.
        onclick: (event) => event.detail > 1 || decide(interruptId, answer),
      },
      label,
    );
  const own = approver === "user";
  const asking = own ? words.please_confirm : words.awaits_staff;
  const unsettled = chosen ? (waits ? words.answer_the_rest : `${words.sending}…`) : asking;
  const settled = problem ? words[`call_${problem}`] : words[own ? state : `staff_${state}`];
  const heading = state === "pending" ? unsettled : settled;
  const buttons = own
    ? [button("button.primary", words.confirm, true), button("button", words.decline, false)]
    : [button("button", words.withdraw, null)];
  return element(
    `div.confirmation.${problem ? "failed" : state}`,
    { role: "group", ariaLabel: heading },
    element("h2", {}, heading),
    element("p", {}, text),
    edited && element("p.faint", {}, words.edited),
    open && state === "pending" && element("div.row", {}, buttons),
  );
}

/** `answerable` has the ids of the interrupts that can be answered now. */
export function draw(log, messages, { answerable, answers, decide }) {
  const waits = messages.some(
    ({ content }) =>
      content?.state === "pending" && content.approver === "user" && !answers.has(content.interruptId),
  );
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
      const { interruptId } = message.content;
      const chosen = answers.has(interruptId);
      const open = answerable.has(interruptId);
      const data = { ...message.content, open, chosen, waits: chosen && waits };
      items.push([data, () => confirmation(data, decide)]);
    } else if (["user", "assistant"].includes(message.role) && message.content?.trim()) {
      if (message.role === "user" || message.name) showHeld();
      items.push([message, bubble]);
    }
  }
  showHeld();
  const waiting = messages.some(
    ({ content }) => content?.state === "pending" && content.approver === "staff",
  );
  if (waiting && answerable.size)
    items.push(["waiting", () => element("p.note", {}, words.staff_will_read)]);
  reconcile(log, items);
}
