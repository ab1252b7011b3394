// The host's side of MCP Apps, for the one frame that a page may have. All else works without script.
// It runs before the body is read, so that it is listening when the view first speaks.
(() => {
  "use strict";
  const TALLEST_VIEW = 900;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const frame = () => document.querySelector("iframe");
  const theme = () => dark.matches ? "dark" : "light";
  // A sandboxed frame has no origin that could be named.
  const send = (message) => frame()?.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const notify = (name, params) => send({ method: "ui/notifications/" + name, params });

  function handshake() {
    return {
      protocolVersion: "2026-01-26",
      hostInfo: { name: "tranquil-console", version: "1" },
      hostCapabilities: {},
      hostContext: { theme: theme(), locale: navigator.language, displayMode: "inline", platform: "web" },
    };
  }

  function sendResult({ result, arguments: sent }) {
    if (!result) return;
    notify("tool-input", { arguments: JSON.parse(sent) });
    notify("tool-result", { content: [{ type: "text", text: result }], structuredContent: JSON.parse(result) });
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== frame()?.contentWindow || data?.jsonrpc !== "2.0") return;
    const { id, method, params } = data;
    if (method === "ui/initialize") send({ id, result: handshake() });
    else if (method === "ping") send({ id, result: {} });
    else if (method === "ui/notifications/initialized") sendResult(frame().dataset);
    else if (method === "ui/notifications/size-changed") frame().height = Math.min(params?.height, TALLEST_VIEW);
    else if (method && id !== undefined) send({ id, error: { code: -32601, message: "Method not found" } });
  });
  dark.addEventListener("change", () => notify("host-context-changed", { theme: theme() }));
})();
