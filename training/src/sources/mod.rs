//! Where a run's games come from: weights go in, and records come out.
//!
//! On one CPU, self-play takes turns with training (`lockstep.rs`). With a GPU it goes on beside it
//! (`pipeline.rs`). With a store, workers play on other machines (`store.rs`). `train`, `worker` and
//! `bench` all get their games here.

mod lockstep;
mod pipeline;
mod source;
mod store;

pub use self::source::{Delivery, GameSource, Held, Request, SelfPlay};
pub(crate) use self::store::StoreSource;

/// Plays on this machine, and goes on with the games that are `held`. Nothing runs until games are wanted.
pub fn self_play(setup: SelfPlay, held: Held) -> Box<dyn GameSource> {
    if setup.compute.is_pipelined {
        Box::new(pipeline::PipelineSource::new(setup, held))
    } else {
        Box::new(lockstep::LockstepSource::new(setup, held))
    }
}
