// Runs the rules and the search off the page's thread.

const TOP_LEVEL = 10;

/** @param {string} name */
async function download(name) {
  const response = await fetch(name).catch(() => null);
  if (!response?.ok) throw new Error(`${name} could not be loaded (${response?.status ?? "no answer"})`);
  return response.arrayBuffer();
}

async function load() {
  const [code, network] = await Promise.all([download("sparring.wasm"), download("network.onnx")]);
  const { instance } = await WebAssembly.instantiate(code);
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
    return JSON.parse(new TextDecoder().decode(bytes(call())));
  };
  const { error } = ask(new Uint8Array(network));
  if (error) throw new Error(error);
  return ask;
}

const loading = load();
// Each question reports the failure.
loading.catch(() => {});

/** The book is only fetched once a move at full strength is wanted, so that it delays nothing else. */
async function loadBook() {
  const file = await new Blob(["book\n", await download("book.tsv")]).arrayBuffer();
  const { error } = (await loading)(new Uint8Array(file));
  if (error) throw new Error(error);
}

/** @type {Promise<void> | undefined} */
let loadingBook;

onmessage = async ({ data, ports }) => {
  try {
    if (data.level === TOP_LEVEL || data.want === "hint") await (loadingBook ??= loadBook());
    ports[0].postMessage((await loading)(new TextEncoder().encode(JSON.stringify(data))));
  } catch (error) {
    loadingBook = undefined;
    ports[0].postMessage({ error: error instanceof Error ? error.message : String(error), isOutage: true });
  }
};
