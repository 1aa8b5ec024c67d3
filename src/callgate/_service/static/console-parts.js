// The small pieces that the console's views are made of.

import { $, element, explain, reconcile, settings, words } from "./common.js";
import { session } from "./console-session.js";

const DOUBLE_CLICK_MS = 700;

export const fill = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
export const tag = (kind, text = words[kind] ?? kind) => element(`span.tag.${kind}`, {}, text);
export const empty = (text) => [text, () => element("p.empty", {}, text)];
export const orEmpty = (items) => (items.length ? items : [empty(words.nothing)]);
export const field = (label, input) => element("label", {}, label, input);
export const panel = (title, ...children) =>
  element("section.panel", {}, element("h3", {}, title), ...children);
export const sheet = (title, ...children) =>
  element("section.sheet", { tabIndex: 0 }, element("h2", {}, title), ...children);

export const nameOf = (user) =>
  user?.replace(/^guest-([0-9a-f]{6})[0-9a-f]{26}$/, `${words.guest} $1`) ?? words.nobody;

/** The site's words for the name of a tool, an argument or a choice. */
export const labelOf = (name) =>
  Object.hasOwn(session.me.labels, name) ? session.me.labels[name] : name.replaceAll("_", " ");

// A run that belongs to no conversation is named by its own id.
export function linkTo({ conversation_id, user, conversation, id }) {
  const named = user && conversation ? { user, conversation } : { run: id };
  return `#conversations?${new URLSearchParams(conversation_id ? { conversation_id } : named)}`;
}

export function time(moment) {
  const date = new Date(moment);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString(settings.language, {
    timeStyle: "short",
    ...(!today && { dateStyle: "medium" }),
  });
  return element("time.faint", { dateTime: moment }, text);
}

const timers = {};
export function toast(which, text) {
  $(which).textContent = text;
  clearTimeout(timers[which]);
  timers[which] = setTimeout(() => ($(which).textContent = ""), 4000 + 60 * text.length);
}

export function complain(error) {
  if (error.name !== "AbortError") toast("#problem", explain(error));
}

/** Does `work`, one at a time, and then shows how things stand. */
function acting(work) {
  return async (event) => {
    const node = event.currentTarget;
    event.preventDefault();
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    toast("#problem", "");
    try {
      await work(event);
    } catch (error) {
      complain(error);
    }
    await session.refresh();
    node.ariaBusy = null;
  };
}

let lastClick;
/** The second half of a double click must not reach whatever has come under the pointer. */
function isSecondClick({ detail, clientX, clientY, timeStamp }) {
  if (!detail) return false; // from the keyboard
  const last = lastClick;
  lastClick = { clientX, clientY, timeStamp };
  const isNear = last && Math.hypot(clientX - last.clientX, clientY - last.clientY) < 8;
  return isNear && timeStamp - last.timeStamp < DOUBLE_CLICK_MS;
}

export const button = (selector, label, onclick) =>
  element(`button${selector}`, { type: "button", onclick }, label);

/** A button that changes something on the server. */
export function action(selector, label, work) {
  const act = acting(work);
  return button(selector, label, (event) => isSecondClick(event) || act(event));
}

export const form = (work, ...children) =>
  element("form.stack", { onsubmit: acting(work) }, ...children);
export const submit = (label) => element("div.row", {}, element("button.primary", {}, label));

/** As `reconcile`, but focus stays nearby, and a node with `update` gets an item's third part. */
export function draw(parent, items) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  reconcile(parent, items);
  items.forEach(([, , latest], place) => parent.children[place].update?.(latest));
  if (focused && !focused.isConnected) {
    const sameLink = [...parent.querySelectorAll("a")].find((a) => a.href === focused.href);
    if (!parent.hasAttribute("tabindex")) parent.tabIndex = -1;
    (sameLink ?? parent).focus({ preventScroll: true });
  }
}

/** Asks before something that cannot be undone. The safe choice has the focus. */
export function confirmed(title, label, ...children) {
  const answer = (value) => () => dialog.close(value);
  const dialog = element(
    "dialog.panel",
    { ariaLabel: title },
    element("h2", {}, title),
    ...children,
    element(
      "div.row",
      {},
      button("", words.cancel, answer("")),
      button(".danger", label, (event) => isSecondClick(event) || answer("yes")()),
    ),
  );
  $("#view").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export const asDataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    Object.assign(reader, { onload: () => resolve(reader.result), onerror: reject });
    reader.readAsDataURL(file);
  });
