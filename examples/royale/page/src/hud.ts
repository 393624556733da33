// The panels over the canvas. Names are players' own text, so nothing here is ever parsed as markup.

import { distance } from "./move.js";
import type { Kill, RoundOver, Rules } from "./royale.js";
import { type Scene, sideOf } from "./scene.js";

/** How the connection is doing. */
export interface Link {
  transport: string;
  /** In milliseconds. */
  roundTrip: number;
  bytesPerSecond: number;
  objects: number;
  corrections: number;
}

const feedLength = 6;
const newsTime = 6000;
const topScores = 5;

export function element<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

function write(id: string, text: string | number): void {
  element(id).textContent = `${text}`;
}

function span(className: string, text: string | number = ""): HTMLElement {
  return Object.assign(document.createElement("span"), { className, textContent: `${text}` });
}

function row(...cells: HTMLElement[]): HTMLElement {
  const item = document.createElement("li");
  item.append(...cells);
  return item;
}

function fill(bar: HTMLElement, share: number): HTMLElement {
  bar.style.setProperty("--full", `${100 * share}%`);
  return bar;
}

export class Hud {
  private kills: (Kill & { until: number })[] = [];
  private result: (RoundOver & { until: number }) | undefined;

  constructor(private readonly rules: Rules) {}

  tellKill(kill: Kill): void {
    this.kills = [{ ...kill, until: performance.now() + newsTime }, ...this.kills].slice(0, feedLength);
  }

  tellResult(result: RoundOver): void {
    this.result = { ...result, until: performance.now() + newsTime };
  }

  /** Says why there is nothing to show. */
  wait(why: string): void {
    write("banner", why);
  }

  show(scene: Scene, link: Link): void {
    write("transport", link.transport);
    write("round-trip", `${link.roundTrip.toFixed(link.roundTrip < 10 ? 1 : 0)} ms`);
    write("bytes", `${Math.round(link.bytesPerSecond).toLocaleString("en")} B/s`);
    write("objects", link.objects);
    write("corrections", link.corrections);
    this.showState(scene);
    this.showPeople(scene);
  }

  private showState({ self, inventory, zone, now }: Scene): void {
    write("health", self.Health);
    write("armour", inventory.Armour);
    write("ammo", inventory.Ammo);
    fill(element("health-bar"), self.Health / this.rules.FullHealth);
    write("round", `Round ${zone.Round}  ·  zone ${Math.round(zone.Radius)} m`);

    const outside = distance(self.Pos, zone.Centre) - zone.Radius;
    if (self.Health === 0) write("hint", "You fell. Roam as a ghost until the next round.");
    else if (outside > 0) write("hint", `You are ${Math.ceil(outside)} m outside the zone. Follow the arrow!`);
    else write("hint", inventory.Ammo === 0 ? "No ammo: run over loot, or open a door." : "");

    const result = this.result;
    if (!result || now > result.until) write("banner", "");
    else if (result.Winner === self.Squad) write("banner", `Your squad won round ${result.Round}!`);
    else write("banner", `${result.Winner ? `Squad ${result.Winner}` : "Nobody"} won round ${result.Round}`);
  }

  private showPeople({ self, others, scores, now }: Scene): void {
    const squad = [self, ...others.filter(({ Squad }) => Squad === self.Squad)];
    const name = (text: string) => {
      const member = squad.find(({ Name }) => Name === text);
      return span(member ? `name ${sideOf(member, self)}` : "name", text);
    };

    write("squad-name", `Squad ${self.Squad}`);
    element("squad").replaceChildren(
      ...squad.map(({ Name, Health }) =>
        row(name(Name), Health > 0 ? fill(span("bar"), Health / this.rules.FullHealth) : span("faint", "fallen")),
      ),
    );
    element("feed").replaceChildren(
      ...this.kills
        .filter(({ until }) => now < until)
        .map(({ Killer, Victim }) =>
          Killer
            ? row(name(Killer), span("faint", "shot"), name(Victim))
            : row(span("faint", "the zone took"), name(Victim)),
        ),
    );
    element("scores").replaceChildren(
      ...scores
        .toSorted((a, b) => b.Kills - a.Kills || b.Wins - a.Wins)
        .flatMap(({ Name, Kills, Wins }, place) =>
          place < topScores || Name === self.Name
            ? row(span("place", place + 1), name(Name), span("", `${Kills} · ${Wins}`))
            : [],
        ),
    );
  }
}
