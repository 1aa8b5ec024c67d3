// The chat page. The server holds the conversation: this sends, listens and draws.

import { dropToken, framed, offerSignIn, saved, token } from "./account.js";
import { $, Refusal, element, explain, newId, request, words } from "./common.js";
import { offerEarlier } from "./earlier.js";
import { draw } from "./transcript.js";

const RETRY_SECONDS = [0.5, 1, 2, 4, 8, 8, 8];
const SILENCE_SECONDS = 45; // the server sends something every 15
const LOOK_SECONDS = { expecting: 3, otherwise: 12 };

const FAILURES = ["failed", "silent"]; // after which sending the message again tries again

const input = $("#text");
let chat;

function open(thread) {
  chat?.left.abort();
  saved.thread = thread;
  chat = {
    messages: new Map(),
    unsent: new Map(), // not yet acknowledged, and shown so
    queued: new Map(), // stored, and waiting behind the answer that is under way
    outbox: [], // the tasks whose message or decision the server does not have yet
    interrupts: [],
    answers: new Map(),
    status: "",
    staff: false,
    state: "assistant",
    position: 0,
    answering: false,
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
    chat.state === "staff" || chat.unsent.size || chat.queued.size ? [] : chat.interrupts.filter(({ id }) => !chat.answers.has(id));
  const later = new Map([...chat.queued, ...chat.unsent]);
  const settled = [...chat.messages.values()].filter(({ id }) => !later.has(id));
  const messages = [...settled, ...later.values()].map((message) => {
    if (chat.unsent.has(message.id)) return { ...message, unsent: true };
    const approved = chat.answers.get(message.content?.interruptId)?.payload?.approved;
    if (approved === undefined) return message;
    return {
      ...message,
      content: { ...message.content, state: approved ? "approved" : "declined" },
    };
  });
  draw($("#log"), messages, new Set(answerable.map(({ id }) => id)), decide);
  setText($("#status"), chat.status && `${chat.status}…`);
  const partners = { staff: words.with_staff, waiting: words.awaits_person };
  setText($("#partner"), partners[chat.state] ?? words.ai);
  $("#stop").hidden = !chat.answering;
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
      for (const [key, message] of chat.waits ? chat.messages : []) {
        if (chat.waits.includes(key)) chat.queued.set(key, message);
        else chat.queued.delete(key);
      }
      chat.waits = null;
      break;
    case "STATE_SNAPSHOT": {
      const { staff, state, position, queued, answering } = event.snapshot;
      Object.assign(chat, { staff, state, position, answering, waits: queued });
      if (answering) chat.status ||= words.thinking;
      break;
    }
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

async function post({ message, resume }, signal) {
  const messages = message ? [message] : [];
  const body = { threadId: saved.thread, runId: newId(), messages, resume };
  return request("agui", { token: await token(), body, signal });
}

function acknowledge(task, into) {
  if (task.message && chat.unsent.delete(task.message.id)) into.set(task.message.id, task.message);
  chat.outbox = chat.outbox.filter((each) => each !== task);
  storeNext();
}

/** Hand over what is typed during an answer at once, in order. Its turn comes on the server. */
async function storeNext() {
  const own = chat;
  const [task] = own.outbox;
  if (!task || task.begun) return;
  task.begun = true;
  try {
    await (await post(task, own.left.signal)).body.cancel();
  } catch {
    return; // the task sends it again, and explains a refusal
  }
  task.stored = true;
  if (own !== chat) return;
  acknowledge(task, chat.queued);
  render();
}

/** One request. It returns once the stream has finished, and throws if that broke off. */
async function listen(task, left) {
  const silence = new AbortController();
  let timer;
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), SILENCE_SECONDS * 1000);
  };
  try {
    heard();
    const response = await post(task.stored ? {} : task, AbortSignal.any([left, silence.signal]));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    left.throwIfAborted();
    acknowledge(task, chat.messages);
    if (task.message || task.resume) chat.answering = !chat.staff;
    render();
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
      if (error instanceof Refusal || task.quiet) throw error;
      chat.status = words.reconnecting;
      render();
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }
}

async function perform(task, left) {
  const { message, resume, quiet } = task;
  const before = new Set(chat.messages.keys());
  task.begun = true;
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
    } else if (!quiet || (FAILURES.includes(error.code) && !$("#problem").hasChildNodes())) {
      const last = [...chat.messages.values()].findLast(({ role }) => role === "user");
      const again = FAILURES.includes(error.code) ? { message: last } : { message, resume };
      complain(explain(error), error.code !== "expired" && (() => enqueue(again)));
    }
  }
  acknowledge(task, chat.messages);
  if (resume) chat.answers.clear();
  Object.assign(chat, { status: "", answering: false });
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
  if (task.message || task.resume) own.outbox.push(task);
  if (own.tasks++) storeNext();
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
$("#stop").onclick = async () => {
  try {
    await request("stop", { token: await token(), body: { conversation: saved.thread } });
  } catch (error) {
    complain(explain(error));
  }
  input.focus();
};
$("#new").onclick = () => {
  open();
  input.focus();
};

if (framed) {
  const close = () => window.parent.postMessage("callgate:close", "*");
  Object.assign($("#close"), { hidden: false, onclick: close });
  addEventListener("keydown", (event) => event.key === "Escape" && !$("dialog[open]") && close());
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
  look(chat).catch(() => {}); // the next look tries again
}, 500);

async function look(own) {
  const query = { conversation: saved.thread, after: own.position };
  const moved = await request("conversation", { token: await token(), query }).then(
    async (response) => (await response.json()).position !== own.position,
    (error) => ["not_found", "unauthorized"].includes(error.code),
  );
  if (moved && own === chat && !own.tasks) enqueue({ quiet: true });
}

offerEarlier(open);
offerSignIn({ signedIn: () => saved.thread && enqueue({}), signedOut: () => open() });
open(saved.thread);
