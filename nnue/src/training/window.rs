//! Draws labels from a folder of any size, with a bounded number of them in memory.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;
use sparring_games::random::{self, Random};
use sparring_search::prefetch;

use super::batch::{Batch, Drawn};
use crate::labels::{Labels, Shard};
use crate::{Folder, Variant};

/// This many shards are shuffled together. They take up to half a gigabyte.
const SHARDS_AT_ONCE: usize = 32;

/// Goes through all labels once in each epoch, a few random shards at a time.
pub struct Window {
    variant: Variant,
    shards: Vec<PathBuf>,
    /// The shards that this epoch has not come to.
    unread: Vec<PathBuf>,
    loaded: Vec<Labels>,
    /// The labels that are still to be drawn, each as its place among `loaded` and its index there.
    undrawn: Vec<(u32, u32)>,
    random: Random,
}

impl Window {
    pub fn new(folder: &Folder) -> Result<Self> {
        Ok(Self {
            variant: folder.variant,
            shards: folder.shards()?,
            unread: Vec::new(),
            loaded: Vec::new(),
            undrawn: Vec::new(),
            random: random::stream(random::fresh_seed(), "window", &[]),
        })
    }

    /// Returns a batch of at most `size` labels.
    pub fn draw(&mut self, size: usize) -> Result<Batch> {
        if self.undrawn.len() < size {
            self.refill()?;
        }
        let mut drawn = Vec::with_capacity(size);
        for (shard, index) in self.undrawn.drain(self.undrawn.len().saturating_sub(size)..) {
            let labels = &self.loaded[shard as usize];
            let board = labels.board(index as usize);
            prefetch(board.bytes);
            let symmetry = self.variant.symmetries().choose(&mut self.random);
            drawn.push(Drawn {
                board,
                logit: labels.logit(index as usize),
                symmetry: *symmetry.expect("the identity is always a symmetry"),
            });
        }
        Ok(Batch::new(self.variant, &drawn))
    }

    fn refill(&mut self) -> Result<()> {
        if self.loaded.len() < self.shards.len() {
            self.load()?;
        }
        self.undrawn.clear();
        for (shard, labels) in (0..).zip(&self.loaded) {
            self.undrawn.extend((0..labels.len() as u32).map(|index| (shard, index)));
        }
        ensure!(!self.undrawn.is_empty(), "there are no labels to train on");
        self.undrawn.shuffle(&mut self.random);
        Ok(())
    }

    fn load(&mut self) -> Result<()> {
        if self.unread.is_empty() {
            self.unread.clone_from(&self.shards);
            self.unread.shuffle(&mut self.random);
        }
        // An epoch is cut into equal parts, so that its last part is as well mixed as the others.
        let parts = self.unread.len().div_ceil(SHARDS_AT_ONCE);
        let paths = self.unread.split_off(self.unread.len() - self.unread.len().div_ceil(parts));
        self.loaded.clear();
        let read = |path: &PathBuf| Shard::open(path)?.training(self.variant);
        self.loaded = paths.par_iter().map(read).collect::<Result<_>>()?;
        Ok(())
    }
}
