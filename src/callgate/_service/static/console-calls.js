// A tool call as staff see it: waiting for their decision, being edited, or over.

import { element, words } from "./common.js";
import { action, button, draw, field, labelOf, tag } from "./console-parts.js";
import { post, session } from "./console-session.js";

function propertiesOf(call) {
  const { schemas } = session.me;
  return (Object.hasOwn(schemas, call.name) && schemas[call.name].properties) || {};
}

/** An optional argument's schema is that of its type, or null. */
function plain(schema = {}) {
  const kinds = schema.anyOf?.filter((each) => each.type !== "null");
  return kinds?.length === 1 ? kinds[0] : schema;
}

function spelt(value, schema) {
  if (typeof value === "boolean") return value ? words.yes : words.no;
  if (value === null || value === "") return "–";
  if (typeof value !== "string") return JSON.stringify(value);
  return plain(schema).enum ? labelOf(value) : value;
}

const argumentList = (call) =>
  element(
    "dl",
    {},
    Object.entries(call.arguments).flatMap(([name, value]) => [
      element("dt", {}, labelOf(name)),
      element("dd.text", {}, spelt(value, propertiesOf(call)[name])),
    ]),
  );

/** A control for one argument, whose `read` gives its value. */
function control(declared, value) {
  const schema = plain(declared);
  const choices = schema.enum ?? (schema.type === "boolean" && [true, false]);
  if (choices) {
    const all = choices.includes(value) ? choices : [value, ...choices];
    const options = all.map((each) => new Option(spelt(each ?? null, schema)));
    const select = element("select", { read: () => all[select.selectedIndex] }, options);
    return Object.assign(select, { selectedIndex: all.indexOf(value) });
  }
  if (schema.type === "number" || schema.type === "integer") {
    const input = element("input", {
      type: "number",
      step: schema.type === "integer" ? "1" : "any",
      min: schema.minimum ?? "",
      max: schema.maximum ?? "",
      value: value ?? "",
      read: () => (input.value === "" ? null : input.valueAsNumber),
    });
    return input;
  }
  const isText = schema.type === "string" || (!schema.type && typeof value === "string");
  const area = element("textarea", {
    rows: isText ? 1 : 3,
    value: isText ? (value ?? "") : JSON.stringify(value ?? null, null, 1),
    read: () => (isText ? area.value : JSON.parse(area.value)),
    oninput() {
      try {
        area.read();
        area.setCustomValidity("");
      } catch {
        area.setCustomValidity(words.bad_value);
      }
    },
  });
  if (schema.maxLength) area.maxLength = schema.maxLength;
  return area;
}

/** Its `read` gives the arguments that were changed, if any were. */
function editor(call) {
  const properties = propertiesOf(call);
  const controls = Object.keys({ ...call.arguments, ...properties }).map((name) => {
    const input = control(properties[name], call.arguments[name]);
    return { name, input, first: input.value };
  });
  const read = () => {
    const changed = controls.filter(({ input, first }) => input.value !== first);
    const values = Object.fromEntries(changed.map(({ name, input }) => [name, input.read()]));
    return changed.length ? values : undefined;
  };
  return element(
    "form.stack",
    { read, onsubmit: (event) => event.preventDefault() },
    controls.map(({ name, input }) => field(labelOf(name), input)),
  );
}

const sinceList = (texts) =>
  element(
    "div.since",
    {},
    element("strong", {}, words.since),
    texts.map((text) => element("p.text", {}, text)),
  );

/** A pending call. Its `update` takes `{since, position}`, and leaves what staff have typed. */
export function decision(run, call, ...heading) {
  let seen, editing;
  const since = element("div");
  const shown = element("div", {}, argumentList(call));
  const reason = element("input", { maxLength: 1000 });
  async function decide(approved) {
    if (approved && editing?.reportValidity() === false) return;
    const edit = approved && { arguments: editing?.read() };
    await post("decide", { run, call: call.id, approved, reason: reason.value, seen, ...edit });
  }
  const approve = action(".primary", words.approve, () => decide(true));
  const edit = button("", words.edit, () => {
    editing = editing ? undefined : editor(call);
    shown.replaceChildren(editing ?? argumentList(call));
    approve.textContent = editing ? words.approve_edit : words.approve;
    edit.textContent = editing ? words.cancel : words.edit;
    editing?.elements[0]?.focus();
  });
  return element(
    "article.panel.decision",
    {
      update(latest) {
        seen = latest.position;
        since.hidden = !latest.since?.length;
        draw(since, since.hidden ? [] : [[latest.since, sinceList]]);
      },
    },
    element(
      "p.row",
      {},
      heading,
      tag("pending", call.approver === "user" ? words.for_user : words.for_staff),
    ),
    element("h3", {}, call.description ?? labelOf(call.name)),
    shown,
    since,
    field(words.reason, reason),
    element(
      "div.row",
      {},
      approve,
      action("", words.decline, () => decide(false)),
      edit,
    ),
  );
}

/** What became of a call. One that a person decided is open, to show what really ran. */
export const callDetails = (call) =>
  element(
    "details",
    { open: Boolean(call.decided_by) },
    element(
      "summary",
      {},
      element("span", {}, labelOf(call.name)),
      tag(call.outcome, words[`outcome_${call.outcome}`] ?? call.outcome),
      call.edited && tag("pending", words.edited),
    ),
    argumentList(call),
    call.decided_by && element("p.faint", {}, `${words.decided_by}: ${call.decided_by}`),
    call.result &&
      element(
        "details.result",
        { open: call.outcome !== "ok" && call.outcome !== "declined" },
        element("summary.faint", {}, `${words.result} (${Math.round(call.seconds * 1000)} ms)`),
        element("pre", {}, call.result),
      ),
  );
