// Writing a reply or a note. What is typed is kept, and what is sent waits in order until it is in.

import { element, newId, Refusal, words } from "./common.js";
import { change, post, saved, session } from "./console-session.js";

export const unsent = () => saved().unsent ?? [];
const forget = (id) => change({ unsent: unsent().filter((each) => each.id !== id) });
const draftOf = (id) => saved().drafts?.[id] ?? { text: "", kind: "reply" };

function keepDraft(id, draft) {
  const { [id]: _, ...others } = saved().drafts ?? {};
  change({ drafts: draft.text ? { ...others, [id]: draft } : others });
}

export function discard(conversation_id) {
  keepDraft(conversation_id, {});
  change({ unsent: unsent().filter((each) => each.conversation_id !== conversation_id) });
}

async function send({ kind, ...message }) {
  try {
    await post(kind, message);
  } catch (error) {
    if (error.code !== "not_taken") throw error;
    await post("takeover", { conversation_id: message.conversation_id, taken: true });
    await post(kind, message);
  }
}

let sending;
/** Each has an id, so one that is sent again, or by two tabs, arrives once. */
export function sendUnsent() {
  async function sendAll() {
    for (let next; (next = unsent().find((each) => !each.refusal));) {
      try {
        await send(next);
        forget(next.id);
      } catch (error) {
        const mayPass = ["failed", "too_fast", "unauthorized", "explained"].includes(error.code);
        if (!(error instanceof Refusal) || mayPass) return;
        const refused = { ...next, refusal: error.message };
        change({ unsent: unsent().map((each) => (each.id === next.id ? refused : each)) });
      }
    }
  }
  return (sending ??= sendAll().finally(() => (sending = undefined)));
}

export const unsentBubble = ({ id, text, kind, refusal }) =>
  element(
    `p.bubble.unsent.${kind}`,
    {},
    element("span.who", {}, refusal ? `${words.not_sent}: ${refusal}` : words.sending),
    text,
    refusal && element("button", { onclick: () => (forget(id), session.refresh()) }, words.remove),
  );

/** `onSend` is called at once, before the server has the message. */
export function composer(conversation_id, onSend) {
  const draft = draftOf(conversation_id);
  const text = element("textarea", { rows: 2, maxLength: 20_000, value: draft.text });
  const isNote = element("input", { type: "checkbox", checked: draft.kind === "note" });
  const button = element("button.primary");
  const hint = element("span.faint.grow");
  const kind = () => (isNote.checked ? "note" : "reply");
  let isTaken = true;
  function label() {
    text.placeholder = text.ariaLabel = isNote.checked ? words.note_hint : words.reply;
    button.textContent = isNote.checked ? words.add_note : words.send;
    hint.textContent = isNote.checked || isTaken ? "" : words.takes_over;
    node.classList.toggle("note", isNote.checked);
  }
  function remember() {
    if (saved().token === session.token)
      keepDraft(conversation_id, { text: text.value, kind: kind() });
    label();
  }
  async function onsubmit(event) {
    event.preventDefault();
    if (!text.value.trim() || saved().token !== session.token) return;
    const message = { conversation_id, id: newId(), text: text.value.trim(), kind: kind() };
    change({ unsent: [...unsent(), message] });
    text.value = "";
    remember();
    onSend();
    await sendUnsent();
    session.refresh();
  }
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    node.requestSubmit();
  };
  const node = element(
    "form.composer",
    { onsubmit, oninput: remember, update: (state) => ((isTaken = state === "staff"), label()) },
    text,
    element("div.row", {}, element("label.check", {}, isNote, words.note), hint, button),
  );
  return node;
}
