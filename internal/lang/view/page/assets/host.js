// The view's side of MCP Apps. What the host sends reaches the page as events on the document:
// tranquil:context, tranquil:tool-input, tranquil:tool-result and tranquil:tool-cancelled.
(() => {
  "use strict";
  if (parent === window) return;
  const root = document.documentElement;
  const context = {};
  const sizes = new ResizeObserver(reportSize);
  let lastId = 0, handshakeId, reportedHeight, variables = {};

  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const emit = (name, detail) => document.dispatchEvent(new CustomEvent("tranquil:" + name, { detail }));

  function request(method, params) {
    send({ id: ++lastId, method, params });
    return lastId;
  }

  // The width is the host's to choose, and the content flows to fit it.
  function reportSize() {
    const height = Math.ceil(root.getBoundingClientRect().height);
    if (height === reportedHeight) return;
    reportedHeight = height;
    send({ method: "ui/notifications/size-changed", params: { width: innerWidth, height } });
  }

  // A change holds only the members that changed.
  function follow(change) {
    Object.assign(context, change);
    if (context.theme) root.style.colorScheme = root.dataset.theme = context.theme;
    for (const name in variables) root.style.removeProperty(name);
    variables = context.styles?.variables ?? {};
    for (const name in variables) {
      if (name.startsWith("--")) root.style.setProperty(name, variables[name] ?? "");
    }
    emit("context", context);
  }

  function receive({ id, method, params, result }) {
    if (method === undefined) {
      if (id !== handshakeId || !result) return;
      follow(result.hostContext);
      send({ method: "ui/notifications/initialized", params: {} });
      sizes.observe(root);
      if (result.hostCapabilities?.openLinks) addEventListener("click", openLink);
    } else if (id !== undefined) {
      if (method === "ui/resource-teardown") sizes.disconnect();
      const known = method === "ping" || method === "ui/resource-teardown";
      send(known ? { id, result: {} } : { id, error: { code: -32601, message: "Method not found" } });
    } else if (method === "ui/notifications/host-context-changed") {
      follow(params);
    } else if (method.startsWith("ui/notifications/tool-")) {
      emit(method.slice("ui/notifications/".length), params ?? {});
    }
  }

  // A sandboxed frame cannot open a link itself.
  function openLink(event) {
    const link = event.target.closest("a[href^='http']");
    if (!link || event.defaultPrevented) return;
    event.preventDefault();
    request("ui/open-link", { url: link.getAttribute("href") });
  }

  addEventListener("message", ({ source, data }) => {
    if (source === parent && data?.jsonrpc === "2.0") receive(data);
  });
  // By now the page's own scripts are listening.
  addEventListener("DOMContentLoaded", () => {
    handshakeId = request("ui/initialize", {
      protocolVersion: "2026-01-26",
      appInfo: { name: "tranquil-view", version: "1" },
      appCapabilities: {},
    });
  });
})();
