//! Distils a network, the *teacher*, into an NNUE that Fairy-Stockfish searches with.
//!
//! 1. [`label`] lets the teacher play, and stores each position with its value in a [`Folder`].
//! 2. [`train`] fits a [`Student`] to those labels, in floating point.
//! 3. [`Nnue`] rounds the student into the engine's file, and checks that the two agree.

mod board;
mod factors;
mod features;
mod file;
mod filters;
mod folder;
mod labelling;
mod labels;
mod stored;
mod student;
mod training;
mod variant;
mod walker;

pub use file::{Nnue, SEAL};
pub use folder::Folder;
pub use labelling::{Teacher, label};
pub use labels::Cost;
pub use student::{History, Student};
pub use training::{Progress, train};
pub use variant::Variant;
