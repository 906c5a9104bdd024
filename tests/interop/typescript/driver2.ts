// Version 2 of the official TypeScript client, on the newest revision that the server has.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { bridge, env, target } from "./bridge.ts";

const client = new Client({ name: "typescript2", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(
  "url" in target
    ? new StreamableHTTPClientTransport(new URL(target.url), { requestInit: { headers: target.headers } })
    : new StdioClientTransport({ ...target, env }),
);
await bridge(client, client.getNegotiatedProtocolVersion());
