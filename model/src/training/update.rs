//! The rules of [`sparring_backend::update`] on flat tensors. tch's own optimisers cannot save their state.

use rayon::prelude::*;
use sparring_backend::update::{
    self, ADAM_EPSILON, MOMENTUM, MUON_EPSILON, NEWTON_SCHULZ, NEWTON_SCHULZ_STEPS, Rates,
    SQUARES_DECAY, muon_scale,
};
use sparring_backend::{Snapshot, Tensors};
use sparring_network::{Algorithm, ParameterGroup};
use tch::{Device, Kind, Tensor};

use crate::layers::Result;
use crate::memory::wait_for_memory;
use crate::upload;

/// The optimiser's numbers on a device. They never move, so that a CUDA graph can read and write them.
pub struct State {
    pub tensors: Tensors<Tensor>,
    /// The [`Rates`] of the next update.
    rates: Tensor,
    groups: Vec<ParameterGroup>,
    /// The precision of Muon's matrix products.
    kind: Kind,
}

impl State {
    pub fn new(
        snapshot: &Snapshot,
        muon: bool,
        threads: usize,
        device: Device,
        kind: Kind,
    ) -> Result<Self> {
        Ok(Self {
            tensors: snapshot.tensors.try_map(|numbers| upload(numbers, device))?,
            rates: upload(&[1f32; 5], device)?,
            groups: update::groups(snapshot.architecture, muon, threads),
            kind,
        })
    }

    /// Overwrites the tensors in place with `numbers`, which must be of the same architecture.
    pub fn restore(&self, numbers: &Tensors) -> Result<()> {
        let mut pairs = self.tensors.all().into_iter().zip(numbers.all());
        pairs.try_for_each(|(to, from)| to.shallow_clone().f_copy_(&Tensor::f_from_slice(from)?))
    }

    pub fn set_rates(&mut self, rates: Rates) -> Result<()> {
        let Rates { rate, retained, momentum_bias, squares_bias, ema_share } = rates;
        let numbers = [rate, retained, momentum_bias, squares_bias, ema_share];
        self.rates.f_copy_(&upload(&numbers, self.rates.device())?)
    }

    fn rates(&self) -> Result<Rates<Tensor>> {
        Ok(Rates {
            rate: self.rates.f_get(0)?,
            retained: self.rates.f_get(1)?,
            momentum_bias: self.rates.f_get(2)?,
            squares_bias: self.rates.f_get(3)?,
            ema_share: self.rates.f_get(4)?,
        })
    }

    /// Updates the weights by the sum of the `gradients`, which it leaves in the first of them. With
    /// several it works on all threads of the current pool. It never waits for the device.
    pub fn update(&self, gradients: &[Tensor]) -> Result<()> {
        let Tensors { weights, ema, momentum, .. } = &self.tensors;
        let statistics = |flat: &Tensor| flat.f_slice(0, momentum.size()[0], None, 1);
        drop(statistics(ema)?.f_lerp_tensor_(&statistics(weights)?, &self.rates()?.ema_share)?);

        let mut updates = Vec::new();
        for ParameterGroup { range, algorithm, decays } in self.groups.iter().cloned() {
            let part = |flat: &Tensor| flat.f_narrow(0, range.start as i64, range.len() as i64);
            updates.push(Update {
                gradients: gradients.iter().map(part).collect::<Result<_>>()?,
                tensors: self.tensors.try_map(part)?,
                algorithm,
                kind: self.kind,
                decays,
                rates: self.rates()?,
            });
        }
        match gradients {
            [_] => updates.into_iter().try_for_each(Update::apply),
            _ => updates.into_par_iter().with_max_len(1).try_for_each(Update::apply),
        }
    }
}

/// One optimiser step for one parameter group, whose slices of the flat tensors it changes in place.
struct Update {
    gradients: Vec<Tensor>,
    tensors: Tensors<Tensor>,
    algorithm: Algorithm,
    kind: Kind,
    decays: bool,
    rates: Rates<Tensor>,
}

impl Update {
    fn apply(mut self) -> Result<()> {
        let first = self.gradients[0].shallow_clone();
        let gradient =
            self.gradients[1..].iter().try_fold(first, |mut sum, part| sum.f_add_(part))?;
        drop(self.tensors.momentum.f_lerp_(&gradient, 1.0 - MOMENTUM)?);
        let square = wait_for_memory(|| gradient.f_mul(&gradient))?;
        drop(self.tensors.squares.f_lerp_(&square, 1.0 - SQUARES_DECAY)?);
        drop(square);
        let change = match self.algorithm {
            Algorithm::Adam => wait_for_memory(|| self.adam())?,
            Algorithm::Muon { rows, columns } => {
                wait_for_memory(|| self.muon(&gradient, rows, columns))?
            }
        };
        if self.decays {
            drop(self.tensors.weights.f_mul_(&self.rates.retained)?);
        }
        let weights = self.tensors.weights.f_sub_(&change)?;
        self.tensors.ema.f_lerp_tensor_(&weights, &self.rates.ema_share).map(drop)
    }

    /// Returns `√v̂ + ε`.
    fn denominator(&self) -> Result<Tensor> {
        let mut squares = self.tensors.squares.f_div(&self.rates.squares_bias)?;
        squares.f_sqrt_()?.f_add_scalar_(ADAM_EPSILON)
    }

    fn adam(&self) -> Result<Tensor> {
        let Rates { rate, momentum_bias, .. } = &self.rates;
        self.tensors.momentum.f_div(&self.denominator()?)?.f_mul_(&rate.f_div(momentum_bias)?)
    }

    fn muon(&self, gradient: &Tensor, rows: usize, columns: usize) -> Result<Tensor> {
        let matrices = [-1, rows as i64, columns as i64];
        let mut nesterov = gradient.f_lerp(&self.tensors.momentum, MOMENTUM)?;
        let scaled =
            nesterov.f_div_(&self.denominator()?)?.f_view([-1, (rows * columns) as i64])?;
        let norms = scaled.f_norm_scalaropt_dim(2.0, [1], true)?.f_add_scalar_(MUON_EPSILON)?;
        let mut update = scaled.f_div(&norms)?.f_to_kind(self.kind)?.f_view(matrices)?;
        let [a, b, c] = NEWTON_SCHULZ;
        for _ in 0..NEWTON_SCHULZ_STEPS {
            let gram = update.f_bmm(&update.f_transpose(1, 2)?)?;
            update = update.f_baddbmm(&gram.f_baddbmm(&gram, &gram, b, c)?, &update, a, 1.0)?;
        }
        let scale = self.rates.rate.f_mul_scalar(muon_scale(rows, columns))?;
        update.f_view([-1])?.f_to_kind(Kind::Float)?.f_mul_(&scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_steps_of_each_optimiser_agree_with_pytorch() {
        crate::golden::check_optimiser(|start, settings, threads| {
            let mut state =
                State::new(start, settings.muon, threads, Device::Cpu, Kind::Float).unwrap();
            move |gradient, rates| {
                state.set_rates(rates).unwrap();
                state.update(&[Tensor::from_slice(&gradient)]).unwrap();
                Vec::try_from(&state.tensors.weights).unwrap()
            }
        });
    }
}
