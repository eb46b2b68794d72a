#![allow(clippy::unwrap_used)]

mod conformance;
mod endgames;
mod mates;
mod notation;
mod reference;
#[path = "../../../tests/reference_data.rs"]
mod reference_data;
mod rules;
