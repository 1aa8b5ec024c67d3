// Who the visitor is: the site's own customer, one who signed in by e-mail, or a guest.

import { $, explain, kept, keptIn, request, settings, words } from "./common.js";

export const framed = window.parent !== window;

// Only listed sites can frame the page. Taken from a link, a token could be a stranger's, whose
// account would then receive this visitor's conversation.
const fromSite = new URLSearchParams(framed ? location.hash.slice(1) : "");
const siteToken = fromSite.get("token");

// A browser may deny storage to another site's frame, so the widget keeps this for the page.
export const saved = fromSite.has("saved")
  ? kept(
      () => fromSite.get("saved"),
      (text) => window.parent.postMessage({ save: text }, "*"),
    )
  : keptIn("localStorage");

// With no guests there is no such conversation, so the link that `serve` prints may sign in.
function signInByLink() {
  const given = !framed && new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return false;
  history.replaceState(null, "", location.pathname + location.search);
  if (settings.guests) return false;
  return Object.assign(saved, { token: given, email: undefined, guest: undefined });
}
signInByLink();
addEventListener("hashchange", () => signInByLink() && location.reload());

export async function token() {
  if (!settings.tokens) return null;
  const own = siteToken || saved.token;
  if (!own) return (saved.guest ??= (await (await request("guest", { body: {} })).json()).token);
  if (saved.guest) {
    await request("adopt", { token: own, body: { guest: saved.guest } });
    saved.guest = undefined;
  }
  return own;
}

/** Drop a token that the service refused, and tell whether there is another way in. */
export function dropToken() {
  if (!settings.tokens || siteToken) return false;
  const wasGuest = !saved.token;
  saved.guest = saved.token = saved.email = undefined;
  showAccount();
  return wasGuest;
}

function showAccount() {
  const button = $("#account");
  button.hidden = !(settings.mail || saved.token) || Boolean(siteToken);
  button.textContent = saved.token ? words.sign_out : words.sign_in;
  button.title = saved.email ? `${words.signed_in} ${saved.email}` : "";
}

export function offerSignIn({ signedIn, signedOut }) {
  const dialog = $("dialog");
  const form = $("#sign-in");
  const { email, code, next, cancel } = form.elements;
  const problem = form.querySelector(".problem");
  let challenge;

  function step(newChallenge) {
    challenge = newChallenge;
    code.parentElement.hidden = !challenge;
    code.value = problem.textContent = "";
    next.textContent = challenge ? words.sign_in : words.send_code;
  }

  $("#account").onclick = () => {
    if (saved.token) {
      dropToken();
      return signedOut();
    }
    step();
    dialog.showModal();
  };
  email.oninput = () => step();
  cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    next.disabled = true;
    try {
      if (!challenge) {
        step(
          (await (await request("sign-in/code", { body: { email: email.value } })).json())
            .challenge,
        );
        return code.focus();
      }
      const body = { challenge, code: code.value };
      Object.assign(saved, await (await request("sign-in", { body })).json());
      dialog.close();
      showAccount();
      signedIn();
    } catch (error) {
      problem.textContent = explain(error);
    } finally {
      next.disabled = false;
    }
  };
  showAccount();
}
