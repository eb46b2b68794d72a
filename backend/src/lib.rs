//! The interface between the training loop and the arithmetic.
//!
//! A [`Backend`] evaluates positions, and works out the loss, its gradient and the optimiser's step.
//! There are two: `sparring_simd` for a CPU, and `sparring_model` on libtorch, which is reached through a
//! [`Driver`]. Both follow the formulas
//! and constants of [`loss`] and [`update`], and neither knows any game's type.

mod device;
mod driver;
mod encoding;
mod learner;
pub mod loss;
mod precision;
mod report;
mod samples;
mod schedule;
mod settings;
mod simulated;
mod snapshot;
pub mod update;

use std::sync::Arc;

use anyhow::Result;
pub use device::{BATCHES_IN_FLIGHT, Device};
pub use driver::{BarePass, DeviceCheck, Driver, Placement};
pub use encoding::Encoding;
pub use learner::{Draw, Learner, Optimiser, Step, StepStatistics};
pub use precision::{Calibration, Precision};
use rayon::ThreadPool;
pub use report::{Report, Usage, Verdict, first_line, relative_error};
pub use samples::{MoveLabel, PolicyLabel, Samples, SyntheticSamples};
pub use schedule::Schedule;
pub use settings::TrainingSettings;
pub use simulated::SimulatedGpu;
pub use snapshot::{Snapshot, Tensors};
use sparring_network::{Folded, Weights};
use sparring_search::Evaluator;

/// Makes one thread's evaluator of a network, for a game on any size of board.
pub type EvaluatorFactory = Arc<dyn Fn(&Encoding) -> Result<Box<dyn Evaluator>> + Send + Sync>;

pub trait Backend: Send + Sync {
    /// Makes floating-point evaluators of `network` for matches, which may run while training does.
    fn evaluators(&self, network: Arc<Folded>) -> EvaluatorFactory;

    /// Lets self-play evaluate with `weights`, as fast as this backend can. No other thread may be using
    /// a GPU during the call, because it times the fast paths.
    fn serve(&self, game: &Encoding, weights: &Weights) -> Result<Box<dyn Serving>>;

    /// Resumes training from `snapshot` on the threads of `pool`. As with `serve`, the GPU must be idle.
    fn learner(
        &self,
        game: &Encoding,
        snapshot: &Snapshot,
        settings: TrainingSettings,
        pool: Arc<ThreadPool>,
    ) -> Result<Learner>;
}

/// The network that self-play evaluates with.
pub trait Serving: Sync {
    /// An evaluator for one thread or game batch. Successive indices take the devices in turn.
    fn evaluator(&self, index: usize) -> Result<Box<dyn Evaluator>>;

    /// Replaces the weights by others of the same architecture. Evaluators that are made from now on use
    /// them, and so do the existing clients of an inference server.
    fn load(&mut self, weights: &Weights) -> Result<()>;

    fn report(&self) -> Report {
        Report::default()
    }
}
