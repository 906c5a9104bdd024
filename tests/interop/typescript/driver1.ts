// Version 1 of the official TypeScript client.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { bridge, env, target } from "./bridge.ts";

const client = new Client({ name: "typescript1", version: "1" });
await client.connect(
  "url" in target
    ? new StreamableHTTPClientTransport(new URL(target.url), { requestInit: { headers: target.headers } })
    : new StdioClientTransport({ ...target, env }),
);
await bridge(client);
