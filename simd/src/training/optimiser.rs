//! A training step on all of a CPU's threads, by the rules of [`sparring_backend::update`].

use std::sync::Arc;

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;
use rten_simd::SimdOp;
use sparring_backend::loss::Losses;
use sparring_backend::update::{self, ADAM_EPSILON, MOMENTUM, Rates, SQUARES_DECAY, muon_scale};
use sparring_backend::{Optimiser, Snapshot, Step, StepStatistics, Tensors, TrainingSettings};
use sparring_games::Shape;
use sparring_network::{Algorithm, NORM_MOMENTUM, ParameterGroup};

use super::gradient::Gradient;
use super::muon::Orthogonalise;
use super::tape::Layout;
use crate::tensor::add_scaled;

pub struct SimdOptimiser {
    layout: Layout,
    settings: TrainingSettings,
    pool: Arc<ThreadPool>,
    shards: usize,
    groups: Vec<ParameterGroup>,
    tensors: Tensors,
    /// The sum of every shard's losses since they were last taken, and how many shards that is.
    losses: (Losses, usize),
    gradient_norm: f64,
}

impl SimdOptimiser {
    pub fn new(
        snapshot: &Snapshot,
        shape: Shape,
        settings: TrainingSettings,
        pool: Arc<ThreadPool>,
    ) -> Self {
        let shards = settings.shards(pool.current_num_threads());
        Self {
            layout: Layout::new(snapshot.architecture, shape),
            settings,
            pool,
            shards,
            groups: update::groups(snapshot.architecture, settings.muon, shards),
            tensors: snapshot.tensors.clone(),
            losses: Default::default(),
            gradient_norm: 0.0,
        }
    }

    fn learn(&mut self, step: &Step<'_>) {
        let trainable = self.tensors.momentum.len();
        let of_shard = |shard| {
            let samples = (step.draw)(self.micro_batch_size(), &mut step.random(Some(shard)));
            Gradient::of(&self.layout, &self.tensors.weights[..trainable], &samples, &self.settings)
        };
        let shards: Vec<_> = (0..self.shards).into_par_iter().map(of_shard).collect();
        for shard in &shards {
            self.losses.0.iter_mut().zip(shard.losses).for_each(|(sum, loss)| *sum += loss);
        }
        self.losses.1 += shards.len();

        let statistics = &mut self.tensors.weights[trainable..];
        move_towards(statistics, &shards[0].statistics, NORM_MOMENTUM as f32);
        move_towards(&mut self.tensors.ema[trainable..], statistics, step.rates.ema_share);
        let gradients: Vec<_> = shards.iter().map(|shard| &shard.trainable[..]).collect();
        self.update(&gradients, step.rates);
    }

    /// Updates the groups side by side, by the sum of the `gradients`.
    fn update(&mut self, gradients: &[&[f32]], rates: Rates) {
        let Tensors { weights, ema, momentum, squares } = &mut self.tensors;
        let mut rests = [weights, ema, momentum, squares].map(Vec::as_mut_slice);
        let mut jobs = Vec::new();
        for group in &self.groups {
            let [weights, ema, momentum, squares] = rests
                .each_mut()
                .map(|rest| rest.split_off_mut(..group.range.len()).unwrap_or_default());
            jobs.push((group, Tensors { weights, ema, momentum, squares }));
        }
        let work = |(group, tensors): (&ParameterGroup, _)| {
            let mut sum = vec![0.0; group.range.len()];
            gradients.iter().for_each(|part| add_scaled(&mut sum, 1.0, &part[group.range.clone()]));
            let squared_norm: f64 = sum.iter().map(|&g| f64::from(g * g)).sum();
            update_group(group, tensors, sum, rates);
            squared_norm
        };
        let squared_norms: Vec<_> = jobs.into_par_iter().with_max_len(1).map(work).collect();
        self.gradient_norm = squared_norms.iter().sum::<f64>().sqrt() / gradients.len() as f64;
    }
}

impl Optimiser for SimdOptimiser {
    fn step(&mut self, step: &Step<'_>) -> Result<()> {
        // Staying on the pool for the whole step keeps its threads from going to sleep halfway.
        self.pool.clone().install(|| self.learn(step));
        Ok(())
    }

    fn take_statistics(&mut self) -> Result<Option<StepStatistics>> {
        let (sums, count) = std::mem::take(&mut self.losses);
        let losses = sums.map(|sum| sum / count as f64);
        Ok((count > 0).then_some(StepStatistics { losses, gradient_norm: self.gradient_norm }))
    }

    fn ema(&self) -> Result<Vec<f32>> {
        Ok(self.tensors.ema.clone())
    }

    fn tensors(&self) -> Result<Tensors> {
        Ok(self.tensors.clone())
    }

    fn micro_batch_size(&self) -> usize {
        self.settings.batch.div_ceil(self.shards)
    }
}

/// `direction` comes as the group's gradient, and is turned into the update `u` in place.
fn update_group(
    group: &ParameterGroup,
    Tensors { weights, ema, momentum, squares }: Tensors<&mut [f32]>,
    mut direction: Vec<f32>,
    rates: Rates,
) {
    move_towards(momentum, &direction, (1.0 - MOMENTUM) as f32);
    for (v, g) in squares.iter_mut().zip(&direction) {
        *v += (1.0 - SQUARES_DECAY) as f32 * (g * g - *v);
    }
    let denominators =
        squares.iter().map(|v| (v / rates.squares_bias).sqrt() + ADAM_EPSILON as f32);
    let rate = match group.algorithm {
        Algorithm::Adam => {
            for ((u, m), denominator) in direction.iter_mut().zip(momentum).zip(denominators) {
                *u = *m / denominator;
            }
            rates.rate / rates.momentum_bias
        }
        Algorithm::Muon { rows, columns } => {
            move_towards(&mut direction, momentum, MOMENTUM as f32);
            direction.iter_mut().zip(denominators).for_each(|(x, denominator)| *x /= denominator);
            for matrix in direction.chunks_exact_mut(rows * columns) {
                Orthogonalise { matrix, columns }.dispatch();
            }
            rates.rate * muon_scale(rows, columns) as f32
        }
    };
    let retained = if group.decays { rates.retained } else { 1.0 };
    weights.iter_mut().zip(direction).for_each(|(w, u)| *w = retained * *w - rate * u);
    move_towards(ema, weights, rates.ema_share);
}

/// Computes `mean += share · (target − mean)`.
fn move_towards(mean: &mut [f32], target: &[f32], share: f32) {
    mean.iter_mut().zip(target).for_each(|(mean, target)| *mean += share * (target - *mean));
}

#[cfg(test)]
mod tests {
    use sparring_games::{Crazyhouse, Game};

    use super::*;

    #[test]
    fn two_steps_of_each_optimiser_agree_with_pytorch() {
        crate::golden::check_optimiser(|start, settings, threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let mut optimiser =
                SimdOptimiser::new(start, Crazyhouse.shape(), settings, pool.into());
            move |gradient, rates| {
                optimiser.update(&[&gradient], rates);
                optimiser.tensors.weights.clone()
            }
        });
    }
}
