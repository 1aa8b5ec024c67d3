// The chat page. The server holds the conversation: this draws it, and takes what the visitor does.

import { ask, isKnown, signOut, siteToken } from "./account.js";
import { $, Refusal, element, explain, newId, reconcile, settings, words } from "./common.js";
import { Conversation } from "./conversation.js";
import { offerEarlier } from "./earlier.js";
import { askForPerson, clearPerson } from "./person.js";
import { followOtherTabs, framed, fromSite, hearWidget, inWidget, save, saved, tellWidget } from "./saved.js";
import { askToSignIn, clearSignIn, offerSignIn, resumeSignIn } from "./sign-in.js";
import { draw, stars } from "./transcript.js";

// Staff may decide or write at any time, on any worker. While they are expected to, look sooner.
const LOOK_SECONDS = { open: [12, 3], closed: [60, 6] };

const FAILURES = ["failed", "silent"]; // after which sending the message again tries again
const UNANSWERED = [...FAILURES, "busy", "spent", "share_spent", "answering"];

const [input, scroll] = [$("#text"), $("#scroll")];
const widget = { open: !inWidget, page: undefined, missed: false };
let chat;
let listed = []; // the visitor's conversations, at the last look
let problem; // {text, code, actions}
let toRepeat; // the question that they had asked before they signed in
let followsEnd = true;

function open(thread) {
  chat?.leave();
  chat = new Conversation(thread, { changed: render, stored, ended, where: () => widget.page });
  problem = toRepeat = undefined;
  followsEnd = true;
  $("#spoken").textContent = "";
  save({ thread });
  if (thread) load();
  render();
}

function load() {
  if (isKnown() || saved.expired) return chat.enqueue({ loads: true });
  complain(new Refusal({ code: "missing", message: words.missing }));
}

function setDraft(text) {
  input.value = text;
  save({ draft: text || undefined });
}

/** So that a message which the server does not have yet outlasts a reload. */
function keepUnsent() {
  const messages = [...chat.unsent.values()];
  save({ unsent: messages.length ? { thread: chat.thread, messages } : undefined });
}

function stored() {
  keepUnsent();
  save({ thread: chat.thread, chatted: Date.now(), ...(saved.guest && { guest: saved.guest }) });
}

function send(content, id = newId()) {
  const message = { id, role: "user", content };
  chat.thread ??= newId();
  chat.unsent.set(id, message);
  chat.answers.clear();
  keepUnsent();
  followsEnd = true;
  toRepeat = undefined;
  begin({ message });
}

function begin(task) {
  problem = undefined;
  chat.enqueue(task);
  render();
}

const lastQuestion = () => [...chat.messages.values()].findLast(({ role }) => role === "user");

function ended(task, error, before) {
  if (task.refused) {
    setDraft([task.message.content, input.value].filter(Boolean).join("\n"));
    keepUnsent();
    complain(error);
  } else if (FAILURES.includes(error?.code)) {
    const again = lastQuestion() ? { message: lastQuestion() } : {};
    if (!task.quiet || !problem) complain(error, () => begin(again));
  } else if (error && task.resume) {
    complain(error); // its buttons are back
  } else if (error) {
    if (!task.quiet) complain(error, () => begin({ message: task.message }));
  } else if ((task.loads || before.size) && !chat.messages.size && !chat.unsent.size) {
    if (saved.thread === chat.thread) save({ thread: undefined }); // so it is said only once
    complain(new Refusal({ code: "missing", message: words.missing }));
  } else if (!input.value || problem?.code === "offline") {
    problem = undefined;
  }
  render();
  if (before.size || task.message)
    announce([...chat.messages.values()].filter(({ id }) => !before.has(id)));
  if (task.loads && !error) lookNow();
}

function complain(error, retry) {
  const code = error instanceof Refusal ? error.code : "offline";
  const needsSignIn = ["unauthorized", "no_guests", "missing"].includes(code);
  const ended = code === "unauthorized";
  const actions = [
    retry && !needsSignIn && [words.retry, retry],
    UNANSWERED.includes(code) && !chat.withStaff && [words.person, wantPerson],
    needsSignIn && settings.mail && !siteToken && !saved.token && [words.sign_in, askToSignIn],
    ended && siteToken && [words.reload, () => tellWidget({ reload: true })],
    ended && !siteToken && settings.guests && saved.expired && [words.as_guest, goOnAsGuest],
  ];
  const text = ended && siteToken ? words.site_session_ended : explain(error);
  problem = { text, code, actions: actions.filter(Boolean) };
  followsEnd = true;
  render();
}

const button = (selector, label, onclick) => element(selector, { type: "button", onclick }, label);

function render() {
  const canAnswer = chat.state !== "staff" && !chat.unsent.size && !chat.queued.size;
  const answerable = new Set(canAnswer ? chat.interrupts.map(({ id }) => id) : []);
  const later = new Map([...chat.queued, ...chat.unsent]);
  const settled = [...chat.messages.values()].filter(({ id }) => !later.has(id));
  const messages = [...settled, ...later.values()].map((message) => ({
    ...message,
    unsent: chat.unsent.has(message.id),
    markdown: chat.markdown[message.id],
  }));
  draw($("#log"), messages, { answerable, answers: chat.answers, decide });
  reconcile($("#next"), whatNext(messages).filter(Boolean));
  const said = () => [problem.text, element("span.row", {}, problem.actions.map((each) => button("button", ...each)))];
  if ($("#problem").shows !== problem) $("#problem").replaceChildren(...(problem ? said() : []));
  $("#problem").shows = problem;
  setText($("#status"), chat.status && `${chat.status}…`);
  const partners = { staff: words.with_staff, waiting: words.awaits_person };
  setText($("#partner"), partners[chat.state] ?? words.ai);
  $("#stop").hidden = !chat.answering;
  $("#person").hidden = chat.withStaff;
  Object.assign($("#account"), {
    hidden: !(settings.mail || saved.token) || Boolean(siteToken),
    title: saved.token && saved.email ? `${words.signed_in} ${saved.email}` : "",
  });
  setText($("#account"), saved.token ? words.sign_out : words.sign_in);
  const elsewhere = unreadElsewhere();
  $("#elsewhere").hidden = !elsewhere;
  $("#earlier").classList.toggle("news", Boolean(elsewhere));
  keepEndInSight();
}

/** What stands under the last message: `[data, draw]` pairs. */
function whatNext(messages) {
  const chips = (texts, act) => [
    texts,
    () => element("p.chips", {}, texts.map((text) => button("button", text, () => (act(text), scroll.focus())))),
  ];
  const note = (text) => [text, () => element("p.note", {}, text)];
  if (!messages.length)
    return [!chat.tasks && settings.starters.length && chips(settings.starters, send)];
  if (chat.state === "waiting") return [note(words.person_asked), settings.hours && note(settings.hours)];
  const isAnswered = messages.findLast(({ role }) => role !== "activity").role === "assistant";
  if (chat.answering || chat.unsent.size || chat.interrupts.length || problem) return [];
  const { rating } = chat;
  return [
    toRepeat && chips([`${words.ask_again} ${toRepeat}`], () => send(toRepeat)),
    chat.fellShort && !chat.withStaff && chips([words.person], wantPerson),
    chat.state === "closed" && note(words.closed),
    (chat.state === "closed" || (isAnswered && !chat.withStaff && !chat.fellShort)) && [
      { rating },
      () => stars(rating, rate),
    ],
  ];
}

// A screen reader repeats a live region that is written to, even with the same words.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Only scrolling up lets go of the end. A keyboard that opens, or a picture that loads, does not.
let lastTop = 0;
scroll.onscroll = () => {
  const atEnd = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 40;
  if (atEnd || scroll.scrollTop < lastTop) followsEnd = atEnd;
  lastTop = scroll.scrollTop;
};
function keepEndInSight() {
  if (!followsEnd) return;
  scroll.scrollTop = scroll.scrollHeight;
  lastTop = scroll.scrollTop;
}
const sizes = new ResizeObserver(keepEndInSight);
for (const node of [scroll, $("#log")]) sizes.observe(node);

// Whole messages, since a screen reader would stutter through a stream.
function announce(messages) {
  const flat = (node) => (typeof node === "string" ? node : `${node.slice(2).map(flat).join("")} `);
  const texts = messages.map(({ id, role, content }) => {
    if (role === "assistant") return chat.markdown[id]?.map(flat).join("") ?? content;
    return (
      content?.state === "pending" &&
      `${content.approver === "user" ? words.please_confirm : words.awaits_staff}: ${content.text}`
    );
  });
  if (!texts.some(Boolean)) return;
  $("#spoken").textContent = texts.filter(Boolean).join(" ");
  widget.missed = !widget.open;
  tellNews();
}

const tellNews = () => tellWidget({ news: widget.missed || listed.some(({ unread }) => unread) });

const unreadElsewhere = () =>
  listed.find(({ unread, conversation }) => unread && conversation !== chat.thread);

/** `approved` is null where the visitor withdraws a request that waits for staff. */
function decide(interruptId, approved) {
  const answer =
    approved === null ? { status: "cancelled" } : { status: "resolved", payload: { approved } };
  chat.answers.set(interruptId, { interruptId, ...answer });
  const own = chat.interrupts.filter(({ metadata }) => metadata.approver === "user");
  if (own.every(({ id }) => chat.answers.has(id))) begin({ resume: [...chat.answers.values()] });
  else render();
  ($("#log button:enabled") ?? scroll).focus({ preventScroll: true });
}

async function rate(rating) {
  const own = chat;
  try {
    await ask("rating", { body: { conversation: own.thread, rating } });
    own.rating = rating;
    render();
    $(`.stars [aria-pressed=true]`)?.focus();
  } catch (error) {
    complain(error);
  }
}

function wantPerson() {
  const own = chat;
  const about = { conversation: (own.thread ??= newId()), page: widget.page };
  askForPerson(input.value, about, ({ state }, message) => {
    if (own !== chat) return;
    setDraft("");
    own.state = state;
    own.queued.set(message.id, message);
    stored();
    followsEnd = true;
    $("#spoken").textContent = words.person_asked;
    begin({});
    input.focus();
  });
}

let looked = 0;
let isLooking = false;
const lookNow = () => (looked = 0);

setInterval(async () => {
  const expecting =
    chat.withStaff ||
    listed.some(({ state }) => ["waiting", "staff"].includes(state)) ||
    chat.interrupts.some(({ metadata }) => metadata.approver === "staff");
  const seconds = LOOK_SECONDS[widget.open ? "open" : "closed"][Number(expecting)];
  const isDue = Date.now() - looked >= 1000 * seconds;
  if (!isDue || isLooking || chat.tasks || document.hidden || !isKnown()) return;
  [looked, isLooking] = [Date.now(), true];
  // The next look tries again. Only a sign-in that has run out does not mend by itself.
  await look(chat).catch((error) => {
    if (error.code === "unauthorized" && problem?.code !== error.code) complain(error);
  });
  isLooking = false;
}, 250);

async function look(own) {
  const { conversations, before } = await ask("conversations");
  if (own !== chat) return;
  listed = conversations;
  if (problem?.code === "offline") problem = undefined;
  const found = listed.find(({ conversation }) => conversation === own.thread);
  const hasMoved = found ? found.position !== own.position : !before && own.messages.size;
  if (found) own.rating = found.rating;
  if (hasMoved && !own.tasks) await own.enqueue({ quiet: true });
  if (own !== chat) return;
  if (found?.unread && widget.open && !document.hidden) {
    await ask("read", { body: { conversation: own.thread, position: own.position } });
    found.unread = own.position < found.position;
  }
  // After a sign-in, or on another device, what they have come for is the reply.
  const waiting = !own.thread && !own.isChosen && !input.value && unreadElsewhere();
  if (waiting) open(waiting.conversation);
  tellNews();
  render();
}

function signedIn() {
  problem = undefined;
  if (chat.thread) chat.enqueue({});
  lookNow();
  render();
}

function signedOut() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  clearSignIn();
  clearPerson();
  [input.value, listed, widget.missed] = ["", [], false];
  open();
  tellNews();
}

function goOnAsGuest() {
  const draft = input.value;
  signOut();
  signedOut();
  setDraft(draft);
  input.focus();
}

$("#composer").onsubmit = (event) => {
  event.preventDefault();
  const text = input.value.trim();
  if (!text) return;
  setDraft("");
  send(text);
};
input.oninput = () => save({ draft: input.value || undefined });
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("#composer").requestSubmit();
};
$("#stop").onclick = async () => {
  await ask("stop", { body: { conversation: chat.thread } }).catch(complain);
  input.focus();
};
$("#new").onclick = () => {
  const unsent = [...chat.unsent.values()].map(({ content }) => content);
  open();
  chat.isChosen = true;
  keepUnsent();
  setDraft([...unsent, input.value].filter(Boolean).join("\n"));
  input.focus();
};
$("#person").onclick = wantPerson;
$("#elsewhere").onclick = () => {
  open(unreadElsewhere().conversation);
  scroll.focus();
};
$("#account").onclick = (event) => {
  if (event.detail > 1) return; // the second click would land on "Sign in"
  if (!saved.token) return askToSignIn();
  signOut();
  signedOut();
};
addEventListener("online", lookNow);
addEventListener("visibilitychange", lookNow);

if (framed) {
  const close = () => tellWidget({ close: true });
  Object.assign($("#close"), { hidden: false, onclick: close });
  addEventListener("keydown", (event) => event.key === "Escape" && !$("dialog[open]") && close());
  hearWidget(({ shown, page }) => {
    widget.page = page ?? widget.page;
    if (shown === undefined) return;
    widget.open = shown;
    if (!shown) return;
    widget.missed = false;
    input.focus();
    resumeSignIn();
    lookNow();
  });
}

if (settings.logo) {
  const logo = element("img", { alt: "", src: settings.logo });
  logo.onload = () => $(".mark").replaceChildren(logo);
}
if (settings.privacy) Object.assign($("#privacy"), { hidden: false, href: settings.privacy });

offerEarlier(open);
offerSignIn(() => {
  toRepeat = lastQuestion()?.content;
  signedIn();
  input.focus();
});
followOtherTabs((before) => {
  if (before.token === saved.token) return;
  if (before.token && !saved.expired) return signedOut();
  clearSignIn();
  signedIn();
});

/** The conversation that a link in a mail names. */
function linked() {
  const name = !framed && new URLSearchParams(location.hash.slice(1)).get("callgate");
  if (name) history.replaceState(null, "", location.pathname + location.search);
  return name;
}
addEventListener("hashchange", () => {
  const name = linked();
  if (name) open(name);
});

const { unsent, draft = "", thread } = saved;
const named = linked() || fromSite.get("conversation");
input.value = draft;
open(named || unsent?.thread || thread);
if (unsent && unsent.thread === chat.thread) {
  problem = undefined;
  for (const { content, id } of unsent.messages) send(content, id);
}
if (widget.open) resumeSignIn();
tellWidget({ ready: true });
