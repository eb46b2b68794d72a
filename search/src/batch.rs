use std::ops::Range;
use std::sync::Arc;
use std::task::Waker;

use anyhow::Result;
use sparring_games::{Game, Packing};

/// Positions for a network, and room for its answers. It knows nothing of any game.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The input planes of each position in turn.
    pub inputs: Vec<u8>,
    /// How `inputs` are packed, if they are. Only an evaluator that names this packing can read them then.
    packing: Option<Arc<Packing>>,
    /// The legal actions of each position in turn.
    pub actions: Vec<u16>,
    /// Where each position's actions end.
    ends: Vec<usize>,
    /// The network answers with a logit for each of `actions`.
    pub logits: Vec<f32>,
    /// The network answers with the mover's chances to win, draw and lose, and the margin in margin units.
    pub values: Vec<[f32; 4]>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn clear(&mut self) {
        self.inputs.clear();
        self.actions.clear();
        self.ends.clear();
    }

    pub fn push<G: Game>(&mut self, game: &G, state: &G::State, moves: &[G::Move]) {
        let start = self.inputs.len();
        if let Some(packing) = &self.packing {
            self.inputs.resize(start + packing.bytes(), 0);
            game.encode_packed(state, packing, &mut self.inputs[start..]);
        } else {
            self.inputs.resize(start + game.shape().input_len(), 0);
            game.encode(state, &mut self.inputs[start..]);
        }
        self.actions.extend(moves.iter().map(|&choice| game.action(state, choice)));
        self.ends.push(self.actions.len());
    }

    /// Packs the planes, unless they are packed already, and has all later positions encoded in that form.
    pub fn pack(&mut self, packing: &Arc<Packing>) {
        if self.packing.is_some() {
            return;
        }
        let mut packed = vec![0; self.len() * packing.bytes()];
        let positions = self.inputs.chunks_exact(packing.shape().input_len());
        for (planes, packed) in positions.zip(packed.chunks_exact_mut(packing.bytes())) {
            packing.pack(planes, packed);
        }
        self.inputs = packed;
        self.packing = Some(packing.clone());
    }

    pub fn is_packed(&self) -> bool {
        self.packing.is_some()
    }

    /// Appends a position that is encoded already.
    pub fn push_encoded(&mut self, planes: &[u8], actions: &[u16]) {
        self.inputs.extend_from_slice(planes);
        self.actions.extend_from_slice(actions);
        self.ends.push(self.actions.len());
    }

    /// Appends the positions of another batch.
    pub fn extend(&mut self, other: &Self) {
        self.ends.extend(other.ends.iter().map(|end| self.actions.len() + end));
        self.inputs.extend_from_slice(&other.inputs);
        self.actions.extend_from_slice(&other.actions);
    }

    /// Replaces the positions by those of `other`, and keeps the allocations.
    pub fn copy_positions(&mut self, other: &Self) {
        self.clear();
        self.extend(other);
        self.packing.clone_from(&other.packing);
    }

    /// Where a position's entries lie in `actions` and `logits`.
    pub fn span(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[row]
    }

    /// The softmax of a position's logits.
    pub fn policy(&self, row: usize) -> Vec<f32> {
        let logits = &self.logits[self.span(row)];
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        let weights = logits.iter().map(|logit| (logit - highest).exp());
        let total: f32 = weights.clone().sum();
        weights.map(|weight| weight / total).collect()
    }

    /// Where each of `actions` lies in a policy of `width` entries a position.
    pub fn flat_actions(&self, width: usize) -> impl Iterator<Item = usize> {
        (0..self.len()).flat_map(move |row| {
            self.actions[self.span(row)]
                .iter()
                .map(move |&action| row * width + usize::from(action))
        })
    }
}

/// Anything that answers batches: libtorch, the SIMD kernels, or a stand-in.
///
/// A caller with other work to do uses [`Evaluator::submit`] and [`Evaluator::collect`] in turn.
pub trait Evaluator: Send {
    /// Replaces the batch's `logits` and `values`.
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()>;

    /// The fewest positions that it evaluates about as fast as many. A single search gathers no more at
    /// once, because it chooses each without knowing the others' values.
    fn batch_for_play(&self) -> usize {
        32
    }

    /// The form in which it would rather have the planes; see [`Batch::pack`]. It takes plain ones too.
    fn packing(&self) -> Option<&Arc<Packing>> {
        None
    }

    /// Starts on `batch`, and wakes `ready` once collecting it would not wait for another thread.
    fn submit(&mut self, _batch: &Batch, ready: &Waker) -> Result<()> {
        ready.wake_by_ref();
        Ok(())
    }

    /// Replaces the `logits` and `values` of the batch that was just submitted.
    fn collect(&mut self, batch: &mut Batch) -> Result<()> {
        self.evaluate(batch)
    }
}

/// Thinks every move as good as another and every position even, at no cost.
#[derive(Clone, Copy, Debug)]
pub struct Uniform;

impl Evaluator for Uniform {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        batch.logits.clear();
        batch.logits.resize(batch.actions.len(), 0.0);
        batch.values.clear();
        batch.values.resize(batch.len(), [0.5, 0.0, 0.5, 0.0]);
        Ok(())
    }
}
