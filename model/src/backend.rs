use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;
use rayon::ThreadPool;
use sparring_backend::{
    Backend, Calibration, Encoding, EvaluatorFactory, Learner, Precision, Report, Serving,
    Snapshot, TrainingSettings, Verdict,
};
use sparring_games::Shape;
use sparring_network::{Folded, Weights};
use sparring_search::{Evaluator, lock};

use crate::training::Setup;
use crate::{Device, Inference, Server, ServerOptions, SimulatedGpu};

#[derive(Clone, Debug)]
pub struct Libtorch {
    /// There is at least one device. All of them evaluate, and the first also trains.
    pub devices: Vec<Device>,
    /// Whether each device has an inference server, as a GPU must. Otherwise each thread has a network.
    pub is_pipelined: bool,
    pub calibration: Calibration,
    /// If this is `None`, training is in f32, unless a fast path proves half precision better.
    pub training_precision: Option<Precision>,
    /// Whether fused convolutions, CUDA graphs and the like are tried. Most of them fail on a CPU.
    pub fast_paths: bool,
    /// A simulated GPU takes the place of the devices' arithmetic, for measuring the host's side.
    pub simulated: Option<Arc<SimulatedGpu>>,
}

impl Libtorch {
    /// Drives `device` as it would a GPU, whatever it is, but without fast paths.
    pub fn plain(device: Device, precision: Precision) -> Self {
        Self {
            devices: vec![device],
            is_pipelined: true,
            calibration: Calibration { precision, ..device.calibration_by_rule() },
            training_precision: Some(precision),
            fast_paths: false,
            simulated: None,
        }
    }

    fn server_options(&self, device: Device, game: &Encoding) -> ServerOptions {
        ServerOptions::plain(device, self.calibration, game.packing.clone(), self.simulated.clone())
    }
}

impl Backend for Libtorch {
    /// All evaluators that exist at once share one inference server, which ends with the last of them.
    fn evaluators(&self, network: Arc<Folded>) -> EvaluatorFactory {
        let device = self.devices[0];
        let mut backend = self.clone();
        // Matches have their own number of games, whatever self-play's batch is.
        backend.calibration.batch = device.calibration_by_rule().batch;
        let running = Mutex::new((None, Weak::<Server>::new()));
        Arc::new(move |game| {
            if !backend.is_pipelined {
                let precision = backend.calibration.precision;
                return Ok(Box::new(Inference::load(&network, game.shape, device, precision)?));
            }
            let mut running = lock(&running);
            let server = match running.1.upgrade().filter(|_| running.0 == Some(game.shape)) {
                Some(server) => server,
                None => Server::start(&network, backend.server_options(device, game))?,
            };
            *running = (Some(game.shape), Arc::downgrade(&server));
            Ok(Box::new(server.client()))
        })
    }

    fn serve(&self, game: &Encoding, weights: &Weights) -> Result<Box<dyn Serving>> {
        let network = Folded::new(weights);
        if !self.is_pipelined {
            let precision = self.calibration.precision;
            return Ok(Box::new(OnEachThread { network, shape: game.shape, precision }));
        }
        let mut started = Servers::default();
        for &device in &self.devices {
            let mut options = self.server_options(device, game);
            if self.fast_paths {
                let (tuned, verdicts) = options.tuned(game, weights.architecture)?;
                options = tuned;
                started.fast_paths.extend(verdicts);
            }
            started.servers.push(Server::start(&network, options)?);
        }
        Ok(Box::new(started))
    }

    fn learner(
        &self,
        game: &Encoding,
        snapshot: &Snapshot,
        settings: TrainingSettings,
        pool: Arc<ThreadPool>,
    ) -> Result<Learner> {
        let setup = Setup {
            shape: game.shape,
            settings,
            pool,
            device: self.devices[0],
            precision: self.training_precision.unwrap_or(Precision::F32),
            packing: self.is_pipelined.then(|| game.packing.clone()),
            graph: false,
            simulated: self.simulated.clone(),
        };
        if !self.fast_paths {
            return setup.learner(snapshot);
        }
        setup.tuned_learner(game, snapshot, self.training_precision.is_none())
    }
}

/// On a CPU, each thread that searches also evaluates.
struct OnEachThread {
    network: Folded,
    shape: Shape,
    precision: Precision,
}

impl Serving for OnEachThread {
    fn evaluator(&self, _index: usize) -> Result<Box<dyn Evaluator>> {
        Ok(Box::new(Inference::load(&self.network, self.shape, Device::CPU, self.precision)?))
    }

    fn load(&mut self, weights: &Weights) -> Result<()> {
        self.network = Folded::new(weights);
        Ok(())
    }
}

/// An inference server on each device.
#[derive(Default)]
struct Servers {
    servers: Vec<Arc<Server>>,
    fast_paths: Vec<Verdict>,
}

impl Serving for Servers {
    fn evaluator(&self, index: usize) -> Result<Box<dyn Evaluator>> {
        Ok(Box::new(self.servers[index % self.servers.len()].client()))
    }

    fn load(&mut self, weights: &Weights) -> Result<()> {
        let network = Folded::new(weights);
        self.servers.iter().try_for_each(|server| server.load(&network))
    }

    fn report(&self) -> Report {
        let usage = self.servers.iter().map(|server| server.usage()).collect();
        Report { quantisation: None, fast_paths: self.fast_paths.clone(), usage }
    }
}
