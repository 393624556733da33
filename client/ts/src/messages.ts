// What a client writes: messages, and the notes of the control channel.

import { type Bytes, concat, toBytes, Writer } from "./bits.js";
import type { MessageType, Row } from "./catalog.js";
import { sizeOf, writeRow } from "./rows.js";

export const enum Control {
  Welcome,
  Unit,
  Token,
  TickRate,
  LevelLoaded,
  LevelUnloaded,
  SpawnFailed,
  View,
  Seek,
  Speed,
}

export const maxNoteText = 512;

export function encodeMessage(type: MessageType, on: number, row: Row): Bytes {
  const w = new Writer().num(2, type.number).id(on);
  writeRow(w, type, row);
  const bytes = w.finish();
  const padding = Math.ceil(sizeOf(type, row) / 2) - bytes.length;
  return padding > 0 ? concat(bytes, new Uint8Array(padding)) : bytes;
}

export function encodeNote(kind: Control, number: number | bigint, text = ""): Bytes {
  const blob = toBytes(text);
  if (blob.length > maxNoteText) throw new RangeError(`a text of ${blob.length} bytes is past ${maxNoteText}`);
  return new Writer().u(8, kind).num(0, number).blob(blob).finish();
}
