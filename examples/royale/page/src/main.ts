// The page: the lobby, then a frame loop for as long as the connection lasts, then the lobby again.

import { type Client, connect, type TransportName } from "repnode";
import { Controls } from "./controls.js";
import { Game } from "./game.js";
import { element, Hud } from "./hud.js";
import { parseRules, type Royale } from "./royale.js";
import { drawGround, drawMinimap, drawView } from "./view.js";

// Tests, and anyone at the console, get these from `await import("/royale.js")`.
export { step } from "./move.js";
export let game: Game | undefined;
export const rules = parseRules(await ask("rules"));

const view = element<HTMLCanvasElement>("view");
const lobby = element<HTMLFormElement>("lobby");
const button = element<HTMLButtonElement>("play");

const transportNames: Record<TransportName, string> = {
  webtransport: "WebTransport",
  websocket: "WebSocket",
  udp: "UDP",
};
const hudMillis = 100;

async function ask(path: string, request?: RequestInit): Promise<string> {
  const response = await fetch(path, request).catch(() => {
    throw new Error("the demo is no longer running");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

/** Returns a function that gives the bytes a second, over the last whole second. */
function meter(client: Client<Royale>): (now: number) => number {
  let [since, before, rate] = [performance.now(), client.stats.bytesReceived, 0];
  return (now) => {
    if (now - since >= 1000) {
      rate = (1000 * (client.stats.bytesReceived - before)) / (now - since);
      [since, before] = [now, client.stats.bytesReceived];
    }
    return rate;
  };
}

/** Plays until the connection ends, and throws the reason. */
async function play(client: Client<Royale>, signal: AbortSignal): Promise<never> {
  const [hud, controls, bytesPerSecond] = [new Hud(rules), new Controls(signal), meter(client)];
  client.on("Kill", (kill) => hud.tellKill(kill));
  client.on("RoundOver", (result) => hud.tellResult(result));
  addEventListener("pagehide", () => void client.close(), { signal });
  game = new Game(client, controls, rules);

  for (let hudDue = 0; !client.reason; await new Promise(requestAnimationFrame)) {
    const now = performance.now();
    const scene = game.frame(now);
    if (!scene) {
      hud.wait(client.resuming ? "Reconnecting…" : "Landing…");
      continue;
    }
    const shown = drawView(view, scene, controls.pointer, rules);
    if (now < hudDue) continue;
    hudDue = now + hudMillis;
    drawMinimap(element("minimap"), scene, shown, rules);
    hud.show(scene, {
      transport: transportNames[client.transport],
      roundTrip: client.clock.roundTrip,
      bytesPerSecond: bytesPerSecond(now),
      objects: client.classes.reduce((sum, name) => sum + client.mirror(name as keyof Royale).size, 0),
      corrections: game.corrections,
    });
  }
  throw client.reason;
}

async function enter(): Promise<void> {
  const [name, via] = [element<HTMLInputElement>("name").value, element<HTMLSelectElement>("via").value];
  const match = new AbortController();
  button.disabled = true;
  element("problem").textContent = "";
  try {
    const join = await ask("join", { method: "POST", body: new URLSearchParams({ name }) });
    const client = await connect<Royale>(join, { transport: (via || undefined) as TransportName | undefined });
    match.signal.onabort = () => void client.close();
    [lobby.hidden, element("hud").hidden] = [true, false];
    await play(client, match.signal);
  } catch (error) {
    element("problem").textContent = error instanceof Error ? error.message : `${error}`;
  }
  match.abort();
  [lobby.hidden, element("hud").hidden, button.disabled] = [false, true, false];
  drawBackdrop();
}

function drawBackdrop(): void {
  const { x, y } = rules.Levels[0].Centre;
  if (!lobby.hidden) drawGround(view, { x: x + 28, y: y + 2 }, rules);
}

lobby.addEventListener("submit", (event) => {
  event.preventDefault();
  void enter();
});
addEventListener("resize", drawBackdrop);
drawBackdrop();
button.disabled = false;
