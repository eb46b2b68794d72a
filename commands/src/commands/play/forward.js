// Takes the place of worker.js under `sparring play --web`, where the program itself answers.

onmessage = async ({ data, ports }) => {
  try {
    const response = await fetch(self.name, { method: "POST", body: JSON.stringify(data) });
    ports[0].postMessage(await response.json());
  } catch {
    ports[0].postMessage({ error: "sparring play no longer answers", isOutage: true });
  }
};
