// Runs the rules and the search off the page's thread.

/** @param {string} name */
async function download(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name} could not be loaded (${response.status})`);
  return response.arrayBuffer();
}

async function load() {
  const [code, network] = await Promise.all([download("sparring.wasm"), download("network.onnx")]);
  const module = await WebAssembly.compile(code);
  // rten links wasm-bindgen, whose imports are declared and never called.
  /** @type {WebAssembly.Imports} */
  const imports = {};
  for (const { module: from, name } of WebAssembly.Module.imports(module)) {
    (imports[from] ??= {})[name] = () => {
      throw new Error(`the module called ${name}`);
    };
  }
  const instance = await WebAssembly.instantiate(module, imports);
  const { memory, sparring_buffer: buffer, sparring_call: call } =
    /** @type {{memory: WebAssembly.Memory, sparring_buffer(length: number): number, sparring_call(): number}} */ (
      instance.exports
    );
  /** @param {number} length */
  const bytes = (length) => {
    const start = buffer(length); // May grow the memory, so it comes before `memory.buffer`.
    return new Uint8Array(memory.buffer, start, length);
  };
  /** @param {Uint8Array} request */
  const ask = (request) => {
    bytes(request.length).set(request);
    const reply = JSON.parse(new TextDecoder().decode(bytes(call())));
    if (reply.error) throw new Error(reply.error);
    return reply;
  };
  ask(new Uint8Array(network));
  return ask;
}

const loading = load();

onmessage = async ({ data, ports }) => {
  try {
    ports[0].postMessage((await loading)(new TextEncoder().encode(JSON.stringify(data))));
  } catch (error) {
    ports[0].postMessage({ error: error instanceof Error ? error.message : String(error) });
  }
};
