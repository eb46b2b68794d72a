//! Adam with decoupled weight decay (Loshchilov and Hutter, arXiv 1711.05101).

const MEAN_DECAY: f32 = 0.9;
const SQUARE_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// This is added to every gradient. The moments of an unused weight would otherwise sink into the
/// subnormal numbers, which some processors are very slow at.
const FLOOR: f32 = 1e-15;

/// What one step does to every weight.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The number of steps so far, including this one.
    pub count: u32,
    pub learning_rate: f32,
    pub weight_decay: f32,
}

/// The moving averages of some weights' gradients, and of their squares.
pub struct Adam {
    means: Vec<f32>,
    squares: Vec<f32>,
}

impl Adam {
    pub fn new(weights: usize) -> Self {
        Self { means: vec![0.0; weights], squares: vec![0.0; weights] }
    }

    /// Updates `weights`, keeps them within `±limit`, and clears `gradients`.
    #[inline(always)]
    pub fn update(&mut self, weights: &mut [f32], gradients: &mut [f32], step: Step, limit: f32) {
        let correction = |decay: f32| 1.0 - decay.powf(step.count as f32);
        let rate = step.learning_rate * correction(SQUARE_DECAY).sqrt() / correction(MEAN_DECAY);
        let kept = 1.0 - step.learning_rate * step.weight_decay;
        let moments = self.means.iter_mut().zip(&mut self.squares);
        for ((weight, gradient), (mean, square)) in weights.iter_mut().zip(gradients).zip(moments) {
            let gradient = std::mem::take(gradient) + FLOOR;
            *mean = MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * gradient;
            *square = SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * gradient * gradient;
            let moved = kept * *weight - rate * *mean / (square.sqrt() + EPSILON);
            *weight = moved.clamp(-limit, limit);
        }
    }
}
