// Puts the chat on another site. The button is in a shadow root and the chat in a frame, where the
// site's styles cannot reach.
(() => {
  const settings = SETTINGS;
  const script = document.currentScript;
  if (document.querySelector("callgate-chat")) return; // both a theme and a plugin may add the tag
  const wanted = [
    script.dataset.language,
    settings.language,
    document.documentElement.lang,
    navigator.language,
  ];
  const language =
    wanted.map((tag) => tag?.slice(0, 2).toLowerCase()).find((tag) => tag in settings.words) ??
    "en";
  const words = settings.words[language];

  const styles = new CSSStyleSheet();
  styles.replaceSync(`
    :host { all: initial !important; }
    :host::before, :host::after { content: none !important; }
    [hidden] { display: none; }
    [popover] { width: 0; height: 0; padding: 0; border: 0; overflow: visible; }
    button, iframe { position: fixed; right: 20px; border: 0; }
    button {
      bottom: 20px; display: grid; place-items: center; width: 58px; height: 58px; padding: 0;
      border-radius: 50%; background: ${settings.colour}; cursor: pointer; box-shadow: 0 6px 20px #0004;
      color: oklch(from ${settings.colour} clamp(0, (0.6 - l) * 1000, 1) 0 0);
    }
    button.news::after {
      content: ""; position: absolute; top: 0; right: 0; width: 13px; height: 13px;
      border: 2px solid #fff; border-radius: 50%; background: #e11d48;
    }
    button:hover { filter: brightness(1.08); }
    button:focus-visible { outline: 2px solid #000; outline-offset: 2px; box-shadow: 0 0 0 6px #fff; }
    svg { width: 28px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round; }
    iframe {
      bottom: 92px; width: 400px; height: min(680px, 100dvh - 112px); border-radius: 18px;
      color-scheme: light dark; background: Canvas; box-shadow: 0 0 0 1px #8883, 0 16px 48px #0003;
    }
    @media (max-width: 480px), (max-height: 480px) {
      iframe { inset: 0; width: 100%; height: 100dvh; border-radius: 0; }
      button[aria-expanded="true"] { display: none; }
    }
    @media print { button, iframe { display: none; } }
  `);

  const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const icon = svg("svg");
  icon.setAttribute("viewBox", "0 0 24 24");
  const outline = icon.appendChild(svg("path"));
  const button = document.createElement("button");
  button.append(icon);

  const frame = Object.assign(document.createElement("iframe"), { title: words.name });
  const page = new URL(`./?lang=${language}`, script.src);
  const key = `callgate:${new URL(".", page)}`;

  function load() {
    const given = { token: script.dataset.token ?? "", saved: "" };
    try {
      given.saved = localStorage.getItem(key) ?? "";
    } catch {}
    page.hash = new URLSearchParams(given); // a fragment reaches no server's log
    layer.append(Object.assign(frame, { src: page }));
  }

  const host = document.createElement("callgate-chat");
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [styles];
  // In the top layer, a transform on the site's body cannot carry the chat off the screen.
  const layer = Object.assign(document.createElement("div"), { popover: "manual" });
  root.appendChild(layer).append(button);

  function show(open) {
    if (open && !frame.src) load();
    frame.hidden = !open;
    button.className = "";
    button.ariaExpanded = open;
    button.ariaLabel = open ? words.close : words.open;
    outline.setAttribute(
      "d",
      open
        ? "M6 9.5l6 6 6-6"
        : "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-5l-4.5 4v-4H7a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4zM8 9h8M8 12.5h5",
    );
  }

  function focusChat() {
    frame.focus();
    frame.contentWindow.postMessage("callgate:focus", "*");
  }

  button.onclick = () => {
    frame.onload = focusChat;
    show(frame.hidden);
    if (!frame.hidden) focusChat();
  };
  addEventListener("message", (event) => {
    if (event.source !== frame.contentWindow || event.origin !== page.origin) return;
    if (event.data === "callgate:close") {
      show(false);
      button.focus();
    } else if (event.data === "callgate:news" && frame.hidden) {
      Object.assign(button, { className: "news", ariaLabel: `${words.open}: ${words.news}` });
    } else if (event.data.save) {
      try {
        localStorage.setItem(key, event.data.save);
      } catch {}
    }
  });

  function mount() {
    document.body.append(host);
    layer.showPopover();
  }

  show(false);
  if (document.body) mount();
  else addEventListener("DOMContentLoaded", mount);
})();
