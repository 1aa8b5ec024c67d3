// The ways in: a link, a code by e-mail, or a token.

import { $, Refusal, request, settings, words } from "./common.js";
import { complain, toast } from "./console-parts.js";
import { change, saved, session } from "./console-session.js";

let link;

/** Takes a link's secret out of the address, and tells whether one waits to be used. */
export function hasLink() {
  if (location.hash.startsWith("#link=")) {
    link = location.hash.slice("#link=".length);
    history.replaceState(null, "", "#conversations");
  }
  return Boolean(link);
}

export function showDoor() {
  $("#door").hidden = false;
  $("#by-link").hidden = !link;
  $("#by-mail").hidden = Boolean(link) || !settings.mail;
  $("#by-code").hidden = Boolean(link) || !saved().challenge;
  $("#link-how").hidden = Boolean(link) || settings.mail;
  $("#by-token").hidden = Boolean(link);
}

const ask = async (path, body) => (await request(path, { body })).json();

async function enter(token) {
  await request("staff/me", { token });
  change({ token, challenge: undefined });
}

function on(selector, work) {
  const form = $(selector);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    toast("#problem", "");
    await work(form.elements).catch(complain);
    form.ariaBusy = null;
    session.refresh();
  };
}

// Only a click uses the link, since a mail scanner may open it first.
on("#by-link", async () => {
  try {
    await enter((await ask("staff/sign-in/link", { link })).token);
    link = undefined;
  } catch (error) {
    if (error instanceof Refusal && error.code !== "too_fast") link = undefined;
    throw error;
  }
});

on("#by-mail", async ({ email }) => {
  change(await ask("sign-in/code", { email: email.value }));
  showDoor();
  $("#by-code input").focus();
});

on("#by-code", async ({ code }) => {
  const attempt = { challenge: saved().challenge, code: code.value };
  await enter((await ask("staff/sign-in", attempt)).token);
});

on("#by-token", async ({ token }) => {
  const typed = token.value.trim();
  const invalid = new Refusal({ code: "bad_token", message: words.bad_token });
  if (!/^[\w.-]+$/.test(typed)) throw invalid; // a header could not even hold it
  await enter(typed).catch((error) => {
    throw error.code === "unauthorized" ? invalid : error;
  });
});
