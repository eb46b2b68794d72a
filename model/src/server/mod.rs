//! The inference server: one network on one device, for many searches at once.
//!
//! A [`Client`] packs its positions into its own pinned buffer and joins a queue. Each of the
//! server's instances is a thread with a stream and a copy of the network. It takes the requests
//! that wait as one batch, so that one instance's batch is staged while the other's runs.

mod client;
mod instance;
mod queue;
mod tuning;

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_network::Folded;
use sparring_search::{catch_panic, lock};

pub use self::client::Client;
use self::instance::Instance;
use self::queue::Queue;
pub use self::queue::{BATCHES_IN_FLIGHT, Usage};
use crate::runtime::pinned;
use crate::{Calibration, Device, Packing, SimulatedGpu, folded};

const INSTANCES: usize = 2;

/// The threads of servers that have ended. libtorch keeps cuDNN's plans for each thread and never
/// frees them, so new threads for every rating would leak memory for as long as a run lasts.
static IDLE_THREADS: Mutex<Vec<Arc<ThreadPool>>> = Mutex::new(Vec::new());

#[derive(Clone, Debug)]
pub struct ServerOptions {
    device: Device,
    calibration: Calibration,
    packing: Packing,
    /// Takes the place of the network's arithmetic.
    simulated: Option<Arc<SimulatedGpu>>,
    streams: bool,
    fused: bool,
    cudnn_benchmark: bool,
    graphs: bool,
}

impl ServerOptions {
    /// Without any fast path; [`ServerOptions::tuned`] adds those.
    pub fn plain(
        device: Device,
        calibration: Calibration,
        packing: Packing,
        simulated: Option<Arc<SimulatedGpu>>,
    ) -> Self {
        let [streams, fused, cudnn_benchmark, graphs] = [false; 4];
        Self { device, calibration, packing, simulated, streams, fused, cudnn_benchmark, graphs }
    }

    /// Batches are padded to one of these, since kernels are chosen and captured for each size.
    fn batch_sizes(&self) -> Vec<usize> {
        let batch = self.calibration.batch;
        let mut sizes = vec![batch / 32, batch / 8, batch / 4, batch / 2, batch * 3 / 4, batch];
        sizes.iter_mut().for_each(|size| *size = size.next_multiple_of(2).max(2));
        sizes.dedup();
        sizes
    }
}

/// It ends with its last client or handle.
pub struct Server {
    queue: Arc<Queue>,
    options: Arc<ServerOptions>,
    threads: Arc<ThreadPool>,
    /// Each instance says whether it has started, and hangs up when it has ended.
    instances: Mutex<Vec<Receiver<Result<()>>>>,
}

impl Server {
    /// With tuned options, no other thread may be using the device meanwhile.
    pub fn start(network: &Folded, options: ServerOptions) -> Result<Arc<Self>> {
        // A thread that has a plan for a convolution would not benchmark it.
        let idle = (!options.cudnn_benchmark).then(|| lock(&IDLE_THREADS).pop()).flatten();
        let builder =
            ThreadPoolBuilder::new().num_threads(INSTANCES).thread_name(|_| "inference".into());
        let server = Self {
            queue: Arc::new(Queue::new(options.calibration.batch)),
            options: Arc::new(options),
            threads: idle.map_or_else(|| builder.build().map(Arc::new), Ok)?,
            instances: Mutex::default(),
        };
        // One at a time, because they time kernels and capture graphs.
        for _ in 0..INSTANCES {
            let (queue, options) = (server.queue.clone(), server.options.clone());
            let (network, (report, instance)) = (network.clone(), channel());
            server.threads.spawn(move || {
                let started = || drop(report.send(Ok(())));
                if let Err(error) =
                    catch_panic(|| Ok(Instance::run(network, &options, &queue, started)?))
                {
                    drop(report.send(Err(error)));
                }
            });
            instance.recv().context("the inference thread has stopped")??;
            lock(&server.instances).push(instance);
        }
        Ok(Arc::new(server))
    }

    pub fn client(self: &Arc<Self>) -> Client {
        Client::new(self.clone())
    }

    /// Replaces the weights, for all that is submitted from now on. The architecture must stay.
    pub fn load(&self, network: &Folded) -> Result<()> {
        let weights = folded::flatten(network, self.options.calibration.precision)?;
        self.queue.publish(pinned(weights, self.options.device.0)?);
        Ok(())
    }

    pub fn usage(&self) -> Usage {
        self.queue.usage()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.queue.close();
        lock(&self.instances).iter().for_each(|instance| drop(instance.recv()));
        lock(&IDLE_THREADS).push(self.threads.clone());
    }
}
