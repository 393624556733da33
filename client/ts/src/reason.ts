/** The causes, in the order of their numbers on the wire. */
export const causes = [
  "left",
  "timed out",
  "kicked",
  "replaced",
  "shut down",
  "refused",
  "overloaded",
  "incompatible",
] as const;

export type Cause = (typeof causes)[number];

/** Why a connection ended, or could not be made. `text` may come from the node: show it as text. */
export class Reason extends Error {
  override readonly name = "Reason";

  constructor(
    override readonly cause: Cause,
    readonly text = "",
  ) {
    super(text ? `${cause}: ${text}` : cause);
  }
}

export function malformed(what: string): never {
  throw new Reason("incompatible", `the node sent ${what}`);
}

/** Runs the game's code. What it throws is reported as uncaught, and leaves no packet half read. */
export function guarded<A extends unknown[]>(hook: ((...args: A) => void) | undefined, ...args: A): void {
  try {
    hook?.(...args);
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}
