// What both pages use. Text enters a page only through `element`, and so is never read as markup.

export const settings = JSON.parse(document.body.dataset.settings);
export const words = settings.words;
export const $ = (selector) => document.querySelector(selector);

document.documentElement.style.setProperty("--brand", settings.colour);

/** `element("p.note", {onclick}, "text", child)`. Children that are false or empty are left out. */
export function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** Show `[data, draw]` pairs. A node whose data is unchanged stays, with its focus and state. */
export function reconcile(parent, items) {
  const old = new Map([...parent.children].map((node) => [node.drawnFrom, node]));
  const nodes = items.map(([data, draw]) => {
    const drawnFrom = JSON.stringify(data);
    const node = old.get(drawnFrom) ?? Object.assign(draw(data), { drawnFrom });
    old.delete(drawnFrom);
    return node;
  });
  const wanted = new Set(nodes);
  for (const node of [...parent.children]) if (!wanted.has(node)) node.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

/** The service said no, in words fit to show. Any other error is a lost connection. */
export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export async function request(path, { token, body, query, signal } = {}) {
  const response = await fetch(
    `${path}?${new URLSearchParams({ ...query, lang: settings.language })}`,
    {
      method: body ? "POST" : "GET",
      headers: {
        "Content-Type": "application/json",
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      body: body && JSON.stringify(body),
      signal: signal ?? AbortSignal.timeout(60_000),
    },
  );
  if (response.ok) return response;
  const said = await response.json();
  // A proxy may answer in JSON too, while the service is away.
  throw typeof said?.code === "string" ? new Refusal(said) : new Error(`HTTP ${response.status}`);
}

export const explain = (error) => (error instanceof Refusal ? error.message : words.offline);

export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("");
