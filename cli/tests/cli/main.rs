//! The product as users meet it: through the command line.

#![allow(clippy::unwrap_used)]

mod boards;
mod book;
mod commands;
mod comparing;
mod engines;
mod example;
mod faults;
mod finish;
mod inputs;
mod light_build;
mod lineage;
mod mistakes;
mod networks;
mod nnue;
mod one_run;
mod own_files;
mod parameters;
mod pipelined;
mod pretrained;
#[path = "../../../tests/reference_data.rs"]
mod reference_data;
mod released;
mod resume;
mod setup;
mod slow_peers;
mod solve;
mod sparring_partner;
mod study;
mod verdicts;
mod workers;
mod workspace;
