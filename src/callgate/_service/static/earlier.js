// The visitor's earlier conversations, to reopen one.

import { ask, isKnown } from "./account.js";
import { $, element, explain, settings, words } from "./common.js";

export function offerEarlier(open) {
  const dialog = $("#earlier-list");
  const list = dialog.querySelector("div");
  const more = dialog.querySelector("[name=more]");

  const row = ({ conversation, title, active, unread }) =>
    element(
      unread ? "button.news" : "button",
      {
        onclick() {
          dialog.close();
          open(conversation);
        },
      },
      element("span.title", {}, title),
      unread && element("span.unseen", {}, words.news),
      element("time.faint", {}, new Date(active).toLocaleDateString(settings.language)),
    );

  async function load(before, kept) {
    more.hidden = true;
    try {
      const page = isKnown() ? await ask("conversations", { query: { before } }) : {};
      const rows = [...kept, ...(page.conversations ?? []).map(row)];
      if (!dialog.open) return;
      list.replaceChildren(...(rows.length ? rows : [element("p.faint", {}, words.none_earlier)]));
      rows[kept.length]?.focus();
      Object.assign(more, { hidden: !page.before, onclick: () => load(page.before, rows) });
    } catch (error) {
      list.replaceChildren(...kept, element("p.problem", { role: "alert" }, explain(error)));
    }
  }

  $("#earlier").onclick = () => {
    dialog.showModal();
    load("", []);
  };
  dialog.onclose = () => list.replaceChildren();
  dialog.querySelector("[name=cancel]").onclick = () => dialog.close();
}
