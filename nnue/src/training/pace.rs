//! The size of a training step: its batch, its weight decay, and the course of its learning rate.

use super::adam::Step;
use crate::{History, Variant};

const WARM_UP_STEPS: u32 = 100;

/// A Crazyhouse step adds up the weights for each square of the king, which only a large batch pays for.
/// Within these limits, the batch is so large that an epoch has [`STEPS_PER_EPOCH`] steps.
const LEAST_BATCH: u64 = 8192;
const MOST_BATCH: u64 = 32_768;
const STEPS_PER_EPOCH: u64 = 2048;
/// At the full learning rate, weight decay shrinks a Crazyhouse weight by a factor of e in this many epochs. That
/// student has weights enough to learn single labels by heart, and so forgets them before they come again.
const MEMORY_IN_EPOCHS: f32 = 0.6;
/// With very few labels, the decay stops at this, which is the most that has been tried.
const MOST_WEIGHT_DECAY: f32 = 3.0;

#[derive(Clone, Copy)]
pub struct Pace {
    pub batch: usize,
    /// This is the full rate, which only an untrained student gets.
    learning_rate: f32,
    weight_decay: f32,
    /// The student was trained on this many samples before this call.
    earlier_samples: u64,
}

impl Pace {
    /// The `history` must count the labels that are about to be trained on. An epoch includes inherited
    /// labels, since what they taught is worth as much as what the new ones will.
    pub fn new(variant: Variant, history: &History) -> Self {
        let earlier_samples = history.samples;
        if variant.has_filters() {
            // Filters have few weights, and a position gives each of them many gradients.
            return Self { batch: 512, learning_rate: 12e-3, weight_decay: 0.05, earlier_samples };
        }
        let labels = history.all_labels().positions;
        let batch = (labels / STEPS_PER_EPOCH).clamp(LEAST_BATCH, MOST_BATCH) as usize;
        let learning_rate = 2e-3;
        let memory_in_steps = MEMORY_IN_EPOCHS * labels as f32 / batch as f32;
        let weight_decay = (learning_rate * memory_in_steps).recip().min(MOST_WEIGHT_DECAY);
        Self { batch, learning_rate, weight_decay, earlier_samples }
    }

    /// Returns step number `count`, counted from 1, when `share_done` of the call's time has passed.
    ///
    /// The rate rises over the first steps, and falls in a straight line to zero at the end. A short call
    /// could not make up for what the full rate does to a well-trained student. So the rate is also
    /// multiplied by √(n / (n + earlier samples)), where n is what the call will train on at its speed so far.
    pub fn step(self, count: u32, share_done: f32) -> Step {
        let share_done = share_done.min(1.0);
        let warmth = count.min(WARM_UP_STEPS) as f32 / WARM_UP_STEPS as f32;
        let samples = count as f32 * self.batch as f32;
        let new_share = samples / (samples + share_done * self.earlier_samples as f32);
        let learning_rate = self.learning_rate * warmth * (1.0 - share_done) * new_share.sqrt();
        Step { count, learning_rate, weight_decay: self.weight_decay }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cost;

    fn pace_after(labels: u64, samples: u64) -> Pace {
        let labels = Cost { positions: labels, seconds: 0.0 };
        Pace::new(Variant::Crazyhouse, &History { labels, samples, ..History::default() })
    }

    #[test]
    fn an_epoch_decays_the_weights_alike_whatever_its_size() {
        for labels in [4_000_000, 40_000_000, 1_000_000_000] {
            let pace = pace_after(labels, 0);
            let step = pace.step(WARM_UP_STEPS, 0.0);
            let kept = 1.0 - f64::from(step.learning_rate * step.weight_decay);
            let after_an_epoch = kept.powf(labels as f64 / pace.batch as f64);
            assert!((after_an_epoch - 0.189).abs() < 0.001, "{labels}: {after_an_epoch}");
        }
        assert_eq!(pace_after(0, 0).weight_decay, MOST_WEIGHT_DECAY);
    }

    #[test]
    fn a_call_that_adds_a_hundredth_of_the_samples_has_a_tenth_of_the_rate() {
        let untrained = pace_after(0, 0);
        let trained = pace_after(0, 99 * 1000 * untrained.batch as u64);
        for count in [10, 250, 900] {
            let rate = |pace: Pace| pace.step(count, count as f32 / 1000.0).learning_rate;
            assert!((rate(trained) / rate(untrained) - 0.1).abs() < 1e-4, "step {count}");
        }
    }

    #[test]
    fn a_call_without_time_changes_no_weight() {
        for share_done in [f32::NAN, f32::INFINITY] {
            assert_eq!(pace_after(1000, 1000).step(1, share_done).learning_rate, 0.0);
        }
    }
}
