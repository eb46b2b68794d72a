//! The forward pass. The layers' names are part of the checkpoint format.

use crate::{Architecture, Conv, Linear, Ops, PolicyHead};

pub struct Heads<T> {
    /// A board of logits, with a channel for each move plane.
    pub policy: T,
    /// In training: what each move is worth, laid out as `policy`.
    pub move_values: Option<T>,
    /// A vector of the win, draw and loss logits and the margin.
    pub value: T,
}

impl Architecture {
    /// `planes` is the board of a game's input planes.
    #[doc(hidden)]
    pub fn forward<O: Ops>(
        &self,
        ops: &mut O,
        planes: &O::Tensor,
    ) -> Result<Heads<O::Tensor>, O::Error> {
        let mut trunk = ops.conv_relu(Conv::new("stem", 3, self.channels), planes, None)?;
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
            ops.linear(layer, hidden.as_ref().unwrap_or(&trunk))
        };
        let policy = per_move("policy")?;
        let move_values = (O::IS_TRAINING && self.move_value_head).then(|| per_move("move_values"));
        let move_values = move_values.transpose()?;

        let pooled = ops.global_pool(&trunk)?;
        let hidden = ops.linear(Linear::new("value.hidden", 2 * self.channels), &pooled)?;
        let hidden = ops.relu(hidden)?;
        let output = Linear::new("value.output", Self::VALUE_OUTPUTS).small_init();
        Ok(Heads { policy, move_values, value: ops.linear(output, &hidden)? })
    }
}
