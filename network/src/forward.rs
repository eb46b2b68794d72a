//! The forward pass. The layers' names are part of the checkpoint format.

use sparring_games::Shape;

use crate::{Architecture, Conv, Linear, Ops, PolicyHead};

pub struct Heads<T> {
    /// A board of logits, with a channel for each move plane.
    pub policy: T,
    /// The value of each move, laid out as `policy`. Only training computes it.
    pub move_values: Option<T>,
    /// The logits of KataGo's soft policy, laid out as `policy`. Only training computes them.
    pub soft_policy: Option<T>,
    /// A vector of the win, draw and loss logits and the margin.
    pub value: T,
}

impl<T> Heads<T> {
    /// Yields the heads that are present, in the order of the fields.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        let auxiliary = self.move_values.iter().chain(&self.soft_policy);
        [&self.policy].into_iter().chain(auxiliary).chain([&self.value])
    }

    pub fn try_map<U, E>(&self, change: impl Fn(&T) -> Result<U, E>) -> Result<Heads<U>, E> {
        self.try_map_moves(&change, &change)
    }

    /// Applies `change` to the heads that have an output for each move, and `change_value` to the value head.
    pub fn try_map_moves<U, E>(
        &self,
        change: impl Fn(&T) -> Result<U, E>,
        change_value: impl Fn(&T) -> Result<U, E>,
    ) -> Result<Heads<U>, E> {
        Ok(Heads {
            policy: change(&self.policy)?,
            move_values: self.move_values.as_ref().map(&change).transpose()?,
            soft_policy: self.soft_policy.as_ref().map(&change).transpose()?,
            value: change_value(&self.value)?,
        })
    }
}

impl Architecture {
    /// Runs the network on a game's input `planes`.
    pub fn forward<O: Ops>(
        &self,
        ops: &mut O,
        planes: &O::Tensor,
    ) -> Result<Heads<O::Tensor>, O::Error> {
        let mut trunk =
            ops.conv_relu(Conv::new("stem", self.stem_kernel, self.channels), planes, None)?;
        for index in 0..self.blocks {
            trunk = self.block.forward(ops, index, self.channels, &trunk)?;
        }

        let hidden = match self.policy_head {
            PolicyHead::Linear => None,
            PolicyHead::Conv => {
                Some(ops.conv_relu(Conv::new("policy.hidden", 3, self.channels), &trunk, None)?)
            }
        };
        let mut per_move = |name: &str| {
            let layer = Linear::new(name, self.move_planes).small_init();
            ops.linear(Linear { is_per_move: true, ..layer }, hidden.as_ref().unwrap_or(&trunk))
        };
        let policy = per_move("policy")?;
        let mut auxiliary =
            |name, exists| (O::IS_TRAINING && exists).then(|| per_move(name)).transpose();
        let move_values = auxiliary("move_values", self.move_value_head)?;
        let soft_policy = auxiliary("soft_policy", self.soft_policy_head)?;

        let pooled = ops.global_pool(&trunk)?;
        let hidden = ops.linear(Linear::new("value.hidden", 2 * self.channels), &pooled)?;
        let hidden = ops.relu(hidden)?;
        let output = Linear::new("value.output", Self::VALUE_OUTPUTS).small_init();
        Ok(Heads { policy, move_values, soft_policy, value: ops.linear(output, &hidden)? })
    }
}

/// Turns a row of the value head into the chances to win, draw and lose, and the margin.
pub fn wdl_and_margin([win, draw, loss, margin]: [f32; 4], shape: &Shape) -> [f32; 4] {
    let highest = win.max(draw).max(loss);
    let [win, draw, loss] = [win, draw, loss].map(|logit| (logit - highest).exp());
    let total = win + draw + loss;
    [win / total, draw / total, loss / total, if shape.max_margin > 0 { margin } else { 0.0 }]
}
