//! Monte Carlo tree search over any [`Game`](sparring_games::Game).
//!
//! A [`Search`] runs until it needs an evaluation, hands the position out, and resumes with the
//! answer. It holds no threads, locks or tensors. A [`Batcher`] gathers such requests from many
//! searches, through a cache, into one [`Batch`] for an [`Evaluator`].
//!
//! ```
//! use sparring_games::{Clobber, Game, Side, random};
//! use sparring_search::{Batcher, Plan, Search, Uniform};
//!
//! let game = Clobber::<1>::new("clobber:3x4".parse()?);
//! let mut search = Search::new(&game, game.start());
//! search.begin(Plan::play(10_000), random::stream(0, "example", &[]));
//! Batcher::new(&game, 1 << 20).finish(&mut search, &mut Uniform)?;
//! assert_eq!(search.proof().and_then(|proof| proof.winner), Some(Side::Black));
//! # anyhow::Ok(())
//! ```

mod analysis;
mod batch;
mod batcher;
mod bounds;
mod cache;
mod child;
mod clock;
mod gumbel;
mod halving;
mod level;
mod memory;
mod panics;
mod parallel;
mod parameters;
mod plan;
mod prefetch;
mod proof_line;
mod puct;
mod result;
mod root_moves;
mod search;
mod solver;
mod tree;
mod value;

pub use analysis::Analysis;
pub use batch::{Batch, Evaluator, Uniform};
pub use batcher::{Batcher, Counts, Progress};
pub use clock::{Clock, move_budget};
pub use level::Level;
pub use memory::Memory;
pub use panics::{GameFailure, catch_panic, lock};
pub use parallel::SearchThreads;
pub use parameters::Parameters;
pub use plan::{Plan, SelectionRule};
pub use prefetch::prefetch;
pub use result::{Line, Target, Tried};
pub use search::{Leaf, Search, SearchStep};
pub use sparring_games::Proof;
pub use value::{Value, Wdl};

/// Says when the user wants a command to end early.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);
