#![allow(clippy::unwrap_used)]

mod conformance;
mod files;
mod mates;
mod notation;
mod reference;
#[path = "../../../tests/reference_data.rs"]
mod reference_data;
mod rules;
