// One conversation: who has it, what was said, and the box to answer in.

import { element, settings, words } from "./common.js";
import { callDetails, decision } from "./console-calls.js";
import { composer, discard, unsent, unsentBubble } from "./console-composer.js";
import { inboxCard } from "./console-lists.js";
import {
  action,
  button,
  complain,
  confirmed,
  draw,
  field,
  fill,
  nameOf,
  orEmpty,
  tag,
  time,
  toast,
} from "./console-parts.js";
import { get, post, session } from "./console-session.js";
import { built } from "./transcript.js";

const ENTRIES_READ = 300; // as many as the service gives at once
const PAUSE_MS = 120_000; // after one this long, the time is shown again

export const stateTag = (state) =>
  state && state !== "assistant" && tag(state === "staff" ? "taken" : state);

function bubble({ kind, text, by, markdown }) {
  const [style, who] = {
    user: ["", element("span.unseen", {}, `${words.customer}: `)],
    staff: [".own", element("span.who", {}, by)],
    note: [".note", element("span.who", {}, `${words.note}: ${by}`)],
    assistant: [".assistant", element("span.who", {}, words.assistant)],
  }[kind];
  return element(`div.bubble${style}`, {}, who, markdown?.map(built) ?? text);
}

function ending({ status, reason, cause }) {
  const why = words[`why_${reason}`] ?? (status === "stopped" && words.why_limit);
  const text = [words[status], why, status === "failed" && cause].filter(Boolean).join(": ");
  return tag(status, text);
}

function turn(all, at, position) {
  const entry = all[at];
  if (!entry.steps) {
    const text = fill(words[`event_${entry.kind}`], { name: entry.by });
    return [[entry, () => element("p.faint.event", {}, text)]];
  }
  const isSoonAfter = new Date(entry.created) - new Date(all[at - 1]?.created) < PAUSE_MS;
  const items = isSoonAfter ? [] : [[["time", entry.id], () => time(entry.created)]];
  for (const [index, step] of entry.steps.entries()) {
    if (step.kind !== "call") items.push([[entry.id, index, step], () => bubble(step)]);
    else if (step.outcome !== "pending") items.push([[entry.id, step], () => callDetails(step)]);
    else {
      const said = all.slice(at + 1).flatMap((each) => each.steps?.[0] ?? []);
      const since = said.filter(({ kind }) => kind === "user").map(({ text }) => text);
      items.push([[entry.id, step.id], () => decision(entry.id, step), { since, position }]);
    }
  }
  const { id, status, reason, cause } = entry;
  if (["running", "stopped", "failed"].includes(status))
    items.push([{ id, status, reason, cause }, ending]);
  return items;
}

async function forget({ user, conversation_id }) {
  const { guest_conversations: count, items, kept } = await get("forget", { user });
  const isSure = await confirmed(
    words.forget,
    words.forget_confirm,
    element("p", {}, fill(words.forget_sure, { name: nameOf(user) })),
    count && element("p", {}, fill(words.forget_guests, { count })),
    items.length && [
      element("strong.danger", {}, words.forget_open),
      element(
        "ul",
        {},
        items.map(({ title }) => element("li", {}, title)),
      ),
    ],
    kept && element("p", {}, kept),
  );
  if (!isSure) return;
  const { notes = [] } = await post("forget", { user });
  discard(conversation_id);
  // The notes are in English, and the dialog has said in any language what stays.
  toast("#notice", [words.forgotten, ...(settings.language === "en" ? notes : [])].join(" "));
  location.hash = "conversations";
}

function assigning({ conversation_id, assignee }) {
  const { name, members } = session.me;
  const names = new Set([name, ...members.map((each) => each.name), assignee].filter(Boolean));
  const onchange = () =>
    post("assign", { conversation_id, assignee: select.value || null })
      .catch(complain)
      .then(session.refresh);
  const options = [new Option(words.unassigned, ""), ...[...names].map((n) => new Option(n, n))];
  const select = element("select", { onchange }, options);
  return Object.assign(field(words.assignee, select), {
    update: (now) => (select.value = now ?? ""),
  });
}

function controls(open, seen) {
  const { conversation_id, state } = open;
  const changing = (selector, label, path, body) => [
    [label, selector],
    () => action(selector, label, () => post(path, { conversation_id, seen: seen(), ...body })),
  ];
  const members = session.me.members.map((each) => each.name);
  const isListed = [null, session.me.name, ...members].includes(open.assignee);
  return [
    ["assistant", "waiting"].includes(state) &&
      changing(".primary", words.take_over, "takeover", { taken: true }),
    ["staff", "waiting"].includes(state) &&
      changing("", words.hand_back, "takeover", { taken: false }),
    state === "closed" && changing(".primary", words.reopen, "close", { closed: false }),
    state && state !== "closed" && changing("", words.close_conversation, "close"),
    state && [[members, isListed || open.assignee], () => assigning(open), open.assignee],
  ].filter(Boolean);
}

const title = ({ conversation_id, user, state, contact, rating }) =>
  element(
    "div.row",
    {},
    element("a.button.back", { href: "#conversations" }, words.back),
    element("h2", {}, nameOf(user)),
    stateTag(state),
    contact && element("span.faint", {}, `${words.contact}: ${contact}`),
    rating && element("span.faint", {}, `${words.rating}: ${rating}/5`),
    user &&
      session.me.owner &&
      action(".danger", words.forget, () => forget({ user, conversation_id })),
  );

/** For the conversation or run that `query` names. */
export function reader(query) {
  let open, tickets;
  let pages = 1;
  const [heading, tools, box] = [element("div"), element("div.row.tools"), element("div")];
  const turns = element("div.turns", { tabIndex: 0, role: "log", ariaLabel: words.transcript });
  const older = () => button("", words.older, () => (pages++, session.refresh()));

  function drawTurns(toEnd) {
    const atEnd = toEnd || turns.scrollHeight - turns.scrollTop - turns.clientHeight < 80;
    const all = [...open.entries, ...(open.events ?? [])].sort((a, b) => a.position - b.position);
    const ids = new Set(open.entries.map((entry) => entry.id));
    const isOnItsWay = ({ conversation_id, kind, id }) =>
      conversation_id === open.conversation_id &&
      !ids.has(`${kind === "note" ? kind : "staff"}:${id}`);
    const items = [
      ...(open.hasOlder ? [["older", older]] : []),
      ...all.flatMap((_, at) => turn(all, at, open.position)),
      ...(open.customer_unread
        ? [["unseen", () => element("p.faint.own", {}, words.not_seen)]]
        : []),
      ...tickets.map((item) => [["item", item.id], () => inboxCard(item), item]),
      ...unsent()
        .filter(isOnItsWay)
        .map((message) => [message, unsentBubble]),
    ];
    draw(turns, orEmpty(items));
    if (atEnd) turns.scrollTop = turns.scrollHeight;
  }

  async function read() {
    const found = await get("conversation", query);
    const places = (part) => [...part.entries, ...(part.events ?? [])].map((e) => e.position);
    let part = found;
    for (let page = 1; page < pages && places(part).length; page++) {
      part = await get("conversation", { ...query, before: Math.min(...places(part)) });
      found.entries.unshift(...part.entries);
      found.events.unshift(...(part.events ?? []));
    }
    return { ...found, hasOlder: found.position > ENTRIES_READ && Math.min(...places(found)) > 2 };
  }

  return {
    node: element("div.reader", {}, element("header", {}, heading, tools), turns, box),
    async load({ inbox }) {
      const found = await read();
      return () => {
        const isFirst = !open;
        const { conversation_id, user, state, contact, rating, position } = (open = found);
        tickets = inbox.items.filter(
          (i) => i.user === user && i.conversation === open.conversation,
        );
        draw(heading, [[{ conversation_id, user, state, contact, rating }, title]]);
        draw(
          tools,
          controls(open, () => open.position),
        );
        const writing = () => composer(conversation_id, () => drawTurns(true));
        draw(box, conversation_id ? [[conversation_id, writing, state]] : []);
        drawTurns(isFirst);
        if (isFirst && document.activeElement.type !== "search") turns.focus();
        // With no focus, the console may be on a screen that nobody is looking at.
        if (open.unread && document.hasFocus())
          post("read", { conversation_id, position }).then(session.refresh, () => {});
      };
    },
  };
}
