// One conversation as the server last told it, and what is on its way there. It draws nothing.

import { dropToken, token } from "./account.js";
import { Refusal, newId, request, words } from "./common.js";

const RETRY_SECONDS = [0.5, 1, 2, 4, 8, 8, 8];
const SILENCE_SECONDS = 45; // the server sends something every 15

export class Conversation {
  messages = new Map();
  markdown = {};
  /** Not yet acknowledged, and shown so. */
  unsent = new Map();
  /** Stored, and waiting behind the answer that is under way. */
  queued = new Map();
  interrupts = [];
  /** The visitor's answers to those, until the server has said what became of them. */
  answers = new Map();
  status = "";
  state = "assistant";
  position = 0;
  rating = null;
  answering = false;
  /** Whether the last answer ended early: refused, stopped, or out of steps. */
  fellShort = false;
  tasks = 0;

  #outbox = []; // the tasks whose message or decision the server does not have yet
  #waits = null;
  #queue = Promise.resolve();
  #left = new AbortController();
  #page;

  /** `page` has `changed()`, `stored()`, `ended(task, error, before)` and `where()`. */
  constructor(thread, page) {
    this.thread = thread;
    this.#page = page;
  }

  get withStaff() {
    return ["waiting", "staff"].includes(this.state);
  }

  leave() {
    this.#left.abort();
  }

  /** A task has a `message` or a `resume`. With neither, it loads the conversation. */
  enqueue(task) {
    if (task.message || task.resume) this.#outbox.push(task);
    if (this.tasks++) this.#storeNext();
    return (this.#queue = this.#queue.then(() => this.#perform(task)));
  }

  async #perform(task) {
    const left = this.#left.signal;
    if (left.aborted) return;
    const before = new Set(this.messages.keys());
    task.begun = true;
    if (task.message || task.resume) this.fellShort = false;
    const error = await this.#persist(task).catch((error) => error);
    if (left.aborted) return;
    task.refused = Boolean(error && task.message && this.unsent.delete(task.message.id));
    this.#acknowledge(task, this.messages);
    if (task.resume) this.answers.clear();
    Object.assign(this, { status: "", answering: false, tasks: this.tasks - 1 });
    this.#page.ended(task, error, before);
  }

  /** The server acts once on a message or a decision, so a broken request is simply sent again. */
  async #persist(task) {
    for (const seconds of [...RETRY_SECONDS, null]) {
      try {
        return await this.#listen(task);
      } catch (error) {
        if (this.#left.signal.aborted || seconds === null) throw error;
        if (error.code === "unauthorized" && dropToken()) continue;
        // A tap must not take effect long after its owner has given up on it.
        const stranded = task.resume && !navigator.onLine;
        if (error instanceof Refusal || task.quiet || stranded) throw error;
        this.status = words.reconnecting;
        this.#page.changed();
        await new Promise((resolve) => {
          setTimeout(resolve, seconds * 1000);
          addEventListener("online", resolve, { once: true });
        });
      }
    }
  }

  async #post({ message, resume }, signal) {
    const forwardedProps = { markdown: true, page: this.#page.where() };
    const messages = message ? [message] : [];
    const body = { threadId: this.thread, runId: newId(), messages, resume, forwardedProps };
    signal.throwIfAborted();
    return request("agui", { token: await token(), body, signal });
  }

  #acknowledge(task, into) {
    if (task.message && this.unsent.delete(task.message.id)) {
      into.set(task.message.id, task.message);
      this.#page.stored();
    }
    this.#outbox = this.#outbox.filter((each) => each !== task);
    this.#storeNext();
  }

  /** Hand over what is typed during an answer at once, in order. Its turn comes on the server. */
  async #storeNext() {
    const [task] = this.#outbox;
    if (!task || task.begun) return;
    task.begun = true;
    try {
      await (await this.#post(task, this.#left.signal)).body.cancel();
    } catch {
      return; // the task sends it again, and explains a refusal
    }
    task.stored = true;
    if (this.#left.signal.aborted) return;
    this.#acknowledge(task, this.queued);
    this.#page.changed();
  }

  /** One request. It returns once the stream has finished, and throws if that broke off. */
  async #listen(task) {
    const [left, silence] = [this.#left.signal, new AbortController()];
    let timer;
    const heard = () => {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), SILENCE_SECONDS * 1000);
    };
    try {
      heard();
      const signal = AbortSignal.any([left, silence.signal]);
      const response = await this.#post(task.stored ? {} : task, signal);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      left.throwIfAborted();
      this.#acknowledge(task, this.messages);
      if (task.message && this.state === "closed") this.state = "assistant";
      this.answering = Boolean(task.message || task.resume) && !this.withStaff;
      this.status = this.answering ? words.thinking : "";
      this.#page.changed();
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
        for (const event of events) this.#apply(event);
        this.#page.changed();
        if (events.at(-1)?.type === "RUN_FINISHED") return;
      }
    } finally {
      clearTimeout(timer);
    }
  }

  #apply(event) {
    const { messages } = this;
    const id = event.messageId;
    switch (event.type) {
      case "MESSAGES_SNAPSHOT":
        this.messages = new Map(event.messages.map((message) => [message.id, message]));
        for (const [key, message] of this.#waits ? this.messages : []) {
          if (this.#waits.includes(key)) this.queued.set(key, message);
          else this.queued.delete(key);
        }
        this.#waits = null;
        break;
      case "STATE_SNAPSHOT": {
        const { state, position, queued, answering } = event.snapshot;
        Object.assign(this, { state, position, answering });
        this.#waits = queued;
        this.status = answering ? this.status || words.thinking : "";
        break;
      }
      case "TEXT_MESSAGE_START":
        messages.set(id, { id, role: "assistant", content: "" });
        delete this.markdown[id];
        break;
      case "TEXT_MESSAGE_CONTENT":
        messages.get(id).content += event.delta;
        if (event.delta.trim()) this.status = "";
        break;
      case "ACTIVITY_SNAPSHOT": {
        const { activityType, content } = event;
        messages.set(id, { id, role: "activity", activityType, content });
        break;
      }
      case "CUSTOM":
        if (event.name === "status") this.status = event.value;
        if (event.name === "markdown") Object.assign(this.markdown, event.value);
        break;
      case "RUN_FINISHED":
        this.interrupts = event.outcome?.interrupts ?? [];
        this.fellShort = event.outcome?.type === "cancelled";
        break;
      case "RUN_ERROR":
        this.interrupts = [];
        throw new Refusal(event);
    }
  }
}
