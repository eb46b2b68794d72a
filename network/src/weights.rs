use rand::Rng;
use rand_distr::StandardNormal;
use sparring_games::random;

use crate::parameters::Init;
use crate::{Architecture, Parameter, ParameterKind};

/// A network's numbers, in the order of [`Architecture::parameters`].
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    pub architecture: Architecture,
    pub values: Vec<f32>,
}

impl Weights {
    /// `values` must have a length of [`Architecture::size`].
    pub fn new(architecture: Architecture, values: Vec<f32>) -> Self {
        Self { architecture, values }
    }

    /// An untrained network. Its blocks are the identity, and its policy is nearly uniform.
    pub fn initial(architecture: Architecture, seed: u64) -> Self {
        let random = &mut random::stream(seed, "weights", &[]);
        let mut values = vec![0.0; architecture.size()];
        for Parameter { range, init, .. } in architecture.parameters() {
            values[range].fill_with(|| match init {
                Init::Normal(deviation) => deviation * random.sample::<f32, _>(StandardNormal),
                Init::Constant(value) => value,
            });
        }
        Self { architecture, values }
    }

    /// Copies this network into an untrained `larger` one, which then computes the same: its new
    /// blocks are the identity, and its new channels and the rims of its wider kernels feed nothing
    /// into the old ones until training connects them. [`Architecture::check_grows_into`] says whether it fits.
    pub fn grown(&self, mut larger: Self) -> Self {
        let old_parameters = self.architecture.parameters();
        for new in larger.architecture.parameters() {
            let Some(old) = old_parameters.iter().find(|old| old.name == new.name) else {
                continue;
            };
            let target = &mut larger.values[new.range];
            let source = &self.values[old.range.clone()];
            let last = new.shape.len() - 1;
            // A 1×1 kernel becomes the middle one of the nine taps.
            let taps = if last == 3 && new.shape[1] > old.shape[1] { 9 } else { 1 };
            let rows = target.chunks_mut(taps * new.shape[last]);
            for (to, from) in rows.zip(source.chunks(old.shape[last])) {
                if last > 0 {
                    to.fill(0.0);
                }
                to[taps / 2 * new.shape[last]..][..from.len()].copy_from_slice(from);
            }
        }
        larger
    }

    /// A network for comparing two ways of computing it. An untrained one would hide most faults:
    /// its blocks are the identity, and its biases zero.
    pub fn for_checks(architecture: Architecture) -> Self {
        let mut weights = Self::initial(architecture, 0);
        let random = &mut random::stream(0, "checks", &[]);
        for Parameter { kind, range, .. } in architecture.parameters() {
            let values = &mut weights.values[range];
            match kind {
                ParameterKind::Scale => values.fill(0.5),
                ParameterKind::Bias => values.fill_with(|| random.random_range(-0.1..0.2)),
                _ => {}
            }
        }
        weights
    }

    /// Returns the CRC-32 of the weights, which tells networks apart whatever their files are called.
    pub fn fingerprint(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        self.values.iter().for_each(|value| hasher.update(&value.to_le_bytes()));
        hasher.finalize()
    }
}
