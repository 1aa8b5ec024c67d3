// Who the visitor is: the site's own customer, one who signed in by e-mail, or a guest.

import { Refusal, request, settings, words } from "./common.js";
import { framed, fromSite, save, saved } from "./saved.js";

export const siteToken = fromSite.get("token");

// With no guests there is no such conversation, so the link that `serve` prints may sign in.
function signInByLink() {
  const given = !framed && new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return false;
  history.replaceState(null, "", location.pathname + location.search);
  if (settings.guests) return false;
  save({ token: given, email: undefined, guest: undefined, expired: undefined });
  return true;
}
signInByLink();
addEventListener("hashchange", () => signInByLink() && location.reload());

/** Whether the service may have conversations of this visitor. */
export const isKnown = () => Boolean(!settings.tokens || siteToken || saved.token || saved.guest);

export function hasVerifiedAddress() {
  try {
    const claims = (siteToken || saved.token).split(".")[1];
    return JSON.parse(atob(claims.replaceAll("-", "+").replaceAll("_", "/"))).email_verified;
  } catch {
    return false;
  }
}

let underWay;

export async function token() {
  if (!settings.tokens) return null;
  // One at a time, or two requests at once would make two guests.
  await (underWay ??= settle().finally(() => (underWay = null)));
  return siteToken || saved.token || saved.guest;
}

async function settle() {
  const own = siteToken || saved.token;
  if (own && saved.guest) {
    const body = { guest: saved.guest, page: { url: fromSite.get("page") } };
    await request("adopt", { token: own, body });
    save({ guest: undefined });
  } else if (!own && saved.expired) {
    // Going on as a guest would look like the same conversation, and be another.
    throw new Refusal({ code: "unauthorized", message: words.session_ended });
  } else if (!own && !saved.guest) {
    const made = await (await request("guest", { body: {} })).json();
    save({ guest: saved.guest ?? made.token });
  }
}

/** Drop a token that the service refused, and tell whether there is another way in. */
export function dropToken() {
  if (!settings.tokens || siteToken || saved.expired) return false;
  const wasGuest = !saved.token;
  save(wasGuest ? { guest: undefined } : { token: undefined, expired: true });
  return wasGuest;
}

/** As `request`, in the visitor's name. Gives the JSON. */
export async function ask(path, options) {
  const send = async () => (await request(path, { ...options, token: await token() })).json();
  return send().catch((error) => {
    if (error.code === "unauthorized" && dropToken()) return send();
    throw error;
  });
}

/** Nothing of theirs is left for the next person at this browser. */
export function signOut() {
  const { site, chatted, ...theirs } = saved;
  save(Object.fromEntries(Object.keys(theirs).map((name) => [name, undefined])));
}
