// What both TypeScript drivers share. ../official.rs describes the lines that they read and write.

import { createInterface } from "node:readline";

type Target = { url: string; headers: Record<string, string> } | { command: string; args: string[] };

interface Client {
  listTools(): Promise<{ tools: { name: string }[] }>;
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<unknown>;
  close(): Promise<void>;
}

export const target = JSON.parse(process.argv[2]) as Target;
export const env = process.env as Record<string, string>;

export async function bridge(client: Client, revision?: string): Promise<void> {
  const { tools } = await client.listTools();
  console.log(JSON.stringify({ revision, tools: tools.map((tool) => tool.name) }));
  for await (const line of createInterface({ input: process.stdin })) {
    const call = JSON.parse(line) as Parameters<Client["callTool"]>[0];
    console.log(JSON.stringify(await client.callTool(call).catch((error: unknown) => ({ error: String(error) }))));
  }
  await client.close();
}
