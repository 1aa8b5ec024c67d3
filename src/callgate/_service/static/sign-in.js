// Signing in with a code by e-mail. On a phone, fetching the code often reloads the page.

import { $, explain, request, words } from "./common.js";
import { save, saved } from "./saved.js";

const CODE_MINUTES = 10;

const dialog = $("#sign-in-dialog");
const form = $("#sign-in");
const { email, code, next, again, cancel } = form.elements;
const problem = form.querySelector(".problem");

const awaited = () => (saved.code?.until > Date.now() ? saved.code : undefined);

function showStep() {
  const sent = awaited();
  code.parentElement.hidden = again.hidden = !sent;
  code.required = Boolean(sent);
  code.value = problem.textContent = "";
  next.textContent = sent ? words.sign_in : words.send_code;
  $("#sign-in-how").textContent = sent ? `${words.code_sent} ${sent.email}` : words.sign_in_how;
}

export function askToSignIn() {
  email.value = awaited()?.email ?? saved.email ?? "";
  showStep();
  dialog.showModal();
  if (awaited()) code.focus();
}

export const resumeSignIn = () => awaited() && !dialog.open && askToSignIn();

export function clearSignIn() {
  dialog.close();
  form.reset();
}

async function sendCode() {
  const body = { email: email.value };
  const { challenge } = await (await request("sign-in/code", { body })).json();
  save({ code: { ...body, challenge, until: Date.now() + CODE_MINUTES * 60_000 } });
  showStep();
  code.focus();
}

export function offerSignIn(signedIn) {
  async function checkCode() {
    const body = { challenge: saved.code.challenge, code: code.value };
    const { token, email } = await (await request("sign-in", { body })).json();
    save({ token, email, code: undefined, expired: undefined });
    clearSignIn();
    signedIn();
  }

  async function attempt(step) {
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await step().catch((error) => (problem.textContent = explain(error)));
    form.ariaBusy = null;
  }

  const giveUp = () => saved.code && save({ code: undefined });
  email.oninput = () => (giveUp(), showStep());
  cancel.onclick = () => (giveUp(), dialog.close());
  dialog.oncancel = giveUp;
  again.onclick = async () => {
    const before = saved.code;
    await attempt(sendCode);
    if (saved.code !== before) $("#sign-in-how").textContent = words.code_sent_again;
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(code.required && saved.code ? checkCode : sendCode);
  };
}
