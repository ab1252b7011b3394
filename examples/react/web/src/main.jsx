import { useState } from "react";
import { createRoot } from "react-dom/client";
import { useTools } from "./useTools.js";

function Tool({ tool, call }) {
  const [outcome, setOutcome] = useState({});

  async function submit(event) {
    event.preventDefault();
    try {
      setOutcome({ result: await call(tool.name, JSON.parse(event.target.elements.args.value || "{}")) });
    } catch (error) {
      setOutcome({ error });
    }
  }

  return (
    <form id={tool.name} onSubmit={submit}>
      <h2>{tool.name}</h2>
      <p>{tool.description}</p>
      <label>
        Arguments, as JSON
        <textarea name="args" placeholder="{}" />
      </label>
      <button>Call</button>
      {outcome.result && <pre>{JSON.stringify(outcome.result, null, 2)}</pre>}
      {outcome.error && <p role="alert">{outcome.error.message}</p>}
    </form>
  );
}

function Page() {
  const [{ url, token }, setConnection] = useState({});
  const { tools, call, error } = useTools(url, token);

  function submit(event) {
    event.preventDefault();
    setConnection(Object.fromEntries(new FormData(event.target)));
  }

  return (
    <main>
      <h1>Tools</h1>
      <form id="connect" onSubmit={submit}>
        <label>
          Endpoint
          <input name="url" type="url" defaultValue="http://127.0.0.1:8080/mcp" required />
        </label>
        <label>
          Token
          <input name="token" type="password" required />
        </label>
        <button>Connect</button>
        {error && <p role="alert">{error.message}</p>}
      </form>
      {tools.map((tool) => (
        <Tool key={tool.name} tool={tool} call={call} />
      ))}
    </main>
  );
}

createRoot(document.getElementById("root")).render(<Page />);
