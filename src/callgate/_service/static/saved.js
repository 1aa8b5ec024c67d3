// What the browser keeps between visits. Tabs share it, so each writes only the keys that it changes.

import { settings } from "./common.js";

export const framed = window.parent !== window;

// Only listed sites can frame the page. Taken from a link, a token could be a stranger's, whose
// account would then receive this visitor's conversation.
export const fromSite = new URLSearchParams(framed ? location.hash.slice(1) : "");

// A browser may deny storage to another site's frame, so the widget keeps it for the page.
export const inWidget = fromSite.has("saved");

export const tellWidget = (message) => framed && window.parent.postMessage(message, "*");

export const hearWidget = (listen) =>
  addEventListener("message", ({ source, data }) => framed && source === window.parent && listen(data ?? {}));

const key = `callgate:${settings.agent}:${location.pathname}`;

function parse(read) {
  try {
    return JSON.parse(read()) ?? {};
  } catch {
    return {};
  }
}

export const saved = parse(() => (inWidget ? fromSite.get("saved") : localStorage.getItem(key)));

export function save(changes) {
  Object.assign(saved, changes);
  if (inWidget) return tellWidget({ save: changes });
  try {
    const stored = parse(() => localStorage.getItem(key));
    localStorage.setItem(key, JSON.stringify({ ...stored, ...changes }));
  } catch {} // where storage is forbidden, it lasts one visit
}

/** `changed` gets the values as they were before another tab wrote. */
export function followOtherTabs(changed) {
  function take({ oldValue, newValue }) {
    const [before, after] = [oldValue, newValue].map((text) => parse(() => text));
    const own = { ...saved };
    for (const name of Object.keys({ ...before, ...after }))
      if (JSON.stringify(before[name]) !== JSON.stringify(after[name])) saved[name] = after[name];
    changed(own);
  }
  if (inWidget) return hearWidget(({ stored }) => stored && take(stored));
  addEventListener("storage", (event) => {
    if (event.key === key) take(event);
    else if (event.key === null) location.reload();
  });
  // A page that comes back from the history has missed every event.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}
