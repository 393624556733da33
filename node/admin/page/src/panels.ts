// The panels that only show: totals, phases, bytes and the explanation.

import { type Expense, type Explanation, type Overview, type Phase, waits } from "./api.js";
import { byId, bytes, colourOf, count, facts, ink, make, painted, sharpen } from "./dom.js";

export function showState(text: string, tone: string): void {
  byId("state").textContent = text;
  byId("state").className = `pill ${tone}`;
}

export function showOverview(o: Overview): void {
  showState(o.unready ?? "ready", o.unready ? "warn" : "good");
  facts(byId("totals"), {
    tick: count(o.tick),
    rate: `${o.tickRate} Hz`,
    players: count(o.players),
    objects: count(o.objects),
    "missed ticks": count(o.counters.missed_ticks),
    loss: `${((100 * o.counters.packets_lost) / (o.counters.packets_out || 1)).toFixed(1)}%`,
    checksums: count(o.counters.checksums),
    desyncs: count(o.counters.desyncs),
  });
  byId("phases").replaceChildren(...o.phases.map(phaseRow));
}

function phaseRow(phase: Phase): HTMLElement {
  const { name, p50, p99, budget } = phase;
  const tone = budget ? (p99 > budget ? "bad" : "good") : "";
  return make(
    "tr",
    "",
    make("td", "", name.replace("_", " ")),
    make("td", "", sparkline(phase)),
    make("td", "", count(p50)),
    make("td", tone, count(p99)),
    make("td", "faint", budget ? count(budget) : ""),
  );
}

/** A bar for each of the last ticks. The top is the budget, where that is anywhere near. */
function sparkline({ recent, budget = Infinity, p50 }: Phase): HTMLElement {
  const [canvas, width, height] = [make("canvas", ""), 120, 14];
  const pen = sharpen(canvas, width, height);
  const top = budget < 10 * p50 ? budget : Math.max(3 * p50, 1);
  const [within, over] = [ink("view"), ink("bad")];
  recent.forEach((took, i) => {
    const bar = Math.max(Math.min(took / top, 1) * height, 1);
    pen.fillStyle = took > budget ? over : within;
    pen.globalAlpha = took > budget ? 1 : 0.6;
    pen.fillRect(width - recent.length + i, height - bar, 1, bar);
  });
  pen.fillStyle = ink("warn");
  if (top === budget) pen.fillRect(0, 0, width, 1);
  return canvas;
}

export function showExplanation(e: Explanation | undefined, otherwise: string): void {
  const tone = e?.inScope ? (waits(e) ? "warn" : "good") : "bad";
  byId("why").replaceChildren(
    ...(e
      ? [make("p", `verdict ${tone}`, e.verdict), ...e.details.map((line) => make("p", "", line))]
      : [make("p", "note", otherwise)]),
  );
}

const mostFields = 12;

/** Expenses come largest first. Each class is shown with its largest fields. */
export function showExpenses(expenses: Expense[], whom: string): void {
  const sum = (some: Expense[]): number => some.reduce((total, { rate }) => total + rate, 0);
  const names = new Set(expenses.flatMap((e) => e.class ?? []));
  const groups = [
    ...[...names].map((name) => ({ name, colour: colourOf(name), items: expenses.filter((e) => e.class === name) })),
    ...expenses.filter((e) => !e.class).map((e) => ({ name: e.item, colour: ink("faint"), items: [e] })),
  ].sort((a, b) => sum(b.items) - sum(a.items));
  const row = (className: string, name: string, rate: number, colour: string): HTMLElement => {
    const bar = painted("bar", colour);
    bar.style.width = `${(100 * rate) / sum(groups[0].items)}%`;
    return make("li", className, make("span", "name", name), bar, make("span", "", `${bytes(rate)}/s`));
  };
  byId("bytes-total").replaceChildren(make("span", "name", `${bytes(sum(expenses))}/s to ${whom}`));
  byId("bytes").replaceChildren(
    ...groups.flatMap(({ name, colour, items }) => [
      row("", name, sum(items), colour),
      ...items.slice(0, items[0].class ? mostFields : 0).map(({ item, rate }) => row("field", item, rate, colour)),
    ]),
  );
}
