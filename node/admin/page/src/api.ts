// What the admin port answers. The Go types of the same names, in node and in api.go, say what each field means.

export interface Vec3 {
  X: number;
  Y: number;
  Z: number;
}

export interface Area {
  minX: number;
  minY: number;
  maxX: number;
  maxY: number;
}

export interface Phase {
  name: string;
  budget?: number;
  p50: number;
  p99: number;
  recent: number[];
}

export interface Desync {
  player: string;
  object: number;
  class: string;
  tick: number;
}

export interface Overview {
  state: string;
  unready?: string;
  tick: number;
  tickRate: number;
  players: number;
  objects: number;
  counters: Record<string, number>;
  phases: Phase[];
  desyncs: Desync[] | null;
}

export interface Sighting {
  id: number;
  class: number;
  at: Vec3;
  dormant?: boolean;
}

export interface WorldMap {
  yUp: boolean;
  classes: { name: string; cull: number }[];
  total: number;
  oneIn: number;
  objects: Sighting[];
  unplaced: Sighting[];
  cells: (Area & { resting: boolean; objects: number })[] | null;
  players: { name: string; views: { at: Vec3; range: number }[] | null }[];
}

export interface Scoped {
  id: number;
  class: string;
  at: Vec3;
  placed: boolean;
  why: string;
  progress: string;
}

export interface Scope {
  total: number;
  waiting: number;
  objects: Scoped[];
  roundTripNanos: number;
  loss: number;
  byteRate: number;
  backlog: number;
  checksums: boolean;
}

export interface Explanation {
  object: number;
  inScope: boolean;
  why: string;
  progress: string;
  reach?: number;
  verdict: string;
  details: string[];
}

export interface Expense {
  class?: string;
  item: string;
  rate: number;
}

/** Whether a change of the object is being held back. */
export const waits = ({ progress }: { progress: string }): boolean =>
  !["current", "in flight", "transferring", "absent", "leaving"].includes(progress);

export class Refusal extends Error {
  constructor(
    readonly status: number,
    text: string,
  ) {
    super(text.trim());
  }
}

/** The token is kept for the tab, and not in a cookie, so that no other site can have the browser send it. */
export const setToken = (token: string): void => sessionStorage.setItem("token", token.replace(/[^!-~]/g, ""));

export async function ask<T>(path: string, query: object = {}, method = "GET"): Promise<T> {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}?${new URLSearchParams(Object.entries(query))}`, {
    method,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return (await response.json()) as T;
}

/** Asks one question over and over, never two at once, and not while the tab is hidden. */
export class Poll<T> {
  private round = 0;
  private wake = (): void => {};

  /** `question` returns nothing when there is nothing to ask. `show` is then given neither answer nor error. */
  constructor(
    private readonly pauseMillis: number,
    private readonly question: () => Promise<T> | undefined,
    private readonly show: (answer?: T, error?: Error) => void,
  ) {
    queueMicrotask(() => this.run());
  }

  /** Drops the answer that is on its way, which is to an old question, and asks again. */
  restart(): void {
    this.round++;
    this.wake();
  }

  private async run(): Promise<void> {
    for (;;) {
      const { round } = this;
      const [outcome] = await Promise.allSettled([this.question()]);
      if (round !== this.round) continue;
      const failed = outcome.status === "rejected";
      if (failed) this.show(undefined, outcome.reason);
      else this.show(outcome.value);
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        setTimeout(resolve, failed ? 1000 : this.pauseMillis);
      });
      if (document.hidden) await new Promise(requestAnimationFrame);
    }
  }
}
