use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;
use rayon::ThreadPool;
use sparring_backend::{
    Backend, Device, Encoding, EvaluatorFactory, Learner, Placement, Precision, Report, Serving,
    Snapshot, TrainingSettings, Verdict,
};
use sparring_games::Shape;
use sparring_network::{Folded, Weights};
use sparring_search::{Evaluator, lock};

use crate::training::Setup;
use crate::{Inference, Server, ServerOptions};

#[derive(Clone, Debug)]
pub struct OnDevices(pub Placement);

impl OnDevices {
    fn server_options(&self, device: Device, game: &Encoding) -> ServerOptions {
        let Placement { calibration, simulated, .. } = &self.0;
        ServerOptions::plain(device, *calibration, game.packing.clone(), simulated.clone())
    }
}

impl Backend for OnDevices {
    /// All evaluators that exist at once share one inference server, which ends with the last of them.
    fn evaluators(&self, network: Arc<Folded>) -> EvaluatorFactory {
        let device = self.0.devices[0];
        let mut backend = self.clone();
        // Matches have their own number of games, whatever self-play's batch is.
        backend.0.calibration = device.calibration_by_rule(self.0.calibration.precision);
        let running = Mutex::new((None, Weak::<Server>::new()));
        Arc::new(move |game| {
            if !backend.0.is_pipelined {
                let precision = backend.0.calibration.precision;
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
        if !self.0.is_pipelined {
            let precision = self.0.calibration.precision;
            return Ok(Box::new(OnEachThread { network, shape: game.shape, precision }));
        }
        let mut started = Servers::default();
        for &device in &self.0.devices {
            let mut options = self.server_options(device, game);
            if self.0.fast_paths {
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
            device: self.0.devices[0],
            precision: self.0.training_precision.unwrap_or(Precision::F32),
            packing: self.0.is_pipelined.then(|| game.packing.clone()),
            graph: false,
            simulated: self.0.simulated.clone(),
        };
        if !self.0.fast_paths {
            return setup.learner(snapshot);
        }
        setup.tuned_learner(game, snapshot, self.0.training_precision.is_none())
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
        Ok(Box::new(Inference::load(&self.network, self.shape, Device::Cpu, self.precision)?))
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
