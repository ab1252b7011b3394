import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { useEffect, useState } from "react";

const disconnected = { tools: [] };

/** Lists the tools that a token's user may call, and gives a function that calls one. */
export function useTools(url, token) {
  const [state, setState] = useState(disconnected);

  useEffect(() => {
    if (!token) return;
    let current = true;
    const client = new Client({ name: "react-example", version: "1.0.0" });

    async function call(name, args) {
      const result = await client.callTool({ name, arguments: args });
      if (result.isError) throw new Error(JSON.parse(result.content[0].text).error.message);
      return result.structuredContent;
    }

    async function connect() {
      const headers = { Authorization: `Bearer ${token}` };
      await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
      const { tools } = await client.listTools();
      return { tools, call };
    }

    connect()
      .catch((error) => ({ ...disconnected, error }))
      .then((next) => current && setState(next));
    return () => {
      current = false;
      setState(disconnected);
      client.close();
    };
  }, [url, token]);

  return state;
}
