// Puts the chat on another site. The button is in a shadow root and the chat in a frame, where the
// site's styles cannot reach.
(() => {
  const settings = SETTINGS;
  const script = document.currentScript;
  // Both a theme and a plugin may add the tag, and a site that swaps its body runs it again.
  const running = Symbol.for("callgate");
  if (window[running]) return window[running](script);

  const PATIENCE_SECONDS = 10;
  const RECENT_DAYS = 30; // for so long after a message, each page looks for a reply
  const PHONE_PIXELS = 480;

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
    [hidden] { display: none !important; }
    [popover], dialog:modal {
      position: fixed; inset: var(--y) auto auto var(--x); width: var(--width); height: var(--height);
      margin: 0; transform: scale(var(--scale)); transform-origin: 0 0; border-radius: 0;
    }
    [popover] { padding: 0; border: 0; overflow: visible; background: none; pointer-events: none; }
    [popover] > * { position: absolute; inset: auto; ${settings.corner}: 20px; border: 0; pointer-events: auto; }
    [popover] > button {
      bottom: 20px; display: grid; place-items: center; width: 58px; height: 58px; padding: 0;
      border-radius: 50%; background: ${settings.colour}; cursor: pointer; box-shadow: 0 6px 20px #0004;
      color: oklch(from ${settings.colour} clamp(0, (0.6 - l) * 1000, 1) 0 0);
    }
    [popover]:has(:modal) > button { visibility: hidden; }
    button.news::after {
      content: ""; position: absolute; top: 0; right: 0; width: 13px; height: 13px;
      border: 2px solid #fff; border-radius: 50%; background: #e11d48;
    }
    button:hover { filter: brightness(1.08); }
    button:focus-visible { outline: 2px solid #000; outline-offset: 2px; box-shadow: 0 0 0 6px #fff; }
    svg { width: 28px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round; }
    [popover] > dialog { bottom: 92px; }
    dialog {
      width: 400px; height: min(680px, 100% - 112px); max-width: none; max-height: none; margin: 0; padding: 0;
      overflow: hidden; border-radius: 18px; color-scheme: light dark; background: Canvas; color: CanvasText;
      box-shadow: 0 0 0 1px #8883, 0 16px 48px #0003; font: 15px/1.5 system-ui, sans-serif;
    }
    iframe { display: block; width: 100%; height: 100%; border: 0; }
    dialog > div { display: grid; place-content: center; gap: 12px; height: 100%; padding: 0 32px; text-align: center; }
    dialog button { min-height: 44px; padding: 0 16px; border: 1px solid #8888; border-radius: 10px; background: none; color: inherit; font: inherit; cursor: pointer; }
    @media print { [popover] { display: none; } }
  `);

  function make(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }
  const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const icon = svg("svg");
  icon.setAttribute("viewBox", "0 0 24 24");
  const outline = icon.appendChild(svg("path"));
  const button = make("button", { onclick: () => (isOpen ? close() : show(true)) }, icon);

  // This stands in for the chat until that says it is ready. A browser's error page never does.
  const status = make("p", { role: "status" });
  const retry = make("button", { onclick: load }, words.retry);
  const leave = make("button", { onclick: close }, words.close);
  const standIn = make("div", {}, status, retry, leave);
  const panel = make("dialog", { ariaLabel: words.name, oncancel: close });
  // In the top layer, nothing on the site can cover the chat.
  const layer = make("div", { popover: "manual" }, button, panel);
  const host = make("callgate-chat");
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [styles];
  root.append(layer);

  const service = new URL(`./?lang=${language}`, script.src);
  const key = `callgate:${new URL(".", service)}`;
  let [isOpen, isReady, hasNews] = [false, false, false];
  let frame, timer, token, tokensBody, conversation;
  let lastSaved = {}; // where storage is forbidden, this lasts one visit

  function saved() {
    try {
      return JSON.parse(localStorage.getItem(key)) ?? {};
    } catch {
      return lastSaved;
    }
  }

  function store(values) {
    lastSaved = values;
    try {
      localStorage.setItem(key, JSON.stringify(values));
    } catch {}
  }

  const tell = (message) => isReady && frame.contentWindow?.postMessage(message, service.origin);

  function unload() {
    frame?.remove();
    clearTimeout(timer);
    [frame, isReady, hasNews] = [undefined, false, false];
  }

  function load() {
    unload();
    const given = { token, saved: JSON.stringify(saved()), page: thisPage().url };
    if (conversation) given.conversation = conversation;
    // A fragment reaches no server's log.
    const src = `${service}#${new URLSearchParams(given)}`;
    frame = make("iframe", { title: words.name, hidden: true, src });
    frame.onload = () => isReady || giveUpIn(1);
    [status.textContent, retry.hidden] = [`${words.connecting}…`, true];
    giveUpIn(PATIENCE_SECONDS);
    panel.append(frame);
    if (isOpen) greet();
  }

  function giveUpIn(seconds) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      [status.textContent, retry.hidden] = [words.unavailable, false];
    }, seconds * 1000);
  }

  /** The query is left out, since it may hold a key, unless the site calls it canonical. */
  function thisPage() {
    const canonical = document.querySelector("link[rel=canonical]")?.href ?? "";
    const own = location.origin + location.pathname;
    return { url: canonical.split("?")[0] === own ? canonical : own, title: document.title };
  }

  // A site's own router may have moved on since the chat was opened.
  const tellPage = () => tell({ page: thisPage() });

  /** Lay the chat over what is really on the screen, also if the site's page is wider than that. */
  function fit() {
    const { offsetLeft, offsetTop, width, height, scale } = visualViewport;
    const isZoomedIn = scale > 1.01; // then the visitor wants the chat larger too
    const size = { width: width * scale, height: height * scale };
    const place = isZoomedIn ? { x: 0, y: 0 } : { x: offsetLeft, y: offsetTop };
    for (const [name, pixels] of Object.entries({ ...size, ...place }))
      layer.style.setProperty(`--${name}`, `${pixels}px`);
    layer.style.setProperty("--scale", isZoomedIn ? 1 : 1 / scale);
    // Where it covers the page, Tab must not reach what is behind it.
    const covers = Math.min(size.width, size.height) <= PHONE_PIXELS;
    if (panel.open && (!isOpen || covers !== panel.matches(":modal"))) panel.close();
    if (!isOpen || panel.open || !host.isConnected) return;
    if (covers) panel.showModal();
    else panel.show();
    greet();
  }

  function greet() {
    if (!isOpen || isReady) standIn.remove();
    else if (!standIn.isConnected) panel.prepend(standIn);
    if (isOpen) (isReady ? frame : leave).focus();
    tell({ shown: isOpen, page: thisPage() });
  }

  function drawButton() {
    const news = hasNews && !isOpen;
    button.className = news ? "news" : "";
    button.ariaExpanded = isOpen;
    button.ariaLabel = isOpen ? words.close : words.open + (news ? `: ${words.news}` : "");
    outline.setAttribute(
      "d",
      isOpen
        ? "M6 9.5l6 6 6-6"
        : "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-5l-4.5 4v-4H7a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4zM8 9h8M8 12.5h5",
    );
  }

  function show(open) {
    isOpen = open;
    if (open && (!frame || (!isReady && !retry.hidden))) load();
    if (!open) greet();
    fit();
    drawButton();
  }

  function close() {
    show(false);
    button.focus();
  }

  /** Start the chat anew. Closed, it is loaded only for someone who may have a reply. */
  function restart() {
    unload();
    if (isOpen || Date.now() - saved().chatted < RECENT_DAYS * 86_400_000) load();
    drawButton();
  }

  function accountOf(token) {
    try {
      return JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"))).sub;
    } catch {}
  }

  /** When the site's customer has left, nothing of theirs stays, and the other tabs hear of it. */
  function identify(given = "") {
    const [before, site] = [saved(), accountOf(given)];
    const isSame = given === token;
    [token, tokensBody] = [given, document.body];
    if (before.site !== site) store(before.site ? { site, chatted: before.chatted } : { ...before, site });
    if (!isSame) restart();
  }

  function dropStaleToken() {
    if (token && saved().site !== accountOf(token)) token = "";
  }

  /** The conversation that a link in a mail names. */
  function followLink() {
    const name = new URLSearchParams(location.hash.slice(1)).get("callgate");
    if (!name) return;
    history.replaceState(history.state, "", location.pathname + location.search);
    conversation = name;
    unload();
    show(true);
  }

  addEventListener("message", ({ source, origin, data }) => {
    if (!frame || source !== frame.contentWindow || origin !== service.origin) return;
    if (data.save && saved().site === accountOf(token)) store({ ...saved(), ...data.save });
    // This tab is from before a sign-in. The next page that has a token takes its messages over.
    else if (data.save?.guest) store({ ...saved(), guest: data.save.guest });
    if (data.close) close();
    if (data.reload) location.reload();
    if (data.ready) {
      clearTimeout(timer);
      [isReady, frame.hidden, conversation] = [true, false, undefined];
      greet();
    }
    hasNews = data.news ?? hasNews;
    if (data.save) tellPage();
    drawButton();
  });
  addEventListener("storage", ({ key: changed, oldValue, newValue }) => {
    if (changed !== key && changed !== null) return;
    const before = token;
    dropStaleToken();
    if (token !== before || changed === null) restart();
    else if (saved().site === accountOf(token)) tell({ stored: { oldValue, newValue } });
  });
  // A page that comes back from the history has missed every event.
  addEventListener("pageshow", ({ persisted }) => persisted && (dropStaleToken(), restart()));
  addEventListener("hashchange", followLink);
  addEventListener("blur", tellPage);
  addEventListener("focusin", ({ target }) => {
    if (!isOpen || target === host || !target.matches?.(":focus-visible")) return;
    const [a, b] = [target, panel].map((node) => node.getBoundingClientRect());
    if (a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom) show(false);
  });
  panel.onkeydown = ({ key }) => key === "Escape" && close();
  for (const change of ["resize", "scroll"]) visualViewport.addEventListener(change, fit);

  // Beside the body, so that a site which swaps or clones its body leaves the chat as it is.
  function mount() {
    if (host.isConnected) return;
    panel.close();
    document.documentElement.append(host);
    layer.showPopover();
    if (frame) restart();
    show(isOpen);
  }

  function start() {
    const tags = [script, ...document.scripts].filter(({ src }) => src === script.src);
    mount();
    identify(tags.map(({ dataset }) => dataset.token).find(Boolean));
    new MutationObserver(mount).observe(document.documentElement, { childList: true });
    followLink();
  }

  window[running] = ({ dataset }) => {
    if (token !== undefined && (dataset.token || document.body !== tokensBody)) identify(dataset.token);
  };
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", start);
  else start();
})();
