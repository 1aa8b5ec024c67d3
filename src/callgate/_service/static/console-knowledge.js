// What the assistant answers from: the owner's pages, files and own answers.

import { element, newId, Refusal, words } from "./common.js";
import { removal } from "./console-owner.js";
import {
  asDataUrl,
  button,
  complain,
  draw,
  field,
  fill,
  form,
  linkTo,
  panel,
  sheet,
  submit,
  tag,
  toast,
} from "./console-parts.js";
import { call, get, post, session } from "./console-session.js";
import { roughly } from "./transcript.js";

const passage = ({ title, text }) =>
  element("details", {}, element("summary", {}, title), element("p.text", {}, text));

function trial() {
  const question = element("input", { required: true, maxLength: 300 });
  const result = element("div.stack", { role: "status" });
  async function ask() {
    const asked = { question: question.value };
    const { passages } = await get("knowledge/search", asked);
    const reply = element("p.bubble", {}, words.asking);
    const title = element("p.faint", {}, passages.length ? words.passages : words.no_passages);
    result.replaceChildren(reply, title, ...passages.map(passage));
    let run;
    try {
      run = await call("runs", { body: { ...asked, conversation: `trial-${newId()}` } });
    } finally {
      reply.replaceChildren(...roughly(run?.output || words.no_reply));
    }
  }
  return panel(words.try, form(ask, field(words.question, question), submit(words.ask)), result);
}

export function knowledge() {
  let mostBytes, listed;
  let changing = Promise.resolve(); // one at a time, as each replaces the whole choice
  let changes = 0;
  const [pages, files, answers, unanswered] = Array.from({ length: 4 }, () => element("div.stack"));

  function change(path, body) {
    changes++;
    const done = changing
      .then(() => post(`knowledge/${path}`, body))
      .then(() => toast("#notice", words.saved))
      .finally(() => (changes--, (listed = undefined)));
    changing = done.catch(() => {});
    return done;
  }

  function pageRow({ id, kind, title, url }) {
    const box = element("input", { type: "checkbox" });
    box.onchange = () =>
      change("use", { id, used: box.checked })
        .catch((error) => ((box.checked = !box.checked), complain(error)))
        .then(session.refresh);
    const link = { href: url, target: "_blank", ariaLabel: `${words.view_page}: ${title}` };
    return element(
      "div.row",
      { update: (used) => changes || (box.checked = used) },
      element("label.check.grow", {}, box, title),
      kind === "post" && tag("expired", words.post),
      /^https?:\/\//.test(url) && element("a", link, words.view_page),
    );
  }

  const ownRow = ({ id, title, text }) =>
    element(
      "div.row",
      {},
      element("div.grow", {}, element("strong", {}, title), text && element("p.text", {}, text)),
      text && button("", words.edit, () => startAnswer(title, text)),
      removal(title, () => change("use", { id, used: false })),
    );

  const picker = element("input", { type: "file", accept: ".pdf,.docx,.txt,.md,.html" });
  const pickerLabel = element("span");
  const sized = (text) => fill(text, { size: mostBytes / 1e6 });
  picker.onchange = async () => {
    const [file] = picker.files;
    if (!file) return;
    toast("#problem", "");
    try {
      if (file.size > mostBytes) throw new Refusal({ message: sized(words.too_large) });
      toast("#notice", words.uploading);
      const data = (await asDataUrl(file)).split(";base64,")[1] ?? "";
      await change("upload", { name: file.name, data });
    } catch (error) {
      toast("#notice", "");
      complain(error);
    }
    picker.value = "";
    session.refresh();
  };

  const question = element("input", { required: true, maxLength: 300 });
  const answer = element("textarea", { required: true, maxLength: 4000, rows: 3 });
  function startAnswer(asked, text = "") {
    [question.value, answer.value] = [asked, text];
    answer.focus();
  }
  const answering = form(
    async () => {
      await change("answer", { question: question.value, text: answer.value });
      answering.reset();
    },
    field(words.question, question),
    field(words.answer, answer),
    submit(words.save),
  );
  const unansweredRow = (each) =>
    element(
      "div.row",
      {},
      element("a.grow", { href: linkTo(each) }, each.question),
      each.times > 1 && element("span.faint", {}, `× ${each.times}`),
      button("", words.add_answer, () => startAnswer(each.question)),
    );

  const [pagesPanel, missedPanel] = [
    panel(words.pages, pages),
    panel(words.unanswered, unanswered),
  ];
  pagesPanel.hidden = missedPanel.hidden = true;
  const notes = element("div.stack");
  const panels = [
    notes,
    trial(),
    missedPanel,
    panel(words.answers, answers, answering),
    panel(words.files, files, field(pickerLabel, picker)),
    pagesPanel,
  ];
  return {
    node: sheet(words.knowledge, element("div", {}, panels)),
    // The list may come from another server, so only a change has it read again.
    async load(_, __, isTimed) {
      if (changes || (isTimed && listed?.hasFailed)) return;
      if (!listed || listed.hasFailed) listed = Promise.all([get("knowledge"), get("figures")]);
      const reading = listed;
      const [{ documents, most_bytes }, figures] = await reading.catch((error) => {
        reading.hasFailed = true;
        throw error;
      });
      return () => {
        if (reading !== listed) return;
        mostBytes = most_bytes;
        pickerLabel.textContent = sized(words.upload);
        const of = (...kinds) => documents.filter(({ kind }) => kinds.includes(kind));
        draw(
          pages,
          of("page", "post").map(({ used, ...page }) => [page, pageRow, used]),
        );
        draw(
          notes,
          of("note").map(({ title }) => [title, () => element("p.since", {}, title)]),
        );
        draw(
          files,
          of("file").map((each) => [each, ownRow]),
        );
        draw(
          answers,
          of("answer").map((each) => [each, ownRow]),
        );
        const answered = new Set(of("answer").map(({ title }) => title.toLowerCase()));
        const open = figures.unanswered.filter(
          (each) => !answered.has(each.question.toLowerCase()),
        );
        draw(
          unanswered,
          open.map((each) => [each, unansweredRow]),
        );
        pagesPanel.hidden = !pages.firstChild;
        missedPanel.hidden = !open.length;
      };
    },
  };
}
