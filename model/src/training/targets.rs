//! Samples as matrices on a device, with a row for each position and a column for each legal move.

use std::ops::Range;

use sparring_backend::{PolicyLabel, Samples};
use tch::kind::Element;
use tch::{Device, Tensor};

use crate::layers::Result;
use crate::upload;

/// The policy target of a legal move that search never tried.
pub const UNTRIED: f32 = -1.0;
/// The policy target in the columns after a position's last legal move, and of a move that is ignored.
pub const PADDING: f32 = -2.0;
/// The utility of a move whose worth is not known. No game has margins that come near it.
pub const NO_UTILITY: f32 = -32.768;

/// The matrices on the host, in row-major order.
pub struct Padded {
    /// Each position's planes, plain or packed.
    inputs: Vec<u8>,
    pub columns: usize,
    actions: Vec<i64>,
    policy: Vec<f32>,
    utilities: Vec<f32>,
    values: Vec<[f32; 4]>,
}

impl Padded {
    /// Concatenates the positions of all `parts`.
    pub fn new(parts: &[Samples]) -> Self {
        let rows = parts.iter().map(|part| part.values.len()).sum();
        let columns = parts.iter().map(Samples::most_moves).max().unwrap_or(0);
        let mut padded = Self::blank(rows, 0, columns);
        let positions =
            parts.iter().flat_map(|part| (0..part.values.len()).map(move |at| (part, at)));
        for (row, (part, at)) in positions.enumerate() {
            padded.values[row] = part.values[at];
            for (cell, index) in (row * columns..).zip(part.batch.span(at)) {
                padded.actions[cell] = part.batch.actions[index].into();
                padded.utilities[cell] = part.moves[index].utility.unwrap_or(NO_UTILITY);
                padded.policy[cell] = match part.moves[index].policy {
                    PolicyLabel::Share(share) => share,
                    PolicyLabel::Untried => UNTRIED,
                    PolicyLabel::Ignored => PADDING,
                };
            }
        }
        parts.iter().for_each(|part| padded.inputs.extend_from_slice(&part.batch.inputs));
        padded
    }

    /// Makes `rows` that hold only padding, each with `bytes` of input planes.
    pub fn blank(rows: usize, bytes: usize, columns: usize) -> Self {
        Self {
            inputs: vec![0; rows * bytes],
            columns,
            // The actions differ, because a GPU would add up the zero gradients of equal ones one at a time.
            actions: (0..rows).flat_map(|_| 0..columns as i64).collect(),
            policy: vec![PADDING; rows * columns],
            utilities: vec![NO_UTILITY; rows * columns],
            values: vec![[0.0; 4]; rows],
        }
    }

    pub fn upload(&self, device: Device) -> Result<Targets> {
        self.upload_rows(0..self.values.len(), device)
    }

    pub fn upload_rows(&self, rows: Range<usize>, device: Device) -> Result<Targets> {
        let bytes = self.inputs.len() / self.values.len();
        Ok(Targets {
            inputs: upload(&self.inputs[rows.start * bytes..rows.end * bytes], device)?,
            actions: upload_matrix(&self.actions, self.columns, &rows, device)?,
            policy: upload_matrix(&self.policy, self.columns, &rows, device)?,
            utilities: upload_matrix(&self.utilities, self.columns, &rows, device)?,
            value: upload_matrix(self.values.as_flattened(), 4, &rows, device)?,
        })
    }
}

fn upload_matrix<T: Element>(
    matrix: &[T],
    columns: usize,
    rows: &Range<usize>,
    device: Device,
) -> Result<Tensor> {
    upload(&matrix[rows.start * columns..rows.end * columns], device)?
        .f_view([rows.len() as i64, -1])
}

/// The matrices on a device.
pub struct Targets {
    pub inputs: Tensor,
    pub actions: Tensor,
    pub policy: Tensor,
    pub utilities: Tensor,
    pub value: Tensor,
}

impl Targets {
    /// Copies `other` in place, so that a CUDA graph stays valid. It must have the same number of rows, and may
    /// have fewer columns.
    pub fn load(&mut self, other: &Self) -> Result<()> {
        drop(self.policy.f_fill_(f64::from(PADDING))?);
        drop(self.utilities.f_fill_(f64::from(NO_UTILITY))?);
        let copy = |to: &Tensor, from: &Tensor| to.f_narrow(1, 0, from.size()[1])?.f_copy_(from);
        copy(&self.actions, &other.actions)?;
        copy(&self.policy, &other.policy)?;
        copy(&self.utilities, &other.utilities)?;
        copy(&self.value, &other.value)?;
        self.inputs.f_copy_(&other.inputs)
    }
}
