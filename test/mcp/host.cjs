// An MCP host on the official TypeScript client. For each line of its input, a tool call or "list", it prints the result.
// Its arguments are the gateway's URL, or the command that starts the gateway. It prints each form's message, and agrees.
const { createInterface } = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function main(target, ...args) {
  const headers = { Authorization: `Bearer ${process.env.PRECEPT_TOKEN}`, "Precept-Confirmer": process.env.PRECEPT_EXECUTOR_TOKEN };
  const client = new Client({ name: "host", version: "1" }, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    console.log(params.message);
    return { action: "accept", content: { confirm: true } };
  });
  await client.connect(
    target.startsWith("http://")
      ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } })
      : new StdioClientTransport({ command: target, args, env: process.env }),
  );
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(line === "list" ? await client.listTools() : await client.callTool(JSON.parse(line))));
  }
  await client.close();
}

main(...process.argv.slice(2));
