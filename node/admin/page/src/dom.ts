// Names come from players and games, so all text goes in as text. The page's policy refuses markup besides.

export const byId = <T extends HTMLElement = HTMLElement>(id: string): T => document.getElementById(id) as T;

export function make<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export function painted(className: string, colour: string): HTMLElement {
  const element = make("span", className);
  element.style.background = colour;
  return element;
}

export const facts = (list: HTMLElement, pairs: Record<string, string>): void =>
  list.replaceChildren(...Object.entries(pairs).map(([k, v]) => make("div", "", make("dt", "", k), make("dd", "", v))));

export interface Row {
  key: string;
  pressed: boolean;
  content: (Node | string)[];
}

/** A list of buttons. They outlive its updates, which would otherwise swallow clicks and the focus. */
export class List {
  private buttons = new Map<string, HTMLButtonElement>();

  constructor(
    private readonly element: HTMLElement,
    private readonly pick: (key: string) => void,
  ) {}

  show(rows: Row[]): void {
    const old = this.buttons;
    this.buttons = new Map(rows.map(({ key }) => [key, old.get(key) ?? this.button(key)]));
    for (const [key, button] of old) if (!this.buttons.has(key)) button.parentElement?.remove();
    rows.forEach(({ key, pressed, content }, i) => {
      const button = this.buttons.get(key) as HTMLButtonElement;
      const [fresh, item] = [make("span", "", ...content), button.parentElement as HTMLElement];
      if (fresh.textContent !== button.textContent) button.replaceChildren(...fresh.childNodes);
      button.ariaPressed = `${pressed}`;
      if (this.element.children[i] !== item) this.element.insertBefore(item, this.element.children[i] ?? null);
    });
  }

  private button(key: string): HTMLButtonElement {
    const button = make("button", "");
    button.value = key;
    button.onclick = () => this.pick(key);
    make("li", "", button);
    return button;
  }
}

/** Gives a canvas the screen's resolution, and returns a clear context that draws in CSS pixels. */
export function sharpen(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

const style = getComputedStyle(document.documentElement);
export const ink = (name: "ink" | "faint" | "good" | "warn" | "bad" | "view"): string =>
  style.getPropertyValue(`--${name}`);

const palette = ["#9aa7ff", "#ff8fb8", "#6fe08a", "#e8d66b", "#c792ff", "#4fd8cf", "#ff9d5c", "#b7d96b", "#7fb5ff"];
const colours = new Map<string, string>();

/** Each class keeps the colour that it is first given. */
export function colourOf(name: string): string {
  if (!colours.has(name)) colours.set(name, palette[colours.size % palette.length]);
  return colours.get(name) as string;
}

export const count = (n: number): string => Math.round(n).toLocaleString("en");
export const bytes = (n: number): string =>
  n < 1000 ? `${Math.round(n)} B` : n < 1e6 ? `${(n / 1e3).toFixed(n < 1e5 ? 1 : 0)} kB` : `${(n / 1e6).toFixed(1)} MB`;
