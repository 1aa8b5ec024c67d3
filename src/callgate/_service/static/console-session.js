// Who is signed in, and their requests. All tabs share one token and one set of drafts.

import { request, settings } from "./common.js";

const KEY = `callgate:${settings.agent}:${location.pathname}`;
let inMemory = {}; // where the browser forbids storage

/** Read anew each time, so that no tab writes back what another has signed out. */
export function saved() {
  try {
    return JSON.parse(localStorage.getItem(KEY)) ?? inMemory;
  } catch {
    return inMemory;
  }
}

export function save(values) {
  try {
    localStorage.setItem(KEY, JSON.stringify(values));
  } catch {
    inMemory = values;
  }
}

export const change = (values) => save({ ...saved(), ...values });

/** `me` is the answer of /staff/me, and `refresh` draws the open view again. */
export const session = { me: null, token: undefined, refresh: async () => {} };

export async function call(path, options) {
  if (saved().token !== session.token) {
    session.refresh();
    throw new DOMException("Another tab has signed out.", "AbortError");
  }
  return (await request(path, { token: session.token, ...options })).json();
}

export const get = (path, query) => call(`staff/${path}`, { query });
export const post = (path, body) => call(`staff/${path}`, { body });
