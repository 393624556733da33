// The inspector: what is picked, and the questions that follow from that. The picks are kept in the address, so a
// link shows a colleague the same.

import {
  ask,
  type Expense,
  type Explanation,
  type Overview,
  Poll,
  Refusal,
  type Scope,
  setToken,
  type WorldMap,
  waits,
} from "./api.js";
import { byId, bytes, colourOf, count, facts, List, make, painted } from "./dom.js";
import { MapView, type Shown } from "./map.js";
import { showExpenses, showExplanation, showOverview, showState } from "./panels.js";

const mostRows = 200;
const [filter, objectField, checksums] = ["filter", "object", "checksums"].map(byId<HTMLInputElement>);
const shown: Shown = { player: "", object: "" };

const map = new MapView(shown, (id) => pick(shown.player, `${id}`));
const players = new List(byId("players"), (name) => pick(name === shown.player ? "" : name, shown.object));
const scoped = new List(byId("scope"), (id) => pick(shown.player, id));
const desyncs = new List(byId("desyncs"), (key) => pick(...(JSON.parse(key) as [string, string])));

function pick(player: string, object: string): void {
  if (player !== shown.player) {
    showScope(undefined);
    polls.scope.restart();
    polls.expenses.restart();
  }
  Object.assign(shown, { player, object, explanation: undefined });
  if (objectField.value.trim() !== object) objectField.value = object;
  history.replaceState(null, "", `#${new URLSearchParams({ player, object })}`);
  polls.explanation.restart();
  showPlayers();
  map.redraw();
}

function followAddress(): void {
  const query = new URLSearchParams(location.hash.slice(1));
  pick(query.get("player") ?? "", query.get("object") ?? "");
}

function showPlayers(): void {
  const wanted = filter.value.toLowerCase();
  players.show(
    (shown.world?.players ?? [])
      .filter(({ name }) => name.toLowerCase().includes(wanted))
      .sort((a, b) => byName(a.name, b.name))
      .slice(0, mostRows)
      .map(({ name, views }) => ({
        key: name,
        pressed: name === shown.player,
        content: [make("span", "name", name), make("small", "warn", views ? "" : "no view")],
      })),
  );
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

function showWorld(world: WorldMap | undefined, error?: Error): void {
  if (!world) {
    byId("map-note").textContent = error?.message ?? "";
    return;
  }
  for (const { name } of world.classes.slice(1)) colourOf(name); // so that they are the same at each visit
  if (`${world.unplaced.map(({ id }) => id)}` !== `${shown.world?.unplaced.map(({ id }) => id)}`) {
    byId("unplaced").replaceChildren(...world.unplaced.map((o) => new Option(world.classes[o.class].name, `${o.id}`)));
  }
  shown.world = world;
  showPlayers();
  map.redraw();
}

function showScope(scope: Scope | undefined, error?: Error): void {
  shown.scope = scope;
  const objects = (scope?.objects ?? []).toSorted((a, b) => a.id - b.id).slice(0, mostRows);
  const cut = scope && scope.total > objects.length ? `${objects.length} of them are listed.` : "";
  byId("scope-note").textContent = error?.message ?? (scope ? cut : "Pick a player to see what it is sent.");
  byId("scope-total").textContent = scope ? `${count(scope.total)} objects, ${count(scope.waiting)} waiting` : "";
  byId("checking").hidden = !scope;
  checksums.checked = scope?.checksums ?? false;
  facts(
    byId("link"),
    scope
      ? {
          "round trip": `${count(scope.roundTripNanos / 1e6)} ms`,
          loss: `${(100 * scope.loss).toFixed(1)}%`,
          allowed: `${bytes(scope.byteRate)}/s`,
          backlog: bytes(scope.backlog),
        }
      : {},
  );
  scoped.show(
    objects.map((o) => ({
      key: `${o.id}`,
      pressed: `${o.id}` === shown.object,
      content: [
        painted("swatch", colourOf(o.class)),
        make("span", "name", `${o.class} ${o.id}`),
        waits(o) ? make("small", "warn", o.progress) : make("small", "", o.why),
      ],
    })),
  );
  map.redraw();
}

function showNode(overview: Overview | undefined, error?: Error): void {
  byId("unlock").hidden = !(error instanceof Refusal && error.status === 401);
  if (!overview) {
    showState(error instanceof Refusal ? error.message : "the node does not answer", "bad");
    return;
  }
  showOverview(overview);
  byId("desyncs-panel").hidden = !overview.desyncs?.length;
  const newest = new Map(overview.desyncs?.map((d) => [JSON.stringify([d.player, `${d.object}`]), d]));
  desyncs.show(
    [...newest].reverse().map(([key, d]) => ({
      key,
      pressed: false,
      content: [
        make("span", "name bad", `${d.class} ${d.object}`),
        make("span", "name", d.player),
        make("small", "", `tick ${d.tick}`),
      ],
    })),
  );
}

const polls = {
  overview: new Poll(500, () => ask<Overview>("overview"), showNode),
  world: new Poll(150, () => ask<WorldMap>("map", map.area), showWorld),
  scope: new Poll(150, () => (shown.player ? ask<Scope>("scope", { player: shown.player }) : undefined), showScope),
  explanation: new Poll(
    400,
    () => {
      const { player, object } = shown;
      return player && object ? ask<Explanation>("explain", { player, object }) : undefined;
    },
    (explanation, error) => {
      shown.explanation = explanation;
      const hint = shown.player
        ? "Pick an object: on the map, in the scope, or by its id."
        : "Pick a player and an object.";
      showExplanation(explanation, error?.message ?? hint);
      map.redraw();
    },
  ),
  expenses: new Poll(
    500,
    () => ask<{ expenses: Expense[] | null }>("spending", { player: shown.player }),
    (answer) => showExpenses(answer?.expenses ?? [], shown.player || "all players"),
  ),
};

filter.oninput = showPlayers;
objectField.oninput = () => pick(shown.player, objectField.value.trim());
checksums.onchange = async () => {
  polls.scope.restart();
  await ask("checksums", { player: shown.player }, checksums.checked ? "PUT" : "DELETE").catch((error: Error) =>
    showScope(undefined, error),
  );
  polls.scope.restart();
};
byId("unlock").onsubmit = (e) => {
  e.preventDefault();
  setToken(byId<HTMLInputElement>("token").value);
  for (const poll of Object.values(polls)) poll.restart();
};
window.onhashchange = followAddress;
followAddress();
