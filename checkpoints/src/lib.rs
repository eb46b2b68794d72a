//! Trained networks as files, and the run folders that hold them. `docs/formats.md` describes both.

mod checkpoint;
mod pretrained;
mod run_facts;
mod run_folder;
mod source;
mod thinning;

pub use checkpoint::{Checkpoint, Description};
pub use pretrained::{shipped_book, shipped_player};
pub use run_facts::{STATE_FORMAT, dotted, dotted_settings, read_counters};
pub use run_folder::{RunFolder, RunLock, Series, set_aside};
pub use source::{load, path_of_source, run_of_best};
