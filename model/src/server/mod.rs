//! The inference server: one network on one device, for many searches at once.
//!
//! A [`Client`] puts a copy of its batch, with packed planes, into a queue. Each of the
//! server's instances is a thread with a stream and a copy of the network. It takes the requests
//! that wait as one batch, so that one instance's batch is staged while the other's runs.

mod client;
mod instance;
mod options;
mod queue;
mod tuning;

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_backend::Usage;
use sparring_network::Folded;
use sparring_search::{catch_panic, lock};

pub use self::client::Client;
use self::instance::Instance;
pub use self::options::ServerOptions;
use self::queue::Queue;
use crate::device::torch_device;
use crate::folded;
use crate::memory::wait_for_memory;
use crate::runtime::pinned;

const INSTANCES: usize = 2;

/// The threads of servers that have ended. libtorch keeps cuDNN's plans for each thread and never
/// frees them, so new threads for every rating would leak memory for as long as a run lasts.
static IDLE_THREADS: Mutex<Vec<Arc<ThreadPool>>> = Mutex::new(Vec::new());

/// An inference server. Its instances stop when its last client or handle is dropped.
pub struct Server {
    queue: Arc<Queue>,
    options: Arc<ServerOptions>,
    threads: Arc<ThreadPool>,
    /// Each instance says whether it has started, and hangs up when it has ended.
    instances: Mutex<Vec<Receiver<Result<()>>>>,
}

impl Server {
    /// If the options have fast paths, no other thread may use the device during this call.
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
        // The instances start one at a time, because they time kernels and capture graphs.
        for _ in 0..INSTANCES {
            let queue = server.queue.clone();
            let options = server.options.clone();
            let network = network.clone();
            let (report, instance) = channel();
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
        let precision = self.options.calibration.precision;
        let weights = wait_for_memory(|| folded::flatten(network, precision))?;
        self.queue.publish(pinned(weights, torch_device(self.options.device))?);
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
