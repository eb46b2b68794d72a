use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sparring_network::{Architecture, Weights};

use crate::Schedule;

/// All that training needs to resume exactly, on any backend. Fields are stored in order and without names, so
/// changing them makes a new version of the state format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub architecture: Architecture,
    pub steps: u64,
    pub schedule: Schedule,
    pub tensors: Tensors,
}

/// An optimiser's numbers, each in the order of [`Architecture::parameters`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tensors<T = Vec<f32>> {
    pub weights: T,
    /// The exponential moving average (EMA) of the weights, which is the network that plays.
    pub ema: T,
    /// Adam's first moment: the running mean of each trainable weight's gradient.
    pub momentum: T,
    /// Adam's second moment: the running mean of that gradient's square.
    pub squares: T,
}

impl<T> Tensors<T> {
    pub fn all(&self) -> [&T; 4] {
        [&self.weights, &self.ema, &self.momentum, &self.squares]
    }

    pub fn try_map<U, E>(&self, change: impl Fn(&T) -> Result<U, E>) -> Result<Tensors<U>, E> {
        Ok(Tensors {
            weights: change(&self.weights)?,
            ema: change(&self.ema)?,
            momentum: change(&self.momentum)?,
            squares: change(&self.squares)?,
        })
    }
}

impl Snapshot {
    pub fn fresh(Weights { architecture, values }: Weights) -> Self {
        let zeros = vec![0.0; architecture.trainable()];
        let tensors = Tensors {
            ema: values.clone(),
            weights: values,
            momentum: zeros.clone(),
            squares: zeros,
        };
        Self { architecture, steps: 0, schedule: Schedule::default(), tensors }
    }

    /// Starts the moments afresh, and with them a warm-up. Those that were gathered for another
    /// network, loss or optimiser would give steps of the wrong size.
    pub fn restarted(mut self) -> Self {
        self.schedule = self.schedule.restarted(self.steps);
        self.tensors.momentum.fill(0.0);
        self.tensors.squares.fill(0.0);
        self
    }

    /// Moves the run to a larger network, which computes the same function until it is trained further.
    pub fn grown(self, architecture: Architecture, seed: u64) -> Self {
        let larger = Weights::initial(architecture, seed);
        let grow = |values| Weights::new(self.architecture, values).grown(larger.clone());
        let mut tensors = Self::fresh(grow(self.tensors.weights)).tensors;
        tensors.ema = grow(self.tensors.ema).values;
        Self { architecture, steps: self.steps, schedule: self.schedule, tensors }.restarted()
    }

    pub fn check(&self) -> Result<()> {
        self.architecture.check_limits()?;
        let size = self.architecture.size();
        let trainable = self.architecture.trainable();
        let tensors = self.tensors.all();
        ensure!(
            tensors.map(Vec::len) == [size, size, trainable, trainable],
            "a tensor has the wrong size"
        );
        ensure!(
            self.schedule.warm_up_start <= self.steps,
            "its warm-up starts after its last step"
        );
        ensure!(tensors.into_iter().flatten().all(|x| x.is_finite()), "the weights are not finite");
        Ok(())
    }

    pub fn ema_weights(&self) -> Weights {
        Weights::new(self.architecture, self.tensors.ema.clone())
    }
}
