//! The product as users meet it: through the command line.

#![allow(clippy::unwrap_used)]

mod commands;
mod comparing;
mod compat;
mod engines;
mod example;
mod faults;
mod inputs;
mod layering;
mod mistakes;
mod networks;
mod parameters;
mod pipelined;
mod pretrained;
#[path = "../../../tests/reference_data.rs"]
mod reference_data;
mod resume;
mod setup;
mod solve;
mod sparring_partner;
mod workers;
mod workspace;
