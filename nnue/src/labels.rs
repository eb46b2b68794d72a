//! Positions with the teacher's values, and the files that hold them.

use std::ops::Add;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_games::Diagram;
use sparring_storage::container::{Format, Reader, Writer};

use crate::Variant;
use crate::board::Board;

const FORMAT: Format = Format { tag: *b"LABL", version: 1, max_frame_bytes: 64 << 20 };
/// A label is the logit of the mover's expected score, stored as a multiple of one over this number.
const LOGIT_SCALE: f32 = 256.0;
/// A proved result gets this logit.
const MOST_LOGIT: f32 = 7.0;

#[inline(always)]
pub fn expected_score(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labels {
    variant: Variant,
    boards: Vec<u8>,
    logits: Vec<i16>,
}

impl Labels {
    pub fn new(variant: Variant) -> Self {
        Self { variant, boards: Vec::new(), logits: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.logits.len()
    }

    /// `score` is the mover's expected score, from 0 to 1.
    pub fn push(&mut self, diagram: &Diagram, score: f32) {
        Board::encode(self.variant, diagram, &mut self.boards);
        // A sum of rounded chances can exceed 1.
        let score = score.clamp(0.0, 1.0);
        let logit = (score / (1.0 - score)).ln().clamp(-MOST_LOGIT, MOST_LOGIT);
        self.logits.push((logit * LOGIT_SCALE).round() as i16);
    }

    pub fn board(&self, index: usize) -> Board<'_> {
        let size = Board::size_in_bytes(self.variant);
        Board { variant: self.variant, bytes: &self.boards[index * size..][..size] }
    }

    pub fn logit(&self, index: usize) -> f32 {
        f32::from(self.logits[index]) / LOGIT_SCALE
    }

    fn is_valid(&self, variant: Variant) -> bool {
        self.variant == variant
            && self.boards.len() == self.len() * Board::size_in_bytes(variant)
            && (0..self.len()).all(|index| self.board(index).is_valid())
    }
}

/// A number of labels, and what it took to make them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub positions: u64,
    /// The processor time of all threads together, in seconds.
    pub seconds: f64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let positions = self.positions.saturating_add(other.positions);
        Self { positions, seconds: self.seconds + other.seconds }
    }
}

/// One file of labels, being read. Its frames are the [`Cost`], the labels that are held out, and those
/// to train on, so a reader can stop early.
pub struct Shard {
    pub cost: Cost,
    reader: Reader,
}

impl Shard {
    pub fn write(path: &Path, cost: Cost, held_out: &Labels, training: &Labels) -> Result<()> {
        let mut writer = Writer::create(path, FORMAT)?;
        writer.push(&cost)?;
        writer.push(held_out)?;
        writer.push(training)?;
        writer.finish()
    }

    pub fn open(path: &Path) -> Result<Self> {
        let mut reader = Reader::open(path, FORMAT)?;
        Ok(Self { cost: reader.frame()?, reader })
    }

    pub fn held_out(mut self, variant: Variant) -> Result<Labels> {
        self.next_labels(variant)
    }

    pub fn training(mut self, variant: Variant) -> Result<Labels> {
        self.next_labels(variant)?;
        self.next_labels(variant)
    }

    fn next_labels(&mut self, variant: Variant) -> Result<Labels> {
        let labels: Labels = self.reader.frame()?;
        if !labels.is_valid(variant) {
            return Err(self
                .reader
                .damaged(format!("its positions are not of {}", variant.game())));
        }
        Ok(labels)
    }
}
