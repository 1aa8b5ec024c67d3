// What only an owner changes: the team, and how the chat looks.

import { element, Refusal, words } from "./common.js";
import {
  action,
  asDataUrl,
  button,
  complain,
  confirmed,
  draw,
  field,
  fill,
  form,
  orEmpty,
  panel,
  sheet,
  submit,
  tag,
  toast,
} from "./console-parts.js";
import { get, post, session } from "./console-session.js";

const LANGUAGES = ["pl", "en"];
const LOGO_BYTES = 140_000;
const LOGO_TYPES = ["png", "jpeg", "gif", "webp", "svg+xml"].map((kind) => `image/${kind}`);

/** A button that asks first, and says what it is for to a screen reader. */
export const removal = (name, work) =>
  Object.assign(
    action(".danger", words.remove, async () => {
      if (await confirmed(fill(words.remove_sure, { name }), words.remove)) await work();
    }),
    { ariaLabel: `${words.remove}: ${name}` },
  );

const memberRow = ({ name, role }) =>
  element(
    "div.row",
    {},
    element("span.grow", {}, name, " ", role === "owner" && tag("taken", words.owner)),
    name !== session.me.name && removal(name, () => post("members/remove", { email: name })),
  );

export function team() {
  const list = element("div.stack");
  const email = element("input", { type: "email", required: true, autocomplete: "off" });
  const owner = element("input", { type: "checkbox" });
  const outcome = element("div.stack", { role: "status" });
  const adding = form(
    async () => {
      const name = email.value;
      const { link, mailed } = await post("members", { email: name, owner: owner.checked });
      const said = fill(link ? words.pass_link : mailed ? words.invited : words.saved, { name });
      outcome.replaceChildren(element("p", {}, said), element("code", {}, link));
      adding.reset();
    },
    field(words.email, email),
    element("label.check", {}, owner, words.as_owner),
    submit(words.add_member),
    outcome,
  );
  const panels = [element("section.panel", {}, list), element("section.panel", {}, adding)];
  return {
    node: sheet(words.team, element("div", {}, panels)),
    load: async () => () =>
      draw(list, orEmpty(session.me.members.map((member) => [member, memberRow]))),
  };
}

const lines = (text) => text.split("\n").filter((line) => line.trim());

function appearanceForm(stored) {
  let logo;
  const area = (value, rows) => element("textarea", { value: value ?? "", rows, maxLength: 1000 });
  const texts = LANGUAGES.map((language) => {
    const starters = area(stored.starters[language]?.join("\n"), 4);
    starters.oninput = () => {
      const all = lines(starters.value);
      const fits = all.length <= 6 && all.every((line) => line.length <= 120);
      starters.setCustomValidity(fits ? "" : words.bad_starters);
    };
    const [greeting, hours] = [area(stored.greeting[language], 2), area(stored.hours[language], 1)];
    return { language, inputs: { greeting, starters, hours } };
  });
  const preview = element("div.row");
  function setLogo(address) {
    logo = address;
    const image = element("img.logo", { src: logo, alt: words.logo });
    preview.replaceChildren(...(logo ? [image, button("", words.remove, () => setLogo(""))] : []));
    preview.hidden = !logo;
  }
  setLogo(stored.logo);
  const picker = element("input", { type: "file", accept: LOGO_TYPES.join() });
  picker.onchange = async () => {
    const [file] = picker.files;
    if (file?.size <= LOGO_BYTES && LOGO_TYPES.includes(file.type)) setLogo(await asDataUrl(file));
    else if (file) complain(new Refusal({ message: words.bad_logo }));
    picker.value = "";
  };
  const sides = ["right", "left"].map((side) => new Option(words[side], side));
  const corner = Object.assign(element("select", {}, sides), { value: stored.corner });
  const privacy = element("input", { type: "url", value: stored.privacy });
  const byLanguage = (name, read = (text) => text) =>
    Object.fromEntries(texts.map(({ language, inputs }) => [language, read(inputs[name].value)]));
  return form(
    async () => {
      await post("appearance", {
        greeting: byLanguage("greeting"),
        starters: byLanguage("starters", lines),
        hours: byLanguage("hours"),
        logo,
        corner: corner.value,
        privacy: privacy.value,
      });
      toast("#notice", words.saved);
    },
    texts.map(({ language, inputs }) =>
      Object.assign(
        panel(
          words[`language_${language}`],
          Object.entries(inputs).map(([name, input]) => field(words[name], input)),
        ),
        { ariaLabel: words[`language_${language}`] },
      ),
    ),
    element(
      "section.panel",
      {},
      field(words.logo, picker),
      preview,
      field(words.corner, corner),
      field(words.privacy, privacy),
    ),
    submit(words.save),
  );
}

export function appearance() {
  const holder = element("div");
  return {
    node: sheet(words.appearance, holder),
    async load() {
      if (holder.firstChild) return;
      const stored = await get("appearance");
      return () => holder.replaceChildren(appearanceForm(stored));
    },
  };
}
