// The console's statistics, as bars.

import { element, settings, words } from "./common.js";

const number = (value, options) =>
  value.toLocaleString(settings.language, { maximumFractionDigits: 0, ...options });
const dollars = (value) =>
  number(value, { style: "currency", currency: "USD", maximumFractionDigits: 2 });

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

const gauge = (title, { used, most }, format) =>
  element(
    used >= most ? "section.panel.flagged" : "section.panel",
    {},
    element("h3", {}, title),
    element(
      "p",
      {},
      element("span.figure", {}, format(used)),
      element("span.faint", {}, ` / ${format(most)}`),
    ),
    track([used], most),
  );

export function plots({ today, tools, conversations }, nameOf) {
  const gauges = [
    gauge(words.cost_today, today.cost, dollars),
    gauge(words.tokens_today, today.tokens, number),
  ];
  const times = tools
    .filter((tool) => tool.p50_seconds !== null)
    .map((tool) => ({
      label: tool.name,
      values: [tool.p50_seconds * 1000, tool.p95_seconds * 1000],
    }));
  const percent = (share) => number(share, { style: "percent", maximumFractionDigits: 1 });
  return [
    ...gauges,
    plot(
      words.calls,
      tools.map((tool) => ({ label: tool.name, values: [tool.calls], text: number(tool.calls) })),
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
        label: tool.name,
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
