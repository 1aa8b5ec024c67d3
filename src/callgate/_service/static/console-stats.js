// The console's statistics: the figures for an owner, the day's spending, and the tools as bars.

import { element, settings, words } from "./common.js";
import { draw, field, fill, labelOf, linkTo, nameOf, panel, sheet } from "./console-parts.js";
import { get, session } from "./console-session.js";

const REFRESH_MS = 15_000; // they read the whole store

const number = (value, options) =>
  value.toLocaleString(settings.language, { maximumFractionDigits: 0, ...options });
const percent = (share) => number(share, { style: "percent", maximumFractionDigits: 1 });
const dollars = (value) =>
  number(value, {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: value < 0.01 ? 4 : 2,
  });
const spent = (value, unpriced) =>
  unpriced && !value ? words.unknown : `${unpriced ? "≥ " : ""}${dollars(value)}`;
const leftOut = (count) => count && fill(words.unpriced, { count });

function duration(seconds) {
  const [unit, size] =
    seconds < 90 ? ["second", 1] : seconds < 5400 ? ["minute", 60] : ["hour", 3600];
  return number(seconds / size, { style: "unit", unit });
}

const figure = (title, value, note) =>
  panel(title, element("p.figure", {}, value ?? "–"), note && element("p.faint", {}, note));

function ownersFigures(found) {
  const { conversations: all, settled, rating, first_reply_seconds: wait } = found;
  return [
    figure(
      words.settled,
      all ? percent(settled / all) : null,
      fill(words.settled_of, { settled, all }),
    ),
    figure(
      words.ratings,
      rating && `${number(rating, { maximumFractionDigits: 1 })} / 5`,
      fill(words.ratings_of, { count: found.ratings }),
    ),
    figure(words.first_reply, wait && duration(wait), words.first_reply_how),
    figure(words.cost, spent(found.cost, found.unpriced_runs), leftOut(found.unpriced_runs)),
  ];
}

const unanswered = (questions) =>
  panel(
    words.unanswered,
    questions.map((each) =>
      element(
        "p.row",
        {},
        element("a.grow", { href: linkTo(each) }, each.question),
        element("span.faint", {}, `× ${each.times}`),
      ),
    ),
    session.me.has_knowledge &&
      element("p.row", {}, element("a.button", { href: "#knowledge" }, words.add_answer)),
  );

function track(values, most) {
  const bars = values.map((value) => {
    const bar = element("span");
    bar.style.width = `${Math.min(100, (100 * value) / (most || 1))}%`;
    return bar;
  });
  return element("span.track", { ariaHidden: "true" }, bars);
}

/** Rows are `{label, values, text, flagged}`. */
function plot(title, rows, most = Math.max(...rows.flatMap((row) => row.values))) {
  const bars = rows.map(({ label, values, text, flagged }) =>
    element(
      flagged ? "div.bar.flagged" : "div.bar",
      {},
      element("span", { title: label }, label),
      track(values, most),
      element("span", {}, text),
    ),
  );
  return element(
    "section.panel",
    {},
    element("h3", {}, title),
    bars.length ? bars : element("p.faint", {}, words.nothing),
  );
}

const gauge = (title, { used, most, unpriced_runs: unpriced }, format) =>
  element(
    used >= most ? "section.panel.flagged" : "section.panel",
    {},
    element("h3", {}, title),
    element(
      "p",
      {},
      element("span.figure", {}, unpriced ? spent(used, unpriced) : format(used)),
      element("span.faint", {}, ` / ${format(most)}`),
    ),
    track([used], most),
    unpriced && element("p.faint", {}, leftOut(unpriced)),
  );

function plots({ today, tools, conversations }) {
  const gauges = [
    gauge(words.cost_today, today.cost, dollars),
    gauge(words.tokens_today, today.tokens, number),
  ];
  const times = tools
    .filter((tool) => tool.p50_seconds !== null)
    .map((tool) => ({
      label: labelOf(tool.name),
      values: [tool.p50_seconds * 1000, tool.p95_seconds * 1000],
    }));
  return [
    ...gauges,
    plot(
      words.calls,
      tools.map((tool) => ({
        label: labelOf(tool.name),
        values: [tool.calls],
        text: number(tool.calls),
      })),
    ),
    plot(
      words.times,
      times.map((row) => ({
        ...row,
        text: `${row.values.map((value) => number(value)).join(" / ")} ms`,
      })),
    ),
    plot(
      words.errors,
      tools.map((tool) => ({
        label: labelOf(tool.name),
        values: [tool.error_rate],
        text: percent(tool.error_rate),
        flagged: tool.flagged,
      })),
      1,
    ),
    plot(
      words.tokens,
      conversations.map(({ user, total_tokens: used }) => ({
        label: nameOf(user),
        values: [used ?? 0],
        text: used === null ? "–" : number(used),
      })),
    ),
  ];
}

export function stats(refresh) {
  let drawnAt = 0;
  const periods = [7, 30, 90].map((count) => new Option(fill(words.days, { count }), count));
  const days = Object.assign(element("select", { onchange: () => refresh() }, periods), {
    value: 30,
  });
  const [figures, questions, tools] = ["div.figures", "div.plots", "div.plots"].map((each) =>
    element(each),
  );
  return {
    node: sheet(
      words.stats,
      session.me.owner && [field(words.period, days), figures, questions],
      tools,
    ),
    async load(_, __, isTimed) {
      if (isTimed && Date.now() - drawnAt < REFRESH_MS) return;
      const [found, owners] = await Promise.all([
        get("stats"),
        session.me.owner && get("figures", { days: days.value }),
      ]);
      return () => {
        drawnAt = Date.now();
        tools.replaceChildren(...plots(found));
        if (!owners) return;
        figures.replaceChildren(...ownersFigures(owners));
        draw(questions, owners.unanswered.length ? [[owners.unanswered, unanswered]] : []);
      };
    },
  };
}
