// The visitor's earlier conversations, to reopen one.

import { token } from "./account.js";
import { $, element, explain, request, settings, words } from "./common.js";

export function offerEarlier(open) {
  const dialog = $("#earlier-list");
  const list = dialog.querySelector("div");
  const more = dialog.querySelector("[name=more]");

  const row = ({ conversation, title, active }) =>
    element(
      "button",
      {
        onclick() {
          dialog.close();
          open(conversation);
        },
      },
      element("span", {}, title),
      element("time.faint", {}, new Date(active).toLocaleDateString(settings.language)),
    );

  async function load(before) {
    more.hidden = true;
    try {
      const response = await request("conversations", { token: await token(), query: { before } });
      const page = await response.json();
      list.append(...page.conversations.map(row));
      if (!list.hasChildNodes()) list.append(element("p.faint", {}, words.none_earlier));
      Object.assign(more, { hidden: !page.before, onclick: () => load(page.before) });
    } catch (error) {
      list.append(element("p.problem", { role: "alert" }, explain(error)));
    }
  }

  $("#earlier").onclick = () => {
    dialog.showModal();
    load("");
  };
  dialog.onclose = () => list.replaceChildren();
  dialog.querySelector("[name=cancel]").onclick = () => dialog.close();
}
