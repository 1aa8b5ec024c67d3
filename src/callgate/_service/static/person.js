// Asking for a person, which needs no model.

import { ask, hasVerifiedAddress } from "./account.js";
import { $, explain, newId, words } from "./common.js";

const dialog = $("#person-dialog");
const form = dialog.querySelector("form");
const { text, contact, cancel } = form.elements;
const problem = form.querySelector(".problem");

cancel.onclick = () => dialog.close();

export function clearPerson() {
  dialog.close();
  form.reset();
}

/** `about` has the `conversation` and the `page`. `asked` gets how the conversation then stands. */
export function askForPerson(draft, about, asked) {
  const id = newId(); // so that the service takes it once, however often it is sent
  text.value = draft || text.value;
  problem.textContent = "";
  contact.parentElement.hidden = Boolean(hasVerifiedAddress());
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    const said = { text: text.value.trim() || words.person_please, contact: contact.value };
    try {
      const summary = await ask("person", { body: { ...about, ...said, id } });
      clearPerson();
      asked(summary, { id, role: "user", content: said.text });
    } catch (error) {
      problem.textContent = explain(error);
    }
    form.ariaBusy = null;
  };
  dialog.showModal();
}
