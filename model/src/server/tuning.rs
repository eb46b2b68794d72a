//! Tries each fast path on a real server.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_backend::{BATCHES_IN_FLIGHT, Encoding, Verdict};
use sparring_network::{Architecture, Folded, Weights};
use sparring_search::{Batch, Evaluator};

use super::{Client, Server, ServerOptions};
use crate::fast_paths::{FastPath, Trial, adopt_fast_paths};

const PATHS: [FastPath<ServerOptions>; 4] = [
    ("streams", |options| options.streams = true),
    ("fused convolutions", |options| options.fused = true),
    ("CUDA graphs for inference", |options| {
        options.streams = true;
        options.graphs = true;
    }),
    // This comes last, because it slows the start of every trial that has it.
    ("cuDNN's benchmark mode", |options| options.cudnn_benchmark = true),
];
/// Fusing changes where bf16 is rounded, which adds up to about a hundredth.
const TOLERANCE: f64 = 0.05;
const FEWEST_ROUNDS: usize = 4;
const TRIAL_TIME: Duration = Duration::from_millis(150);

impl ServerOptions {
    /// Adds the fast paths that prove correct and fast on the device. No other thread may be using it.
    pub fn tuned(
        self,
        game: &Encoding,
        architecture: Architecture,
    ) -> Result<(Self, Vec<Verdict>)> {
        let [untrained, network] =
            [Weights::initial(architecture, 1), Weights::for_checks(architecture)]
                .map(|weights| Folded::new(&weights));
        // Every batch has positions of its own, so that stale or swapped rows show.
        let sizes = self.batch_sizes().into_iter().map(|size| size - 1);
        let sizes = sizes.chain([self.calibration.batch; BATCHES_IN_FLIGHT]);
        let batches: Vec<_> =
            sizes.zip(0..).map(|(size, seed)| game.packed_sample_batch(size, seed)).collect();
        adopt_fast_paths(self, &PATHS, TOLERANCE, |options| {
            let server = Server::start(&untrained, options.clone())?;
            // A graph must follow a swap of the weights.
            server.load(&network)?;
            trial(&server, &batches)
        })
    }
}

/// Evaluates `batches` one at a time, and then times the last few, in flight together.
fn trial(server: &Arc<Server>, batches: &[Batch]) -> Result<Trial> {
    let mut clients = [(); BATCHES_IN_FLIGHT].map(|()| server.client());
    let mut outputs = Vec::new();
    let (partial, full) = batches.split_at(batches.len() - BATCHES_IN_FLIGHT);
    for mut batch in partial.iter().cloned() {
        clients[0].evaluate(&mut batch)?;
        outputs.extend([batch.logits, batch.values.into_flattened()]);
    }
    for (client, batch) in clients.iter_mut().zip(full) {
        client.submit(batch, Waker::noop())?;
    }
    let mut requests = clients.iter_mut().map(Client::receive).collect::<Result<Vec<_>>>()?;

    // The queue is empty at both ends of the timing, so no batch is counted in part.
    let start = Instant::now();
    let mut rounds = 1;
    clients
        .iter_mut()
        .zip(requests)
        .for_each(|(client, request)| client.send(request, Waker::noop()));
    while rounds < FEWEST_ROUNDS || start.elapsed() < TRIAL_TIME {
        for client in &mut clients {
            let request = client.receive()?;
            client.send(request, Waker::noop());
        }
        rounds += 1;
    }
    requests = clients.iter_mut().map(Client::receive).collect::<Result<_>>()?;
    let per_second = rounds as f64 / start.elapsed().as_secs_f64();
    outputs.extend(
        requests.into_iter().flat_map(|request| [request.logits, request.values.into_flattened()]),
    );
    Ok(Trial { outputs, per_second })
}
