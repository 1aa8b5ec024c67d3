// The chat page. The server holds the conversation: this sends, listens and draws.

import { dropToken, framed, offerSignIn, saved, token } from "./account.js";
import { $, Refusal, element, explain, newId, request, words } from "./common.js";
import { draw } from "./transcript.js";

const RETRY_SECONDS = [0.5, 1, 2, 4, 8, 8, 8];
const SILENCE_SECONDS = 45; // the server sends something every 15
const LOOK_SECONDS = { expecting: 3, otherwise: 12 };

const input = $("#text");
let chat;

function open(thread) {
  chat?.left.abort();
  saved.thread = thread;
  chat = {
    messages: new Map(),
    unsent: new Map(),
    interrupts: [],
    answers: new Map(),
    status: "",
    staff: false,
    tasks: 0,
    queue: Promise.resolve(),
    left: new AbortController(),
  };
  complain();
  render();
  if (thread) enqueue({});
}

function render() {
  const scroll = $("#scroll");
  const atEnd = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 80;
  const answerable =
    chat.staff || chat.unsent.size ? [] : chat.interrupts.filter(({ id }) => !chat.answers.has(id));
  const messages = [...new Map([...chat.messages, ...chat.unsent]).values()].map((message) => {
    const approved = chat.answers.get(message.content?.interruptId)?.payload?.approved;
    if (approved === undefined) return message;
    return {
      ...message,
      content: { ...message.content, state: approved ? "approved" : "declined" },
    };
  });
  draw($("#log"), messages, new Set(answerable.map(({ id }) => id)), decide);
  setText($("#status"), chat.status && `${chat.status}…`);
  setText($("#partner"), chat.staff ? words.with_staff : words.ai);
  if (atEnd) scroll.scrollTop = scroll.scrollHeight;
}

// A screen reader repeats a live region that is written to, even with the same words.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function complain(text, retry) {
  const button = retry ? [element("button", { onclick: retry }, words.retry)] : [];
  $("#problem").replaceChildren(...(text ? [text, ...button] : []));
  if (text) $("#problem").scrollIntoView({ block: "nearest" });
}

function apply(event) {
  const { messages } = chat;
  const id = event.messageId;
  switch (event.type) {
    case "MESSAGES_SNAPSHOT":
      chat.messages = new Map(event.messages.map((message) => [message.id, message]));
      break;
    case "STATE_SNAPSHOT":
      chat.staff = event.snapshot.staff;
      break;
    case "TEXT_MESSAGE_START":
      messages.set(id, { id, role: "assistant", content: "" });
      break;
    case "TEXT_MESSAGE_CONTENT":
      messages.get(id).content += event.delta;
      if (event.delta.trim()) chat.status = "";
      break;
    case "ACTIVITY_SNAPSHOT":
      messages.set(id, {
        id,
        role: "activity",
        activityType: event.activityType,
        content: event.content,
      });
      break;
    case "CUSTOM":
      if (event.name === "status") chat.status = event.value;
      break;
    case "RUN_FINISHED":
      chat.interrupts = event.outcome?.interrupts ?? [];
      break;
    case "RUN_ERROR":
      chat.interrupts = [];
      throw new Refusal(event);
  }
}

/** One request. It returns once the stream has finished, and throws if that broke off. */
async function listen({ message, resume }, left) {
  const silence = new AbortController();
  let timer;
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), SILENCE_SECONDS * 1000);
  };
  try {
    heard();
    const body = {
      threadId: saved.thread,
      runId: newId(),
      messages: message ? [message] : [],
      resume,
    };
    const signal = AbortSignal.any([left, silence.signal]);
    const response = await request("agui", { token: await token(), body, signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    if (message && chat.unsent.delete(message.id)) chat.messages.set(message.id, message);
    for (let rest = ""; ;) {
      const { done, value } = await reader.read();
      left.throwIfAborted();
      if (done) throw new Error("The stream broke off.");
      heard();
      const blocks = (rest + value).split("\n\n");
      rest = blocks.pop();
      const events = blocks
        .filter((block) => block.startsWith("data: "))
        .map((block) => JSON.parse(block.slice(6)));
      events.forEach(apply);
      render();
      if (events.at(-1)?.type === "RUN_FINISHED") return;
    }
  } finally {
    clearTimeout(timer);
  }
}

/** The server acts once on a message or a decision, so a broken request is simply sent again. */
async function persist(task, left) {
  for (const seconds of [...RETRY_SECONDS, null]) {
    try {
      return await listen(task, left);
    } catch (error) {
      if (left.aborted || seconds === null) throw error;
      if (error.code === "unauthorized" && dropToken()) continue;
      if (error.code === "answering") await listen({}, left);
      else if (error instanceof Refusal || task.quiet) throw error;
      else {
        chat.status = words.reconnecting;
        render();
        await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
      }
    }
  }
}

async function perform(task, left) {
  const { message, resume, quiet } = task;
  const before = new Set(chat.messages.keys());
  if (message || resume) {
    complain();
    chat.status = chat.staff ? "" : words.thinking;
    render();
  }
  try {
    await persist(task, left);
    if (!quiet && !input.value) complain();
  } catch (error) {
    if (left.aborted) return;
    if (message && chat.unsent.delete(message.id)) {
      input.value = [message.content, input.value].filter(Boolean).join("\n");
      complain(explain(error));
    } else if (!quiet || (error.code === "failed" && !$("#problem").hasChildNodes())) {
      const last = [...chat.messages.values()].findLast(({ role }) => role === "user");
      const again = error.code === "failed" ? { message: last } : task;
      complain(explain(error), error.code !== "expired" && (() => enqueue(again)));
    }
  }
  if (resume) chat.answers.clear();
  chat.status = "";
  render();
  if (before.size || message)
    announce([...chat.messages.values()].filter(({ id }) => !before.has(id)));
}

// Whole messages, since a screen reader would stutter through a stream.
function announce(messages) {
  const texts = messages.map(({ role, content }) => {
    if (role === "assistant") return content?.replaceAll("**", "");
    return (
      content?.state === "pending" &&
      `${content.approver === "user" ? words.please_confirm : words.awaits_staff}: ${content.text}`
    );
  });
  if (!texts.some(Boolean)) return;
  $("#spoken").textContent = texts.filter(Boolean).join(" ");
  if (framed) window.parent.postMessage("callgate:news", "*");
}

function enqueue(task) {
  const own = chat;
  own.tasks++;
  own.queue = own.queue
    .then(() => own === chat && perform(task, own.left.signal))
    .finally(() => own.tasks--);
}

/** `approved` is null where the visitor withdraws a request that waits for staff. */
function decide(interruptId, approved) {
  const answer =
    approved === null ? { status: "cancelled" } : { status: "resolved", payload: { approved } };
  chat.answers.set(interruptId, { interruptId, ...answer });
  const own = chat.interrupts.filter(({ metadata }) => metadata.approver === "user");
  if (own.every(({ id }) => chat.answers.has(id))) enqueue({ resume: [...chat.answers.values()] });
  render();
  ($("#log button") ?? $("#scroll")).focus({ preventScroll: true });
}

$("#composer").onsubmit = (event) => {
  event.preventDefault();
  const message = { id: newId(), role: "user", content: input.value.trim() };
  if (!message.content) return;
  input.value = "";
  saved.thread ??= newId();
  chat.unsent.set(message.id, message);
  chat.answers.clear();
  enqueue({ message });
  render();
  $("#scroll").scrollTop = $("#scroll").scrollHeight;
};
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("#composer").requestSubmit();
};
$("#new").onclick = () => {
  open();
  input.focus();
};

if (framed) {
  const close = () => window.parent.postMessage("callgate:close", "*");
  Object.assign($("#close"), { hidden: false, onclick: close });
  addEventListener("keydown", (event) => event.key === "Escape" && !$("dialog").open && close());
  addEventListener(
    "message",
    (event) => event.source === window.parent && event.data === "callgate:focus" && input.focus(),
  );
}

// Staff may decide or write at any time, on any worker.
let looked = Date.now();
setInterval(() => {
  const expecting =
    chat.staff || chat.interrupts.some(({ metadata }) => metadata.approver === "staff");
  const due = Date.now() - looked >= 1000 * LOOK_SECONDS[expecting ? "expecting" : "otherwise"];
  if (!due || chat.tasks || !chat.messages.size || document.hidden) return;
  looked = Date.now();
  enqueue({ quiet: true });
}, 500);

offerSignIn({ signedIn: () => saved.thread && enqueue({}), signedOut: () => open() });
open(saved.thread);
