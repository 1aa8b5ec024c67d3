// Adds the widget, with a token if the visitor is signed in to this site.
(async () => {
  const { widget, token } = window.callgateSettings;
  const script = Object.assign(document.createElement("script"), { src: widget });
  if (document.cookie.split("; ").includes("callgate_signed_in=1")) {
    try {
      const reply = await fetch(token, {
        method: "POST",
        body: new URLSearchParams({ action: "callgate_token" }),
        signal: AbortSignal.timeout(10000),
      });
      script.dataset.token = (await reply.json()).token ?? "";
    } catch {} // they can still chat as a guest
  }
  document.body.append(script);
})();
