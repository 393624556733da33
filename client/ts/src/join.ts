import type { Bytes } from "./bits.js";

/** What a join string says. */
export interface Join {
  host: string;
  port: number;
  nodeKey: Bytes;
  token: string;
  webTransport: string | undefined;
  certificates: Bytes[];
  webSocket: string | undefined;
}

const form = /^repnode:\/\/(?:\[([^\]/]+)\]|([^:/?[\]]+)):(\d{1,5})\/([^/?]*)\/([^/?\s]{1,1024})(?:\?(\S*))?$/;

// No error quotes the string, since any part of a mangled one may be the token.
function bad(what: string): never {
  throw new TypeError(`bad join string: ${what}`);
}

function key(text: string, what: string): Bytes {
  if (!/^[\w-]{43}$/.test(text)) bad(`${what} is not 32 bytes in base64url`);
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
}

export function parseJoin(text: string): Join {
  const [, ipv6, host, port, nodeKey, token, rest] =
    form.exec(text.trim()) ?? bad("it is not of the form repnode://host:port/key/token");
  if (+port < 1 || +port > 0xffff) bad("the port is not from 1 to 65535");
  const query = new URLSearchParams(rest);
  const url = (name: string, scheme: RegExp, wanted: string): string | undefined => {
    const value = query.get(name) ?? undefined;
    return value === undefined || scheme.test(value) ? value : bad(`${name} is not ${wanted} URL`);
  };
  return {
    host: ipv6 ?? host,
    port: +port,
    nodeKey: key(nodeKey, "the node key"),
    token,
    webTransport: url("wt", /^https:\/\//, "an https"),
    certificates: query.getAll("cert").map((hash) => key(hash, "cert")),
    webSocket: url("ws", /^wss?:\/\//, "a ws or wss"),
  };
}
